lockstep_tests(slopes survey training LINK lockstep_fit)

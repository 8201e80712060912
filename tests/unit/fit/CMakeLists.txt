lockstep_tests(shifts slopes survey training LINK lockstep_fit)

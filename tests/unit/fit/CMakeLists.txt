lockstep_tests(free_atoms seen shifts slopes survey training LINK lockstep_fit)

lockstep_tests(optimizers plan LINK lockstep_run)

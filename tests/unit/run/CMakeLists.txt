lockstep_tests(optimizers plan stored_run LINK lockstep_run)

lockstep_tests(plan LINK lockstep_run)

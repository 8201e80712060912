lockstep_tests(inputs numbers reader samples split store writer LINK lockstep_data)

lockstep_tests(inputs numbers reader samples split writer LINK lockstep_data)

lockstep_tests(inputs numbers reader split writer LINK lockstep_data)

lockstep_tests(formats inputs labels numbers reader samples split store writer LINK lockstep_data)

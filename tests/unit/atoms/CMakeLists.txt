lockstep_tests(neighbours LINK lockstep_atoms)

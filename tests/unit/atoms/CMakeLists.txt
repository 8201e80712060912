lockstep_tests(neighbours LINK lockstep_atoms)
lockstep_tests(edges LINK lockstep_data)

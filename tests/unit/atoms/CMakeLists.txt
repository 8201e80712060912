lockstep_tests(neighbours pair_cache LINK lockstep_atoms)
lockstep_tests(edges LINK lockstep_data)

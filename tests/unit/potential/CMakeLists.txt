lockstep_tests(kernels monomials radial two_body pair_tables evaluator model_file retype committee LINK lockstep_test_models)
find_package(Threads REQUIRED)
lockstep_tests(api LINK lockstep_test_models lockstep_inference Threads::Threads)
lockstep_tests(device DEVICE LINK lockstep_test_models)
lockstep_under_oclgrind(potential_device slow_to_simulate_*)
# A GPU's new memory holds anything. This makes that of a CPU's driver do so too.
set_tests_properties(potential_device PROPERTIES ENVIRONMENT MALLOC_PERTURB_=1)

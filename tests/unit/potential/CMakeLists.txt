lockstep_tests(kernels monomials radial two_body pair_tables evaluator model_file retype committee LINK lockstep_test_models)
find_package(Threads REQUIRED)
lockstep_tests(api LINK lockstep_test_models lockstep_inference Threads::Threads)
if(NOT LOCKSTEP_SANITIZE) # a sanitizer's own memory would count against the test's limit
  lockstep_tests(footprint LINK lockstep_test_models lockstep_inference)
endif()
lockstep_tests(device DEVICE LINK lockstep_test_models)
lockstep_under_oclgrind(potential_device slow_to_simulate_*)
# A GPU's new memory holds anything. This makes that of a CPU's driver do so too.
set_tests_properties(potential_device PROPERTIES ENVIRONMENT MALLOC_PERTURB_=1)
lockstep_tests(dynamics DEVICE LINK lockstep_test_models lockstep_inference)
lockstep_under_oclgrind(potential_dynamics slow_to_simulate)
lockstep_under_mock_cuda(potential_dynamics mock)
# Run side by side, the two would each have PoCL compile the kernels that they share.
set_tests_properties(potential_dynamics PROPERTIES ENVIRONMENT MALLOC_PERTURB_=1 DEPENDS potential_device)

lockstep_tests(kernels radial two_body evaluator model_file LINK lockstep_test_models)
find_package(Threads REQUIRED)
lockstep_tests(api LINK lockstep_test_models lockstep_inference Threads::Threads)
lockstep_tests(device DEVICE LINK lockstep_test_models)

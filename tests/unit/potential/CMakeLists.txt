lockstep_tests(kernels radial evaluator model_file LINK lockstep_test_models)

lockstep_tests(budget free_atoms seen shifts slopes survey training LINK lockstep_fit)
lockstep_tests(label_basis LINK lockstep_labels)
lockstep_tests(comparer device_steps DEVICE LINK lockstep_fit lockstep_test_models)
set_tests_properties(fit_device_steps PROPERTIES DEPENDS potential_device) # which leaves its kernels in PoCL's cache
lockstep_under_oclgrind(fit_comparer briefly_*)

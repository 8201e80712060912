lockstep_tests(free_atoms seen shifts slopes survey training LINK lockstep_fit)
lockstep_tests(label_basis LINK lockstep_labels)

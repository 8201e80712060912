lockstep_tests(queue DEVICE)
lockstep_embed(test_device_queue trial.cl)

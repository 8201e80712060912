lockstep_tests(config LINK lockstep_config)

add_library(lockstep_toy STATIC toy.c)
target_include_directories(lockstep_toy PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lockstep_toy PUBLIC lockstep lockstep_test_support)

lockstep_tests(deferral optim schedules statistics steps trainer LINK lockstep_toy)
lockstep_tests(batches shards sum wire LINK lockstep_engine_parts)

# These run more threads than a small machine has cores.
set_tests_properties(engine_deferral engine_steps engine_sum engine_trainer engine_shards PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

lockstep_tests(devices DEVICE LINK lockstep)
target_sources(test_engine_devices PRIVATE device_toy.c)
lockstep_embed(test_engine_devices device_toy_noise.h device_toy.cl)
set_tests_properties(engine_devices PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
lockstep_under_oclgrind(engine_devices briefly_*)

lockstep_tests(queue DEVICE)
lockstep_under_mock_cuda(device_queue)
lockstep_under_oclgrind(device_queue transfers_*) # it keeps a record for each byte

lockstep_tests(process)
lockstep_tests(cuda LINK Threads::Threads)
set_tests_properties(device_cuda PROPERTIES ENVIRONMENT "${MOCK_CUDA_ENVIRONMENT}")
add_dependencies(test_device_cuda mock_cuda)

add_executable(plant_race plant_race.c)
target_link_libraries(plant_race PRIVATE lockstep_test_support)
add_test(NAME device_planted_race COMMAND ${PROJECT_SOURCE_DIR}/tests/support/oclgrind.sh $<TARGET_FILE:plant_race>)
set_tests_properties(device_planted_race PROPERTIES SKIP_RETURN_CODE 77
  PASS_REGULAR_EXPRESSION "data race.*Oclgrind has found faults")

foreach(program test_device_queue test_device_process test_device_cuda plant_race)
  lockstep_embed(${program} trial.cl)
endforeach()

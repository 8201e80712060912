add_library(lockstep_scenario STATIC scenario.c specimen.c ${PROJECT_SOURCE_DIR}/examples/c/mlp.c)
target_include_directories(lockstep_scenario PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/examples/c)
target_link_libraries(lockstep_scenario PUBLIC lockstep_toy)

# tests/mpi runs the first three on several ranks too.
lockstep_tests(resume network state files LINK lockstep_scenario)
set_tests_properties(checkpoint_resume checkpoint_network checkpoint_state checkpoint_files
  PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
target_link_libraries(test_checkpoint_files PRIVATE PkgConfig::XXHASH)

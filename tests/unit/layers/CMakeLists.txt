# The example's network is the one under test. tests/mpi runs these programs on several ranks too.
add_library(lockstep_rig STATIC rig.c ${PROJECT_SOURCE_DIR}/examples/c/mlp.c)
target_include_directories(lockstep_rig PUBLIC ${PROJECT_SOURCE_DIR}/examples/c)
target_link_libraries(lockstep_rig PUBLIC lockstep_toy)

lockstep_tests(norm results conduct LINK lockstep_rig)
set_tests_properties(layers_norm layers_results layers_conduct PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
# One of its cases needs two ranks, and gets them in tests/mpi.
set_property(TEST layers_conduct PROPERTY FAIL_REGULAR_EXPRESSION)

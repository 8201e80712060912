if(NOT LOCKSTEP_HAS_MPI)
  return()
endif()

option(LOCKSTEP_TWO_NODES "Run this folder's tests on two nodes made of network namespaces" OFF)
set(nodes 1)
if(LOCKSTEP_TWO_NODES)
  set(nodes 2)
  set(MPIEXEC_EXECUTABLE ${PROJECT_SOURCE_DIR}/scripts/two_nodes.sh)
endif()

# The target mpi_tests builds every program of this folder.
function(lockstep_collect_mpi_tests)
  get_directory_property(programs BUILDSYSTEM_TARGETS)
  add_custom_target(mpi_tests)
  add_dependencies(mpi_tests ${programs})
endfunction()
cmake_language(DEFER CALL lockstep_collect_mpi_tests)

find_package(MPI REQUIRED COMPONENTS C)
add_executable(test_mpi_world test_world.c)
target_link_libraries(test_mpi_world PRIVATE lockstep_engine_parts lockstep_world_cases MPI::MPI_C)

add_executable(faulty_ranks faulty_ranks.c)
target_link_libraries(faulty_ranks PRIVATE lockstep)

add_executable(test_mpi_ranks test_ranks.c)
target_link_libraries(test_mpi_ranks PRIVATE lockstep_toy)

set(environment
  CMOCKA_TEST_ABORT=1 # a failed assertion ends the job instead of stranding the other ranks
  ASAN_OPTIONS=detect_leaks=0 # MPI keeps its own allocations; the unit tests look for ours
  OMP_WAIT_POLICY=passive
  # Open MPI reads these, and MPICH needs none of them.
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none)

function(lockstep_world_test ranks owner)
  set(name mpi_world_${ranks}_ranks_${owner})
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:test_mpi_world> ${owner} ${nodes})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120)
endfunction()

lockstep_world_test(2 hosts)
lockstep_world_test(5 ours)

# What srun without PMI gives each task. Open MPI would abort if it were started.
add_test(NAME mpi_lone_slurm_task COMMAND lockstep_cli train ${PROJECT_SOURCE_DIR}/examples/aspirin/config.yaml --dry-run)
set_tests_properties(mpi_lone_slurm_task PROPERTIES
  ENVIRONMENT "${environment};SLURM_STEP_NUM_TASKS=4;SLURM_PROCID=0"
  PASS_REGULAR_EXPRESSION "Slurm announces 4 ranks .* srun --mpi=pmix")

function(lockstep_ranks_test ranks threads fixture_role)
  set(name mpi_${ranks}_ranks_${threads}_threads)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:test_mpi_ranks> ${CMAKE_CURRENT_BINARY_DIR} ${ranks} ${threads})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120 ${fixture_role} lone_results)
endfunction()

lockstep_ranks_test(1 1 FIXTURES_SETUP)
lockstep_ranks_test(2 1 FIXTURES_REQUIRED)
lockstep_ranks_test(2 2 FIXTURES_REQUIRED)
lockstep_ranks_test(3 2 FIXTURES_REQUIRED)
lockstep_ranks_test(5 1 FIXTURES_REQUIRED)

# Four ranks, which also split into three and one, and into two and two.
add_custom_target(layers_tests)
foreach(name norm results conduct)
  add_dependencies(layers_tests test_layers_${name})
  add_test(NAME mpi_layers_${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4
    $<TARGET_FILE:test_layers_${name}>)
  set_tests_properties(mpi_layers_${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120)
endforeach()

# Without shared memory, gradients take the way that they would between nodes.
function(lockstep_strategy_test program ranks shared_memory)
  if(NOT TARGET test_mpi_${program})
    add_executable(test_mpi_${program} test_${program}.c)
    target_link_libraries(test_mpi_${program} PRIVATE lockstep_toy)
  endif()
  set(name mpi_${program}_${ranks}_ranks_shared_${shared_memory})
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:test_mpi_${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment};LS_SHARED_MEMORY=${shared_memory}" TIMEOUT 120)
endfunction()

lockstep_strategy_test(strategies 1 1)
lockstep_strategy_test(strategies 2 0)
lockstep_strategy_test(strategies 3 1)
lockstep_strategy_test(dealing 1 1 48)
lockstep_strategy_test(dealing 2 1 60)
lockstep_strategy_test(dealing 3 0 30)
lockstep_strategy_test(dealing 4 1 30)
lockstep_strategy_test(reducer 2 0)
lockstep_strategy_test(reducer 3 1)

# Three ranks, of which the first one or two also run alone.
add_custom_target(checkpoint_tests)
foreach(name resume network state)
  add_dependencies(checkpoint_tests test_checkpoint_${name})
  add_test(NAME mpi_checkpoint_${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
    $<TARGET_FILE:test_checkpoint_${name}>)
  set_tests_properties(mpi_checkpoint_${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120)
endforeach()

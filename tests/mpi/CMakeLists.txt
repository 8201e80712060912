# test_world.c is also a host that calls MPI itself, and so is linked with the MPI of the mpicc on the PATH.
find_program(MPI_C_COMPILER mpicc NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH REQUIRED)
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
  HWLOC_COMPONENTS=-opencl # or an OpenCL driver takes over the launcher's signals
  # Open MPI reads these, and MPICH needs none of them.
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,openib,ofi
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none)

# lockstep_mpi_test(NAME RANKS TARGET [ARGUMENT...])
function(lockstep_mpi_test name ranks target)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/launch.sh -n ${ranks} $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120)
endfunction()

lockstep_mpi_test(mpi_world_2_ranks_hosts 2 test_mpi_world hosts)
lockstep_mpi_test(mpi_world_5_ranks_ours 5 test_mpi_world ours)

# The same host once more, for `make test-mpich`.
pkg_check_modules(MPICH QUIET IMPORTED_TARGET mpich)
if(MPICH_FOUND)
  add_executable(test_mpich_world EXCLUDE_FROM_ALL test_world.c)
  set_target_properties(test_mpich_world PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(test_mpich_world PRIVATE lockstep_engine_parts lockstep_world_cases PkgConfig::MPICH)
  foreach(starter hosts ours)
    add_test(NAME mpich_world_${starter} CONFIGURATIONS mpich COMMAND mpiexec.mpich -n 3 $<TARGET_FILE:test_mpich_world> ${starter})
    set_tests_properties(mpich_world_${starter} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120)
  endforeach()
endif()

# What srun without PMI gives each task. Open MPI would abort if it were started.
add_test(NAME mpi_lone_slurm_task COMMAND lockstep_cli train ${PROJECT_SOURCE_DIR}/examples/aspirin/config.yaml --dry-run)
set_tests_properties(mpi_lone_slurm_task PROPERTIES
  ENVIRONMENT "${environment};SLURM_STEP_NUM_TASKS=4;SLURM_PROCID=0"
  PASS_REGULAR_EXPRESSION "Slurm announces 4 ranks .* srun --mpi=pmix")

function(lockstep_ranks_test ranks threads fixture_role)
  set(name mpi_${ranks}_ranks_${threads}_threads)
  lockstep_mpi_test(${name} ${ranks} test_mpi_ranks ${CMAKE_CURRENT_BINARY_DIR} ${ranks} ${threads})
  set_tests_properties(${name} PROPERTIES ${fixture_role} lone_results)
endfunction()

lockstep_ranks_test(1 1 FIXTURES_SETUP)
lockstep_ranks_test(2 1 FIXTURES_REQUIRED)
lockstep_ranks_test(2 2 FIXTURES_REQUIRED)
lockstep_ranks_test(3 2 FIXTURES_REQUIRED)
lockstep_ranks_test(5 1 FIXTURES_REQUIRED)

# Four ranks, which also split into three and one, and into two and two.
foreach(name norm results conduct)
  lockstep_mpi_test(mpi_layers_${name} 4 test_layers_${name})
endforeach()

# Without shared memory, gradients take the way that they would between nodes.
function(lockstep_strategy_test program ranks shared_memory)
  if(NOT TARGET test_mpi_${program})
    add_executable(test_mpi_${program} test_${program}.c)
    target_link_libraries(test_mpi_${program} PRIVATE lockstep_toy)
  endif()
  set(name mpi_${program}_${ranks}_ranks_shared_${shared_memory})
  lockstep_mpi_test(${name} ${ranks} test_mpi_${program} ${ARGN})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LS_SHARED_MEMORY=${shared_memory})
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
foreach(name resume network state)
  lockstep_mpi_test(mpi_checkpoint_${name} 3 test_checkpoint_${name})
endforeach()

# Ranks with one device, with several and with none. Without shared memory they meet as nodes would.
foreach(shared_memory 0 1)
  set(name mpi_devices_shared_${shared_memory})
  math(EXPR ranks "3 - ${shared_memory}")
  lockstep_mpi_test(${name} ${ranks} test_engine_devices together_*)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LS_SHARED_MEMORY=${shared_memory})
  set_property(TEST ${name} PROPERTY LABELS device)
  set_property(TEST ${name} PROPERTY DEPENDS engine_devices) # or every rank would compile its kernels too
endforeach()

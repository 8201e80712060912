# The target openmpi5_programs links the programs that the launch tests run once more, into build/openmpi5, with the
# Open MPI 5 of `scripts/setup.sh openmpi5`. That has the binary interface of Open MPI 4, so only the file that names
# the launcher is compiled again.

set(openmpi5 ${PROJECT_SOURCE_DIR}/.tools/openmpi5)
add_custom_target(openmpi5_programs)

function(lockstep_link_with_openmpi5 program name folder)
  set(copy ${program}_openmpi5)
  add_executable(${copy} EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${copy} PROPERTIES OUTPUT_NAME ${name} EXPORT_COMPILE_COMMANDS OFF
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/openmpi5/${folder} BUILD_RPATH ${openmpi5}/lib)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  # The program's own libmpi is loaded first, and then serves liblockstep too.
  target_link_libraries(${copy} PRIVATE ${libraries} -Wl,--no-as-needed,${openmpi5}/lib/libmpi.so)
  add_dependencies(${copy} ${program})
  add_dependencies(openmpi5_programs ${copy})
endfunction()

lockstep_link_with_openmpi5(faulty_ranks faulty_ranks tests/mpi $<TARGET_OBJECTS:faulty_ranks>)
lockstep_link_with_openmpi5(lockstep_cli lockstep .
  "$<FILTER:$<TARGET_OBJECTS:lockstep_cli>,EXCLUDE,/launch/launch[.]c>" ${PROJECT_SOURCE_DIR}/src/cli/launch/launch.c)
target_compile_definitions(lockstep_cli_openmpi5 PRIVATE LOCKSTEP_HAS_MPI=1 LOCKSTEP_MPIEXEC="${openmpi5}/bin/mpiexec")

add_executable(lockstep_cli advice.c arguments.c convert.c converted.c dry_run.c export.c import.c
  epochs.c inspect.c launch.c main.c predict.c strategies.c terminal.c test.c train.c)
target_sources(lockstep_cli PRIVATE
  launch/autopsy.c launch/rank.c launch/reports.c launch/session.c launch/supervisor.c)
set_target_properties(lockstep_cli PROPERTIES OUTPUT_NAME lockstep RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(lockstep_cli PRIVATE lockstep_run)
target_compile_definitions(lockstep_cli PRIVATE
  LOCKSTEP_HAS_MPI=$<BOOL:${LOCKSTEP_HAS_MPI}> LOCKSTEP_MPIEXEC="${MPIEXEC_EXECUTABLE}")

# bench_program(NAME.c LIBRARY...) builds bench_NAME, on request only.
function(bench_program source)
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(bench_${name} PRIVATE ${ARGN} m)
endfunction()

bench_program(dynamics.c lockstep_inference)
bench_program(infer.c lockstep_inference)
bench_program(link.c lockstep)
bench_program(peak.c)
bench_program(wide.c lockstep)
bench_program(internal/meetings.c lockstep_base)
bench_program(internal/tables.c lockstep_potential lockstep_data)
# Their arithmetic is not the library's, and so need not give the same bits everywhere.
target_compile_options(bench_peak PRIVATE -O2 -ffp-contract=fast)
target_compile_options(bench_wide PRIVATE -ffp-contract=fast -fopenmp-simd)

# bench_preload(NAME SOURCE...) builds libbench_NAME.so, for LD_PRELOAD.
function(bench_preload name)
  add_library(bench_${name} MODULE EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(bench_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(bench_${name} PRIVATE ${CMAKE_DL_LIBS} m)
endfunction()

bench_preload(fma_counter fma_counter.c)
bench_preload(replay internal/replay/ledger.c internal/replay/players.c internal/replay/replay.c)
# The replay needs the seam of base/threads.h, so it gives an earlier release this one's team.
bench_preload(team ../src/base/team.c ../src/base/threads.c)
target_link_libraries(bench_team PRIVATE OpenMP::OpenMP_C)

# All that run.py and accuracy.py start. The command's tests try them.
add_custom_target(bench_programs)
if(LOCKSTEP_TESTS AND NOT LOCKSTEP_SANITIZE)
  set_target_properties(bench_programs PROPERTIES EXCLUDE_FROM_ALL OFF)
endif()
add_dependencies(bench_programs lockstep_cli bench_infer bench_link bench_meetings bench_peak bench_tables
  bench_dynamics bench_fma_counter bench_replay bench_team)

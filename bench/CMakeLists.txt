# bench_program(NAME LIBRARY...) builds NAME.c into bench_NAME, on request only.
function(bench_program name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.c)
  target_link_libraries(bench_${name} PRIVATE ${ARGN} m)
endfunction()

bench_program(infer lockstep_inference)
bench_program(peak)
bench_program(wide lockstep)
# Their arithmetic is not the library's, and so need not give the same bits everywhere.
target_compile_options(bench_peak PRIVATE -O2 -ffp-contract=fast)
target_compile_options(bench_wide PRIVATE -ffp-contract=fast -fopenmp-simd)

add_library(bench_fma_counter MODULE EXCLUDE_FROM_ALL fma_counter.c)
set_target_properties(bench_fma_counter PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(bench_fma_counter PRIVATE ${CMAKE_DL_LIBS})

# All that run.py starts.
add_custom_target(bench_programs)
add_dependencies(bench_programs lockstep_cli bench_infer bench_peak bench_fma_counter)

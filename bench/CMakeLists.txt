# The network's own arithmetic is built for this machine, as torch's is chosen for it. The library is not.
add_executable(bench_wide EXCLUDE_FROM_ALL wide.c)
target_compile_options(bench_wide PRIVATE -march=native -ffp-contract=fast -fopenmp-simd)
target_link_libraries(bench_wide PRIVATE lockstep m)

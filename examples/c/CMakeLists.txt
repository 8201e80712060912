# A project of its own, built against the installed library:
#   cmake -S examples/c -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.21)
project(lockstep_examples LANGUAGES C)

find_package(lockstep 0.1 REQUIRED)

# Without this, a machine with fused multiply-add would round your own arithmetic differently.
add_compile_options(-ffp-contract=off)

add_executable(your_loop your_loop.c)
target_link_libraries(your_loop PRIVATE lockstep::lockstep)

add_executable(train_mlp train_mlp.c mlp.c)
target_link_libraries(train_mlp PRIVATE lockstep::lockstep)

add_executable(inference inference.c)
target_link_libraries(inference PRIVATE lockstep::potential m)

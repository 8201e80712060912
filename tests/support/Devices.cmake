# Ways to check kernels and drivers on a machine with no GPU. docs/testing.md describes them.

find_package(Threads REQUIRED)

add_executable(nvrtc_report support/nvrtc_report.c)
target_link_libraries(nvrtc_report PRIVATE lockstep_base)

# One library under both names, in a folder that looks like a toolkit.
set(mock_home ${CMAKE_CURRENT_BINARY_DIR}/mock_cuda)
set(MOCK_CUDA_ENVIRONMENT CUDA_HOME=${mock_home} LD_LIBRARY_PATH=${mock_home}/lib LS_KERNEL_CACHE=${mock_home}/cache)
add_library(mock_cuda MODULE support/mock_cuda.c)
target_link_libraries(mock_cuda PRIVATE lockstep_base)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${mock_home}/lib)
file(MAKE_DIRECTORY ${mock_home}/lib)
file(CREATE_LINK libcuda.so.1 ${mock_home}/lib/libnvrtc.so.13 SYMBOLIC)

# Each of these runs the program of a DEVICE test once more: lockstep_under_oclgrind(FOLDER_NAME [ARGUMENT...]).
function(lockstep_under_oclgrind test)
  add_test(NAME ${test}_oclgrind
    COMMAND ${PROJECT_SOURCE_DIR}/tests/support/oclgrind.sh $<TARGET_FILE:test_${test}> ${ARGN})
  set_tests_properties(${test}_oclgrind PROPERTIES FAIL_REGULAR_EXPRESSION SKIPPED SKIP_RETURN_CODE 77)
endfunction()

function(lockstep_under_mock_cuda test)
  add_dependencies(test_${test} mock_cuda)
  add_test(NAME ${test}_mock_cuda COMMAND test_${test} ${ARGN})
  set_tests_properties(${test}_mock_cuda PROPERTIES FAIL_REGULAR_EXPRESSION SKIPPED
    ENVIRONMENT "${MOCK_CUDA_ENVIRONMENT};LS_TEST_DEVICE=cuda:0;CUDA_VISIBLE_DEVICES=0")
endfunction()

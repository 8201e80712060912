pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(lockstep_test_support STATIC support/check.c support/device.c)
target_include_directories(lockstep_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(lockstep_test_support PUBLIC FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(lockstep_test_support PUBLIC lockstep_base PkgConfig::CMOCKA)

add_library(lockstep_test_models STATIC support/models.c)
target_link_libraries(lockstep_test_models PUBLIC lockstep_test_support lockstep_potential)

include(support/Devices.cmake)

# lockstep_tests(NAME... [DEVICE] LINK LIBRARY...) makes each test_NAME.c of this folder a test called FOLDER_NAME.
# DEVICE is for those that call open_test_device(): `make test-gpu` runs them under each driver.
function(lockstep_tests)
  cmake_parse_arguments(ARG "DEVICE" "" "LINK" ${ARGN})
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  foreach(name ${ARG_UNPARSED_ARGUMENTS})
    add_executable(test_${folder}_${name} test_${name}.c)
    target_link_libraries(test_${folder}_${name} PRIVATE lockstep_test_support ${ARG_LINK})
    add_test(NAME ${folder}_${name} COMMAND test_${folder}_${name})
    if(ARG_DEVICE)
      set_tests_properties(${folder}_${name} PROPERTIES LABELS device)
    endif()
    if(ARG_DEVICE OR NOT "$ENV{CI}" STREQUAL "")
      set_tests_properties(${folder}_${name} PROPERTIES FAIL_REGULAR_EXPRESSION SKIPPED)
    endif()
  endforeach()
endfunction()

foreach(folder unit/base unit/device unit/engine unit/layers unit/checkpoint unit/atoms unit/potential unit/data unit/fit unit/config unit/run unit/cli
               unit/world docs fuzz physics parity mpi)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

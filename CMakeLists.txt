cmake_minimum_required(VERSION 3.21)
project(lockstep VERSION 0.1.0 LANGUAGES NONE)

option(LOCKSTEP_TESTS "Build the tests" OFF)
option(LOCKSTEP_WERROR "Treat warnings as errors" OFF)
option(LOCKSTEP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LOCKSTEP_FUZZ "Build the targets of tests/fuzz with libFuzzer, which needs clang" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Flags.cmake)
include(cmake/Kernels.cmake)

foreach(part base engine atoms potential potential/api data fit config exchange run cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${part}/CMakeLists.txt)
    add_subdirectory(src/${part})
  endif()
endforeach()

add_subdirectory(bench)
if(SKBUILD)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Install.cmake)
endif()

if(LOCKSTEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

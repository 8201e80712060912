# The plug-in, as a project of its own, built against an installed Lockstep. See docs/lammps.md.
cmake_minimum_required(VERSION 3.21)
project(lockstep_lammps LANGUAGES CXX)

set(LAMMPS_HEADERS "" CACHE PATH "The src folder of your LAMMPS's release; if empty, an installed LAMMPS is used")
option(LAMMPS_MPI "That LAMMPS was built with MPI" ON)
set(LAMMPS_SIZES SMALLBIG CACHE STRING "Its integer sizes, as `lmp -h` shows them: SMALLBIG or BIGBIG")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(MPI_CXX_SKIP_MPICXX ON)
add_compile_options(-Wall -Wextra)

find_package(lockstep 0.1 REQUIRED)
include(Headers.cmake)

# LAMMPS's own symbols are left for the program that loads this to supply.
add_library(lockstepplugin SHARED
  plugin/plugin.cpp src/compute_lockstep_heat_flux.cpp src/compute_lockstep_std.cpp
  src/lockstep_rows.cpp src/lockstep_step.cpp src/lockstep_workspace.cpp src/pair_lockstep.cpp)
set_target_properties(lockstepplugin PROPERTIES PREFIX "")
target_include_directories(lockstepplugin PRIVATE src)
target_link_libraries(lockstepplugin PRIVATE lockstep::potential lammps_headers)
install(TARGETS lockstepplugin)

if(NOT LAMMPS_HEADERS)
  include(GNUInstallDirs)
  add_executable(lmp_lockstep plugin/main.cpp)
  set_target_properties(lmp_lockstep PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
  target_link_libraries(lmp_lockstep PRIVATE lockstepplugin LAMMPS::lammps lammps_headers ${CMAKE_DL_LIBS})
  install(TARGETS lmp_lockstep)
endif()

# Enables C and finds what every build needs. If anything is missing, one message names all of it.

set(missing)

# lockstep_lacks(WHAT DEBIAN FEDORA CONDA_FORGE)
macro(lockstep_lacks what debian fedora conda)
  list(APPEND missing "${what}")
  string(APPEND debian_packages " ${debian}")
  string(APPEND fedora_packages " ${fedora}")
  string(APPEND conda_packages " ${conda}")
endmacro()

# lockstep_needs(WHAT MODULE HEADER DEBIAN FEDORA CONDA_FORGE). The part that uses it imports its target.
macro(lockstep_needs what module header)
  unset(found)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(probe_${module} QUIET ${module})
    set(found ${probe_${module}_FOUND})
  else()
    find_path(found ${header} NO_CACHE)
  endif()
  if(NOT found)
    lockstep_lacks("${what}" ${ARGN})
  endif()
endmacro()

if(CMAKE_C_COMPILER)
  set(compiler ${CMAKE_C_COMPILER})
elseif(NOT "$ENV{CC}" STREQUAL "")
  get_filename_component(compiler "$ENV{CC}" PROGRAM PROGRAM_ARGS compiler_flags)
else()
  find_program(compiler NAMES cc gcc clang icx NO_CACHE)
endif()
if(compiler)
  enable_language(C)
  find_package(OpenMP COMPONENTS C)
endif()
if(NOT OpenMP_C_FOUND AND CMAKE_C_COMPILER_ID STREQUAL "Clang")
  lockstep_lacks("OpenMP for clang" libomp-dev libomp-devel llvm-openmp)
elseif(NOT OpenMP_C_FOUND)
  lockstep_lacks("a C compiler with OpenMP" "gcc libc6-dev" gcc "gcc binutils")
endif()

find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  lockstep_lacks(pkg-config pkg-config pkgconf-pkg-config pkg-config)
endif()
lockstep_needs(libyaml yaml-0.1 yaml.h libyaml-dev libyaml-devel yaml)
lockstep_needs(jansson jansson jansson.h libjansson-dev jansson-devel jansson)
lockstep_needs(libarchive libarchive archive.h libarchive-dev libarchive-devel libarchive)
lockstep_needs(xxHash libxxhash xxhash.h libxxhash-dev xxhash-devel xxhash)
lockstep_needs(zlib zlib zlib.h zlib1g-dev zlib-devel zlib)
lockstep_needs(expat expat expat.h libexpat1-dev expat-devel expat)
lockstep_needs(SQLite sqlite3 sqlite3.h libsqlite3-dev sqlite-devel sqlite)

# conda-forge's LMDB has no file for pkg-config, so it is looked for beside jansson first.
find_path(LMDB_INCLUDE_DIR lmdb.h HINTS ${probe_jansson_INCLUDEDIR})
find_library(LMDB_LIBRARY lmdb HINTS ${probe_jansson_LIBDIR})
if(NOT LMDB_INCLUDE_DIR OR NOT LMDB_LIBRARY)
  lockstep_lacks(LMDB liblmdb-dev lmdb-devel lmdb)
endif()

if(missing)
  list(JOIN missing ", " missing)
  # Indented lines are not wrapped.
  message(FATAL_ERROR
    " Lockstep cannot be built without: ${missing}.\n"
    " Install with one of these, and try again:\n"
    "   Debian, Ubuntu:  sudo apt-get install${debian_packages}\n"
    "   Fedora, RHEL:    sudo dnf install${fedora_packages}\n"
    "   Without root:    conda install -c conda-forge${conda_packages}\n"
    "                    export PKG_CONFIG_PATH=$CONDA_PREFIX/lib/pkgconfig")
endif()

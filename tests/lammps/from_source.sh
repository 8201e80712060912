#!/usr/bin/env bash
# Usage: tests/lammps/from_source.sh in-tree|plug-in LAMMPS_SOURCE [PYTEST_ARGUMENT...]
# Compiles a copy of that LAMMPS without optimisation, gives it the pair style as docs/lammps.md says, and runs
# the tests in it. Lockstep must be in build/installed. LAMMPS_CMAKE_ARGS goes to LAMMPS's own CMake.
set -euo pipefail
way=$1 source=$(realpath "$2")
shift 2
cd "$(dirname "$0")/../.."

if [[ ! -f $source/src/version.h || ! -f $source/cmake/CMakeLists.txt ]]; then
    echo "$source is not a LAMMPS source: expected src/version.h and cmake/CMakeLists.txt in it" >&2
    exit 2
fi
prefix=$PWD/build/installed work=$PWD/build/lammps-$way
read -ra options <<<"-DCMAKE_BUILD_TYPE=None -DBUILD_MPI=ON ${LAMMPS_CMAKE_ARGS-}"

# Files keep their times, so a second run compiles only what has changed.
if [[ $(cat "$work/copy-of" 2>/dev/null) != "$source" ]]; then rm -rf "$work"; fi
mkdir -p "$work"
echo "$source" >"$work/copy-of"
cp -Rpu "$source"/{cmake,src} "$work"

case $way in
in-tree)
    cp -p "$prefix"/share/lockstep/lammps/src/* "$work/src"
    PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name lockstep_potential.pc)")
    export PKG_CONFIG_PATH
    libraries=$(pkg-config --variable=libdir lockstep_potential)
    options+=(-DCMAKE_CXX_FLAGS="$(pkg-config --cflags lockstep_potential)"
        -DCMAKE_CXX_STANDARD_LIBRARIES="$(pkg-config --libs lockstep_potential) -Wl,-rpath,$libraries")
    # With no optional package, this LAMMPS has neither plug-ins nor fix atom/swap.
    set -- -k "not (plug_in or swaps or null_type)" "$@"
    ;;
plug-in)
    cmake -S "$prefix/share/lockstep/lammps" -B "$work/plugin" -DCMAKE_PREFIX_PATH="$prefix" -DLAMMPS_HEADERS="$work/src"
    cmake --build "$work/plugin" --parallel "${JOBS:-1}"
    options+=(-DPKG_PLUGIN=ON -DPKG_MC=ON -DBUILD_SHARED_LIBS=ON) # shared, so that a test can fake its release
    export LAMMPS_PLUGIN_PATH=$work/plugin
    ;;
*) echo "expected in-tree or plug-in, not '$way'" >&2 && exit 2 ;;
esac

cmake -S "$work/cmake" -B "$work/build" --log-level=WARNING "${options[@]}"
cmake --build "$work/build" --parallel "${JOBS:-1}" --target lmp
LAMMPS=$work/build/lmp .tools/venv/bin/python -m pytest tests/lammps "$@"

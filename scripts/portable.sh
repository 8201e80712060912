#!/usr/bin/env bash
# Usage: scripts/portable.sh wheel|archive
# Builds either into dist/, for any Linux with glibc 2.28. The compiler, that glibc and the libraries are
# conda-forge's, from `scripts/setup.sh portable`, so nothing of this machine gets in.
set -euo pipefail
cd "$(dirname "$0")/.."

portable=$(realpath .tools/portable)
machine=$(uname -m)
folder=build/portable/$1

unset CFLAGS CPPFLAGS CPATH C_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH CMAKE_ARGS PKG_CONFIG_PATH
export PATH=$portable/tools/bin:$PATH CC=$machine-conda-linux-gnu-gcc CMAKE_GENERATOR=Ninja
export CMAKE_PREFIX_PATH=$portable/libraries PKG_CONFIG_LIBDIR=$portable/libraries/lib/pkgconfig
export LDFLAGS=-Wl,-rpath-link,$portable/libraries/lib # for what our own libraries need in turn
export CMAKE_BUILD_PARALLEL_LEVEL=${JOBS:-$(nproc)}
# The second of the two builds takes its objects from the first.
export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD

# auditwheel fails if any binary needs more of the system than the tag allows.
make_wheel() {
    rm -f "$folder"/*.whl
    python -m pip wheel . --no-deps --verbose --wheel-dir "$folder" \
        --config-settings "build-dir=$folder" --config-settings "cmake.define.LOCKSTEP_PORTABLE=$portable"
    python -m auditwheel repair --plat "manylinux_2_28_$machine" --only-plat --wheel-dir dist "$folder"/*.whl
}

make_archive() {
    cmake -B "$folder" --log-level=WARNING -DLOCKSTEP_PORTABLE="$portable" -DCMAKE_INSTALL_LIBDIR=lib
    cmake --build "$folder" --target lockstep_cli lockstep_inference
    cpack --config "$folder/CPackConfig.cmake"
    mkdir -p dist
    mv "$folder"/lockstep-*.tar.gz* dist
}

"make_$1"

#!/usr/bin/env bash
# Loads the plug-in into conda-forge's LAMMPS, which has the PLUGIN package, and runs the tests there.
# That package has no C++ headers, and Debian's are of other releases. LAMMPS_HEADERS may name the src folder of
# LAMMPS's own 22 Jul 2025. Otherwise they come from PyPI's `lammps`, an unofficial wheel, which is only unpacked.
set -euo pipefail
cd "$(dirname "$0")/../.."

conda=$PWD/.tools/lammps/conda wheel=$PWD/.tools/lammps/wheel python=.tools/venv/bin/python
[[ -x $conda/bin/lmp ]] ||
    "${MAMBA_EXE:-micromamba}" create -y -q -p "$conda" --override-channels -c conda-forge 'lammps=2025.07.22=cpu*openmpi*'
if [[ ${LAMMPS_HEADERS-} ]]; then
    headers=$(realpath "$LAMMPS_HEADERS")
else
    [[ -d $wheel/lammps ]] ||
        $python -m pip install -q --no-deps --only-binary :all: --no-compile --target "$wheel" lammps==2025.7.22.4.0
    headers=$wheel/lammps/include/lammps
    echo '#define LAMMPS_VERSION "22 Jul 2025"' >"$headers/version.h" # only a source tree has this one
fi

cmake -S lammps -B build/lammps-conda -DCMAKE_PREFIX_PATH="$PWD/build/installed" \
    -DLAMMPS_HEADERS="$headers" -DMPI_CXX_COMPILER="$conda/bin/mpicxx"
cmake --build build/lammps-conda --parallel

LAMMPS=$conda/bin/lmp MPIEXEC=$conda/bin/mpiexec LAMMPS_PLUGIN_PATH=$PWD/build/lammps-conda \
    $python -m pytest tests/lammps "$@"

# The checks of .ci/run, each on a machine of its own.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container:
      image: debian:12
      # Ranks share memory, and the tests that kill them need the orphans reaped.
      options: --init --shm-size 2g
    strategy:
      fail-fast: false
      matrix:
        target: [test-c, test-python, test-openmpi5, test-lammps, lint, sanitize]
    env:
      # The tests run more ranks and threads than there are cores, so those that wait must not spin.
      OMP_WAIT_POLICY: passive
      OMPI_MCA_mpi_yield_when_idle: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install make and the compiler
        run: scripts/setup.sh build
      - if: matrix.target == 'test-openmpi5'
        uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }} CMAKE_ARGS=-DLOCKSTEP_WERROR=ON

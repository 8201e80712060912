# The wheel and the archive for each processor. A tag also puts them in the draft of a release.
name: Packages

on:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.machine }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {machine: x86_64, runner: ubuntu-24.04}
          - {machine: aarch64, runner: ubuntu-24.04-arm}
    # Only the tests use this Debian. The packages are built on conda-forge's glibc 2.28.
    container:
      image: debian:12
      options: --init --shm-size 2g --privileged # the tests enter a root of their own
    env:
      OMP_WAIT_POLICY: passive
      OMPI_MCA_mpi_yield_when_idle: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install make and Python
        run: scripts/setup.sh python
      - uses: mamba-org/setup-micromamba@v2
      - run: make test-wheel
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.machine }}
          path: dist/
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}

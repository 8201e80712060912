# shellcheck shell=sh
# Source this at the project's root to find what scripts/setup.sh took from conda-forge, if anything.
export PATH="$PWD/.tools/conda/bin:$PATH"
export PKG_CONFIG_PATH="$PWD/.tools/conda/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"

#!/bin/sh
# The launcher is chosen when a test runs, so that one build is tested under each MPI.
exec "${LS_MPIEXEC:-mpiexec}" "$@"

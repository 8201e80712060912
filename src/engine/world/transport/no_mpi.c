/* Stands in for mpi.c in a build without MPI. */
#include "engine/world/transport/carrier.h"

#include "lockstep/world.h"

const char *ls_mpi_library(void) {
    return NULL;
}

bool ls_mpi_is_running(void) {
    return false;
}

bool ls_mpi_would_abort(void) {
    return false;
}

void ls_mpi_end(double seconds) {
    (void)seconds;
}

ls_status ls_mpi_open(ls_carrier *carrier, double timeout) {
    (void)carrier, (void)timeout;
    return ls_fail(LS_ERR_INPUT, "this build of Lockstep has no MPI, so it cannot join other ranks; "
                                 "run one process with threads, or install MPI and build again");
}

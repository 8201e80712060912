/* Stands in for mpi.c in a build without MPI. */
#include "engine/world/transport.h"

bool ls_mpi_is_running(void) {
    return false;
}

ls_status ls_mpi_transport_open(ls_wire **out) {
    *out = NULL;
    return ls_fail(LS_ERR_INPUT, "this build of Lockstep has no MPI, so it cannot join other ranks; "
                                 "run one process with threads, or install MPI and build again");
}

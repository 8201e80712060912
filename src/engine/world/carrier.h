/* A transport, with what MPI's needs beyond a host's. */
#ifndef LS_ENGINE_WORLD_CARRIER_H
#define LS_ENGINE_WORLD_CARRIER_H

#include "base/status.h"
#include "lockstep/transport.h"

typedef struct {
    ls_transport transport;
    bool foreground_only; /* it may be called only while the host is inside the library */
    /* Either may be NULL. MPI can hold back a send that it has called done, until it is next called. */
    void (*nudge)(void *context);
    void (*close)(void *context);
} ls_carrier;

/* Whether this process has initialised MPI already. */
bool ls_mpi_is_running(void);

/* Whether MPI is known to end the process if it is started here. */
bool ls_mpi_would_abort(void);

/* Collective. In a build without MPI it is LS_ERR_INPUT. */
ls_status ls_mpi_open(ls_carrier *carrier);

#endif

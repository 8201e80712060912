/* A transport, with the extra things that MPI's needs and a host program's does not. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_CARRIER_H
#define LS_ENGINE_WORLD_TRANSPORT_CARRIER_H

#include "base/status.h"
#include "lockstep/transport.h"

typedef struct {
    ls_transport transport;
    bool foreground_only; /* it may be called only while the host is inside the library */
    bool is_own_mpi;      /* it runs on an MPI that we started, and so must end */
    bool started_mpi;     /* and it was the first to */
    /* Either may be NULL. The nudge is there because MPI can hold back a send that it has reported as
     * done, until it is next called. */
    void (*nudge)(void *context);
    void (*close)(void *context);
} ls_carrier;

/* Whether this process has initialised MPI already. */
bool ls_mpi_is_running(void);

/* Whether MPI is known to end the process if it is started here. */
bool ls_mpi_would_abort(void);

/* Collective. Where no MPI is found it is LS_ERR_INPUT. */
ls_status ls_mpi_open(ls_carrier *carrier, double timeout);

/* Collective. Finalises the MPI that we started, or gives up after `seconds`. */
void ls_mpi_end(double seconds);

/* How long to wait for MPI's start or end. They send no heartbeats, and take a while on a busy machine. */
static inline double ls_mpi_patience(double timeout) {
    return timeout > 5 ? timeout : 5;
}

#endif

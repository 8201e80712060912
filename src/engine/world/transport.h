/* How collectives travel. A transport never blocks: the world starts a collective and polls it. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_H
#define LS_ENGINE_WORLD_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* Reductions are of integers only, so no order of ranks can change them. */
typedef enum {
    LS_BARRIER,
    LS_BROADCAST,
    LS_ALL_GATHER,
    LS_MAX_I8,
    LS_MAX_I64,
    LS_SUM_I64
} ls_collective_kind;

typedef struct {
    ls_collective_kind kind;
    uint64_t sequence; /* counts the world's collectives, and so is the same on every rank */
    void *data;        /* changed in place; for a gather, [ranks, count] with this rank's row filled in */
    size_t count;      /* elements of a reduction, else bytes; at most INT_MAX */
    size_t root;
    uint64_t handle; /* the transport's own, from start until done */
} ls_collective;

typedef struct ls_transport ls_transport;

typedef struct {
    ls_status (*start)(ls_transport *transport, ls_collective *collective);
    ls_status (*poll)(ls_transport *transport, ls_collective *collective, bool *done);
    void (*close)(ls_transport *transport);
} ls_transport_ops;

/* The first field of each transport's own struct. */
struct ls_transport {
    const ls_transport_ops *ops;
    size_t rank, size;
};

ls_transport *ls_local_transport(void);

/* Whether this process has initialised MPI already. */
bool ls_mpi_is_running(void);

/* Collective. In a build without MPI it is LS_ERR_INPUT. */
ls_status ls_mpi_transport_open(ls_transport **out);

#endif

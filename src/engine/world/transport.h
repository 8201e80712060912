/* How collectives travel. A transport never blocks: the world starts a collective and polls it. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_H
#define LS_ENGINE_WORLD_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/world/world.h"

/* Reductions are of integers only, so no order of ranks can change them. */
typedef int ls_collective_kind;
enum { LS_BARRIER = LS_SUM_I64 + 1, LS_BROADCAST, LS_ALL_GATHER };

typedef struct {
    ls_collective_kind kind;
    uint64_t sequence; /* counts the world's collectives, and so is the same on every rank */
    void *data;        /* changed in place; for a gather, [ranks, count] with this rank's row filled in */
    size_t count;      /* elements of a reduction, else bytes; at most INT_MAX */
    size_t root;
    uint64_t handle; /* the transport's own, from start until done */
} ls_collective;

typedef struct ls_wire ls_wire;

typedef struct {
    ls_status (*start)(ls_wire *transport, ls_collective *collective);
    ls_status (*poll)(ls_wire *transport, ls_collective *collective, bool *done);
    void (*close)(ls_wire *transport);
} ls_transport_ops;

/* The first field of each transport's own struct. */
struct ls_wire {
    const ls_transport_ops *ops;
    size_t rank, size;
};

ls_wire *ls_local_transport(void);

/* Whether this process has initialised MPI already. */
bool ls_mpi_is_running(void);

/* Collective. In a build without MPI it is LS_ERR_INPUT. */
ls_status ls_mpi_transport_open(ls_wire **out);

#endif

/* Cluster environments: what a launcher's variables say about this process. */
#ifndef LOCKSTEP_CLUSTER_H
#define LOCKSTEP_CLUSTER_H

#include <stddef.h>

#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/** One row of the table of launchers. The built-in rows are torchrun, Open MPI, MPICH, prterun, Slurm, PALS
 *  and PMIx. A row of your own goes in ls_world_options, and is tried before them. */
typedef struct {
    size_t size;
    const char *name;
    /* The names of environment variables. The row applies if the marker and the world size are both set. */
    const char *marker; /**< May be NULL. */
    const char *world_size;
    const char *rank;
    /** May be NULL. Ranks are on one node if their host names agree, and this variable does too. */
    const char *node_rank;
    /** May be NULL. How to launch, for the error given when fewer ranks join than were announced. */
    const char *advice;
} ls_cluster;

#define LS_CLUSTER_DEFAULTS                                                                                  \
    { sizeof(ls_cluster), NULL, NULL, NULL, NULL, NULL, NULL }

/** The rank that a built-in row gives this process, or 0. It needs no world, so it can choose who prints an
 *  error from before or during ls_world_create(). */
LS_API size_t ls_launcher_rank(void);

#ifdef __cplusplus
}
#endif
#endif

/* Which launcher has started this process, and as what. */
#ifndef LS_ENGINE_WORLD_LAUNCHER_H
#define LS_ENGINE_WORLD_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "lockstep/cluster.h"

typedef struct {
    ls_cluster cluster; /* its name is NULL if no launcher is known */
    bool is_users;      /* the row is not a built-in one */
    bool lacks_mpi;     /* the launcher gives MPI no way to find the other ranks */
    bool hides_size;    /* only MPI can tell it, and `size` is the least that it can be */
    bool may_be_alone;  /* it may be a command typed into a job's shell, which no other rank will join */
    size_t rank, size, node;
} ls_launch;

/* `own` may be NULL. */
ls_status ls_launch_detect(const ls_cluster *own, ls_launch *launch);

#endif

/* What the launcher and the machine say about this process. */
#ifndef LS_ENGINE_WORLD_ENVIRONMENT_H
#define LS_ENGINE_WORLD_ENVIRONMENT_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "lockstep/cluster.h"

typedef struct {
    ls_cluster cluster; /* its name is NULL if no launcher is known */
    bool is_users;      /* the row is not a built-in one */
    bool lacks_mpi;     /* the launcher gives MPI no way to find the other ranks */
    size_t rank, size, node;
} ls_launch;

/* `own` may be NULL. */
ls_status ls_launch_detect(const ls_cluster *own, ls_launch *launch);

/* The thread count that the environment asks for, or 0. */
ls_status ls_threads_asked(size_t *threads);

/* The timeout that the options give, or else the environment, or else 0. */
ls_status ls_timeout_asked(double given, double *timeout);

/* Where a rank may run. */
typedef struct {
    char host[256];
    size_t node; /* as the launcher numbers it, or 0 */
    cpu_set_t cores;
} ls_seat;

void ls_seat_find(ls_seat *seat);

/* A container may see every core of its host and yet be allowed the time of only a few. SIZE_MAX if not. */
size_t ls_quota_in_cores(void);

/* A rank's cores, and its host's quota, divided among the ranks that have them too. It may be 0. */
size_t ls_share_of_cores(const ls_seat *seats, size_t ranks, size_t rank, size_t quota);

#endif

/* What the environment and the machine say about this process. */
#ifndef LS_ENGINE_WORLD_ENVIRONMENT_H
#define LS_ENGINE_WORLD_ENVIRONMENT_H

#include <sched.h>
#include <stddef.h>

#include "base/status.h"

/* Reads the whole number that `text` starts with, and returns what follows it; NULL if there is none. */
const char *ls_read_number(const char *text, size_t *number);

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

/* A rank's cores, and its host's quota, divided among the ranks that have them too. It may be 0. */
size_t ls_share_of_cores(const ls_seat *seats, size_t ranks, size_t rank, size_t quota);

#endif

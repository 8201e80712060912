/* The thread team, and the floating-point modes that all our arithmetic runs under. */
#ifndef LS_BASE_TEAM_H
#define LS_BASE_TEAM_H

#include <fenv.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* Sets round-to-nearest with subnormals kept, and returns the caller's modes for ls_float_modes_leave().
 * Subnormals are kept because x86 and Arm flush them by different rules. */
fenv_t ls_float_modes_enter(void);
void ls_float_modes_leave(const fenv_t *saved);

/* `worker` is below the team's size, and no two running tasks share one. */
typedef ls_status (*ls_task)(void *context, size_t index, size_t worker);

/* Runs tasks 0 to count - 1 on up to `threads` threads, under our floating-point modes. The first tasks go to
 * the same threads every time, and after those a free thread takes the next index. If tasks fail, the caller
 * gets the status and message of the lowest such index, and tasks above it may not have run. */
ls_status ls_team_run(size_t threads, size_t count, ls_task task, void *context);

/* A piece of a task. `seat` is its thread's place among those that share the task, from 0 for the task's own.
 * It is below ls_team_size(). A task's scratch should go by seat: in time every thread comes to help every
 * task, so scratch by worker would grow as the square of the team. */
typedef void (*ls_piece)(void *context, size_t index, size_t seat);

/* Runs pieces 0 to count - 1. Inside a task of ls_team_run(), the caller's mates take some: the threads
 * without a task that have joined it. Each starts on an even range of the pieces, the same one every time.
 * Anywhere else the caller runs them all, and a piece that shares in turn may have to. Task 0 is always the
 * calling thread's, so a team with one task is a caller with mates. */
void ls_team_share(size_t count, ls_piece piece, void *context);

/* The same for pieces that may fail, as tasks may. They too get a seat. */
ls_status ls_team_try(size_t count, ls_task piece, void *context);

/* ls_team_share() from outside a team. It suits even pieces that cannot fail, and that come again and again.
 * There is only one task, so no two threads have the same seat. */
void ls_team_split(size_t threads, size_t count, ls_piece piece, void *context);

/* For work that is seldom done, by whichever thread needs it first. */
static inline void ls_lock(atomic_bool *held) {
    while (atomic_exchange(held, true))
        sched_yield();
}

static inline void ls_unlock(atomic_bool *held) {
    *held = false;
}

/* The threads of the team that the caller is in; 1 outside any. */
size_t ls_team_size(void);

/* The caller's number among them, which a task gets as `worker`. */
size_t ls_team_worker(void);

/* How many of them are the caller's mates now. It may decide how work is cut, but never the arithmetic. */
size_t ls_team_idle(void);

#endif

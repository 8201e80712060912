/* The thread team, and the floating-point modes that all our arithmetic runs under. */
#ifndef LS_BASE_TEAM_H
#define LS_BASE_TEAM_H

#include <fenv.h>
#include <stddef.h>

#include "base/status.h"

/* Sets round-to-nearest with subnormals kept, and returns the caller's modes for ls_float_modes_leave().
 * Subnormals are kept because x86 and Arm flush them by different rules. */
fenv_t ls_float_modes_enter(void);
void ls_float_modes_leave(const fenv_t *saved);

/* `worker` is below the team's size, and no two running tasks share one. */
typedef ls_status (*ls_task)(void *context, size_t index, size_t worker);

/* Runs tasks 0 to count - 1 on up to `threads` threads, under our floating-point modes; a free thread takes
 * the next index. If tasks fail, the caller gets the status and message of the lowest such index,
 * and tasks above it may not have run. */
ls_status ls_team_run(size_t threads, size_t count, ls_task task, void *context);

#endif

/* How fast this launch trains a config, found by trying. */
#ifndef LS_AUTOMATIC_PACE_H
#define LS_AUTOMATIC_PACE_H

#include "run/run.h"

typedef struct {
    double step_seconds;
    double setup_seconds; /* from the start of a run to its first step */
    bool was_stopped;     /* by a signal, and then the times mean nothing */
} ls_pace;

/* Collective, and the same on every rank. Trains for about `seconds`, on weights that are then thrown away.
 * No file is written. */
ls_status ls_measure_pace(ls_world *world, const ls_run_request *request, double seconds, ls_pace *pace);

#endif

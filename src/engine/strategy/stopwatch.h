/* Where a rank's time in a step goes. A rank does one activity at a time, so the parts add up to the
 * whole. docs/scaling.md says what each activity covers. */
#ifndef LS_ENGINE_STRATEGY_STOPWATCH_H
#define LS_ENGINE_STRATEGY_STOPWATCH_H

#include "base/clock.h"

typedef enum { LS_COMPUTING, LS_SYNCING, LS_OPTIMIZING, LS_WAITING, LS_ACTIVITY_COUNT } ls_activity;

/* For one thread at a time. */
typedef struct {
    double seconds[LS_ACTIVITY_COUNT];
    ls_activity activity;
    double since;
} ls_stopwatch;

/* Returns the activity that has just ended. */
static inline ls_activity ls_stopwatch_switch(ls_stopwatch *watch, ls_activity next) {
    const ls_activity ended = watch->activity;
    const double now = ls_now();
    watch->seconds[ended] += now - watch->since;
    watch->activity = next;
    watch->since = now;
    return ended;
}

#endif

/* Comparing values of a metric that is to be minimized or maximized. */
#ifndef LS_ENGINE_OPTIM_GOAL_H
#define LS_ENGINE_OPTIM_GOAL_H

#include <math.h>

#include "base/status.h"
#include "lockstep/schedule.h"

static inline ls_status ls_goal_check(ls_goal goal) {
    return goal == LS_MINIMIZE || goal == LS_MAXIMIZE ? LS_OK
                                                      : ls_fail(LS_ERR_ARG, "%d is no ls_goal", (int)goal);
}

/* Whether a is better than b by more than `margin`. A NaN is neither better nor worse than anything. */
static inline bool ls_goal_prefers(ls_goal goal, double a, double b, double margin) {
    return goal == LS_MINIMIZE ? a < b - margin : a > b + margin;
}

static inline double ls_goal_worst(ls_goal goal) {
    return goal == LS_MINIMIZE ? INFINITY : -INFINITY;
}

#endif

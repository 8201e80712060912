/* The schedules that depend on the number of steps alone, in closed form. The options have been checked. */
#ifndef LS_ENGINE_OPTIM_CURVES_H
#define LS_ENGINE_OPTIM_CURVES_H

#include "lockstep/schedule.h"

double ls_curve_rate(const ls_schedule_options *options, double base_rate, size_t steps);

/* Of a cycle. */
double ls_curve_momentum(const ls_schedule_options *options, size_t steps);

#endif

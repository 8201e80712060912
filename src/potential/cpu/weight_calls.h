/* Runs the calls that only weight groups make, on the CPU. */
#ifndef LS_POTENTIAL_CPU_WEIGHT_CALLS_H
#define LS_POTENTIAL_CPU_WEIGHT_CALLS_H

#include "potential/cpu/context.h"

void ls_run_weight_call(const ls_call_context *context, const ls_call *call);

#endif

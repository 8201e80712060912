/* Runs a call on the CPU. Convolutions and look-ups need a frame's own arrays, and have files of their
 * own. */
#ifndef LS_POTENTIAL_CPU_CALLS_H
#define LS_POTENTIAL_CPU_CALLS_H

#include "potential/cpu/context.h"

void ls_run_call(ls_call_context *context, const ls_call *call);

static inline void ls_run_calls(ls_call_context *context, const ls_calls *calls, size_t first, size_t end) {
    for (size_t k = first; k < end; k++)
        ls_run_call(context, &calls->at[k]);
}

#endif

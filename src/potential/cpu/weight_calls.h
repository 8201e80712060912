/* The CPU's way with the calls that only weight groups make. */
#ifndef LS_POTENTIAL_CPU_WEIGHT_CALLS_H
#define LS_POTENTIAL_CPU_WEIGHT_CALLS_H

#include "potential/cpu/context.h"

void ls_run_weight_call(const ls_call_context *context, const ls_call *call);

/* If the key is not wanted now, or its sum is missing. */
static inline bool ls_key_is_skipped(const ls_call_context *context, const ls_call *call, size_t key) {
    return (context->wanted_keys && !context->wanted_keys[key]) ||
           (call->in[0].storage == LS_SUM && !ls_operand_data(context, &call->in[0], key));
}

#endif

/* Runs a polynomial's calls on the CPU. */
#ifndef LS_POTENTIAL_CPU_POLYNOMIAL_H
#define LS_POTENTIAL_CPU_POLYNOMIAL_H

#include "potential/cpu/context.h"

/* LS_CALL_CUBIC and LS_CALL_CUBIC_TERMS */
void ls_run_cubic(const ls_call_context *context, const ls_call *call);

/* LS_CALL_MIX and LS_CALL_UNMIX */
void ls_run_mix(const ls_call_context *context, const ls_call *call);

#endif

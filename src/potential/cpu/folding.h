/* Self-connections on the CPU: folding one for each type, and unfolding its gradient. */
#ifndef LS_POTENTIAL_CPU_FOLDING_H
#define LS_POTENTIAL_CPU_FOLDING_H

#include "potential/cpu/context.h"

/* The state of one weight group. From an unfolding until the next folding, it holds the factors of the
 * weights' gradient. */
typedef struct ls_folding ls_folding;

/* *out is NULL unless one of the calls unfolds. */
ls_status ls_folding_create(ls_pool *pool, const ls_cpu *cpu, const ls_calls *pullback, ls_folding **out);

/* A FOLD or an UNFOLD, with the context's `folding`. The latter leaves out a gradient that has no place. */
void ls_run_fold(const ls_call_context *context, const ls_call *call);

/* For a deferred gradient, as in model.h. */
double ls_folding_bound_gradient(const ls_folding *self);
void ls_folding_write_gradient(const ls_folding *self, size_t first, size_t count, void *out);

#endif

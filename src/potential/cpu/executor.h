/* Runs a network's routines on one frame, and shares that work with the caller's team. */
#ifndef LS_POTENTIAL_CPU_EXECUTOR_H
#define LS_POTENTIAL_CPU_EXECUTOR_H

#include "potential/cpu/groups.h"
#include "potential/geometry/geometry.h"

/* A frame goes through two halves: the VALUE and ADJOINT passes, and for a gradient the TANGENT and
 * SECOND. */
typedef struct ls_executor ls_executor;

/* It lives in the pool, and works on the geometry's present graph. */
ls_status ls_executor_create(ls_pool *pool, const ls_cpu_model *model, const ls_geometry *geometry,
                             ls_executor **out);

/* Comes first for each frame, and again if its geometry becomes lean. */
ls_status ls_executor_begin(ls_executor *self, bool gradient_follows);

/* In its place, for the atoms' features: the first half is then their VALUE pass, with their wider output. */
ls_status ls_executor_begin_features(ls_executor *self);

/* Comes before the second half's arrays are taken, which depend on how many threads are there to share it. */
ls_status ls_executor_begin_gradient(ls_executor *self);

/* Takes the arrays of a half. Returns the offset in the scratch from which on they are free again once
 * that half has run. */
size_t ls_executor_lay_out(ls_executor *self, ls_scratch *scratch, bool for_gradient);

/* The network's output in a pass, [owned atoms, LS_LANES]. The caller sets that of a half's reverse pass. */
void *ls_executor_output(const ls_executor *self, ls_pass pass);

/* With no `terms`, runs the first half, which adds to the geometry's edge adjoints. With them, the second. */
void ls_executor_run(ls_executor *self, const ls_gradients *terms);

#endif

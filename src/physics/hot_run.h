/* A short run at constant energy. */
#ifndef LS_PHYSICS_HOT_RUN_H
#define LS_PHYSICS_HOT_RUN_H

#include "physics/lab.h"

/* Starts a relaxed frame at twice the result's temperature, since half of that heat becomes potential energy.
 * Fills in the result's hot run, and adds what goes wrong in it. The frame repeats the result's structure,
 * and `was_bonded` is of that structure's atoms before it relaxed. */
ls_status ls_run_hot(ls_lab *lab, const ls_frame *frame, const bool *was_bonded, size_t steps,
                     ls_physics *result);

#endif

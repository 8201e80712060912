/* What may be asked of any good model. The limits are wide, so that only a bad one is beyond them. */
#ifndef LS_PHYSICS_VERDICT_H
#define LS_PHYSICS_VERDICT_H

#include "physics/lab.h"

/* Which of the frame's atoms have a bond among the pairs of the list. *is_bonded lives in `pool`. */
ls_status ls_find_bonded(const ls_frame *frame, const ls_neighbours *list, ls_pool *pool, bool **is_bonded);

/* The element's cohesive energy, or 0 if its atoms may be hardly bound in such matter. */
double ls_sure_binding(int element, ls_matter matter);

/* The least cohesive energy per atom that is plausible for the frame. */
double ls_least_cohesion(const ls_frame *frame, const bool *is_bonded, ls_matter matter);

/* One at which such matter is hot, but does not fall apart. */
double ls_usual_temperature(const ls_frame *frame, ls_matter matter);

/* Each adds the flaws that its part of the result shows. A structure is intact if every atom kept a bond as
 * it relaxed. */
void ls_judge_cohesion(ls_physics *result, double least, bool is_intact);

/* For the lowest training frame, whose energy fell by `fall` eV an atom as it relaxed. */
void ls_judge_fall(ls_physics *result, double fall);
void ls_judge_cell(ls_physics *result, const ls_frame *training_frame);
void ls_judge_holes(ls_physics *result);
void ls_judge_elastic(ls_physics *result);

/* The height of a wall that no atom crosses in a long simulation at the result's temperature. */
double ls_safe_wall(const ls_physics *result);

#endif

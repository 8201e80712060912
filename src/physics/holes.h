/* Holes: places at short range where the energy falls, though it should soar. */
#ifndef LS_PHYSICS_HOLES_H
#define LS_PHYSICS_HOLES_H

#include "physics/lab.h"

/* For each pair of elements, pushes the closest two such atoms together while all others stay. Two atoms
 * alone would say little, since few models have seen any. Fills in up to `most` of the result's approaches,
 * the tightest pairs first. */
ls_status ls_find_holes(ls_lab *lab, const ls_frame *frame, size_t most, ls_physics *result);

#endif

/* Atoms that a check may move, strain and repeat. */
#ifndef LS_PHYSICS_STRUCTURE_H
#define LS_PHYSICS_STRUCTURE_H

#include "atoms/neighbours.h"
#include "base/memory.h"
#include "physics/result.h"

/* The directions in which atoms are linked to their own images. Across a vacuum they are not. */
typedef struct {
    ls_matter matter;
    double projector[3][3]; /* onto those directions */
} ls_extent;

typedef struct {
    ls_frame frame;
    double *positions; /* the frame's own */
} ls_structure;

/* The arrays of these two live in `pool`. A copy shares its elements with the original. */
ls_status ls_structure_copy(const ls_frame *frame, ls_pool *pool, ls_structure *copy);

/* Repeats the frame along its extent, until it has that many atoms and no atom is close to its own image. */
ls_status ls_structure_repeat(const ls_frame *frame, const ls_extent *extent, size_t least_atoms,
                              ls_pool *pool, ls_structure *supercell);

/* Takes the positions and the cell of a frame with the same atoms. */
void ls_structure_reset(ls_structure *structure, const ls_frame *frame);

/* r += strain r, for the positions and the cell vectors. `strain` is [3, 3]. */
void ls_structure_strain(ls_structure *structure, const double *strain);

/* Two atoms are linked if the list has their pair. */
ls_status ls_find_extent(const ls_frame *frame, const ls_neighbours *list, ls_extent *extent);

/* The cell's volume, or its area or length within the extent, or 1 for a molecule. Only ratios have a
 * meaning. */
double ls_extent_size(const ls_extent *extent, const ls_frame *frame);

/* In g/mol. The placeholder X, which has none, gets that of carbon. */
double ls_atom_mass(const ls_frame *frame, size_t atom);

/* Fills counts[LS_ELEMENT_COUNT]. */
void ls_count_elements(const ls_frame *frame, size_t *counts);

/* Such as "C9H8O4". */
void ls_write_formula(const ls_frame *frame, char *text, size_t capacity);

#endif

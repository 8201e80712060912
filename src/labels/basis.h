/* A small potential that is linear in its coefficients: energy = coefficients . terms.
 *
 * Its terms are splines of the pairs' distances, and polynomials of the angles between an atom's close
 * neighbours. Distances count from the sum of the two radii, so that elements can share terms. */
#ifndef LS_LABELS_BASIS_H
#define LS_LABELS_BASIS_H

#include "atoms/elements.h"
#include "atoms/neighbours.h"

typedef struct {
    size_t class_count; /* the commonest elements are a class each, and all the others the last */
    uint8_t class_of[LS_ELEMENT_COUNT];
    int smallest;            /* the element that angles tell from the others, or -1 if there are no others */
    size_t pair_terms, size; /* the terms of pairs come first */
} ls_basis;

/* For data with atoms[element] atoms. */
ls_basis ls_basis_for(const size_t atoms[LS_ELEMENT_COUNT]);

enum { LS_VOIGT = 6 };
static const int ls_voigt_axes[LS_VOIGT][2] = {{0, 0}, {1, 1}, {2, 2}, {1, 2}, {0, 2}, {0, 1}};

/* The atoms first, first + stride and so on, where first < stride. */
typedef struct {
    size_t first, stride;
} ls_atom_choice;

/* The terms of one frame. Zero it before the first use; its memory is kept from one frame to the next. */
typedef struct {
    double *energy; /* [size] */
    double *strain; /* [LS_VOIGT, size]: their slopes by the strain, which are the stress times the volume */
    double *forces; /* [atoms / stride, 3, size], rounded up: on the chosen atoms */
    ls_atom_choice chosen;
    size_t work; /* the pairs and angles of all frames so far */

    ls_neighbours list;
    size_t capacity;
    struct ls_arm *arms;
    size_t *arm_counts, arm_capacity, count_capacity;
} ls_basis_terms;

/* LS_ERR_INPUT for a frame that has no neighbour list, or is far denser than matter. */
ls_status ls_basis_evaluate(const ls_basis *basis, const ls_frame *frame, ls_atom_choice chosen,
                            ls_basis_terms *terms);

void ls_basis_terms_release(ls_basis_terms *terms);

#endif

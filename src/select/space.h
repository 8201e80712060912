/* The space in which atoms are compared. An atom with the features f is the point
 *
 *     z = L^-1 (f - mean[element]) / sqrt(features),    L L' = covariance + ridge
 *
 * so that a usual atom is about 1 from the origin, and a direction counts the more, the less the sample has
 * varied along it. Atoms of different elements are never compared. */
#ifndef LS_SELECT_SPACE_H
#define LS_SELECT_SPACE_H

#include <stdint.h>

#include "atoms/elements.h"
#include "base/isa.h"
#include "base/memory.h"

typedef struct {
    size_t features, width; /* a point is padded with zeros to the second */
    size_t counts[LS_ELEMENT_COUNT];
    double *means;  /* [elements, features] */
    double *factor; /* [features, features]: the sums of squares about the means, and in the end L */
    double *step;   /* [features] */
} ls_space;

/* Its arrays live in the pool. */
ls_status ls_space_start(ls_space *space, size_t features, ls_pool *pool);

/* Adds an atom to the sample. */
void ls_space_add(ls_space *space, uint8_t element, const double *features);

/* After the last of them. */
void ls_space_finish(ls_space *space);

/* Sets point[width]. The features are overwritten. */
void ls_space_place(const ls_space *space, uint8_t element, double *features, float *point);

/* The lesser of `bound` and the squared distance. Its sums have one order on every machine. */
float ls_square_within(const float *a, const float *b, size_t width, float bound);

#endif

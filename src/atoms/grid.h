/* The bins in which a device looks for an atom's neighbours. They are slices of the reduced cell, and go on
 * for ever across the directions that are not periodic. A device compiles this text too. */
#ifndef LS_ATOMS_GRID_H
#define LS_ATOMS_GRID_H

#include <stdint.h>

typedef struct {
    double reach;         /* the radius of the search, and room for rounding */
    double axes[3][3];    /* the floor of axes[k] . x numbers the bin of x along direction k */
    int32_t counts[3];    /* the bins in one period, or 0 if there is none */
    int32_t spans[3];     /* an atom's neighbours lie within so many bins on either side */
    uint32_t steps[3][3]; /* one period, in cell vectors, modulo 2^32 */
    int32_t unused;       /* compilers differ in how they pad */
} ls_search_grid;

#endif

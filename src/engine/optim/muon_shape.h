/* The shapes in which Muon's kernel works. */
#ifndef LS_ENGINE_OPTIM_MUON_SHAPE_H
#define LS_ENGINE_OPTIM_MUON_SHAPE_H

#include <math.h>

#include "base/isa.h"
#include "base/memory.h"
#include "lockstep/optimizer.h"

enum { LS_MUON_TILE_ROWS = 4 };

/* Muon works on the matrix turned upright, and padded to whole tiles. */
static inline ls_matrix_shape ls_muon_padded(ls_matrix_shape matrix) {
    return (ls_matrix_shape){ls_round_up(ls_max_size(matrix.rows, matrix.columns), LS_MUON_TILE_ROWS),
                             ls_round_up(ls_min_size(matrix.rows, matrix.columns), LS_LANES)};
}

/* In elements: two such matrices and three squares. */
static inline size_t ls_muon_scratch(ls_matrix_shape matrix) {
    const ls_matrix_shape padded = ls_muon_padded(matrix);
    return (2 * padded.rows + 3 * padded.columns) * padded.columns;
}

/* What the orthogonalized matrix is multiplied by. */
static inline double ls_muon_gain(ls_matrix_shape matrix) {
    return sqrt(fmax(1, (double)matrix.rows / (double)matrix.columns));
}

#endif

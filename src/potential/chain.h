/* A working matrix that is the product of several, so that a frame takes linear maps in a row as one. */
#ifndef LS_POTENTIAL_CHAIN_H
#define LS_POTENTIAL_CHAIN_H

#include "potential/mlp.h"

enum { LS_MAX_FACTORS = 3 };

/* Some rows and columns of an MLP's matrix. */
typedef struct {
    const ls_mlp_layer *layer;
    size_t first_row, row_count;
    const ls_spans *columns;
} ls_factor;

typedef struct {
    ls_packed packed;
    ls_matrix matrix;

    ls_linear factors;
    ls_matrix matrices[LS_MAX_FACTORS];
    ls_quantity products[LS_MAX_FACTORS]; /* of the first so many, row by row: VALUE and SECOND */
    ls_packing packing;
    void *factor_gradient;
} ls_chain;

/* Declares the product as a weight group. */
ls_status ls_chain_declare(ls_weights *weights, const ls_factor *factors, size_t count, ls_chain *chain);

/* For any group that has such factors. */
ls_status ls_linear_add_factor(ls_weights *weights, ls_linear *linear, ls_factor factor, ls_matrix *matrix);

#endif

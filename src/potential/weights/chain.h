/* A working matrix that is the product of several, so that a frame takes linear maps in a row as one. */
#ifndef LS_POTENTIAL_WEIGHTS_CHAIN_H
#define LS_POTENTIAL_WEIGHTS_CHAIN_H

#include "potential/weights/mlp.h"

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
} ls_chain;

/* Declares the product as a weight group. */
ls_status ls_chain_declare(ls_weights *weights, const ls_factor *factors, size_t count, ls_chain *chain);

/* The rest serves any group that multiplies rows of its own by such factors, once a step. */

/* Rows of numbers, and their gradient. */
typedef struct {
    size_t count;
    ls_operand values, gradient;
} ls_working_rows;

ls_status ls_working_rows_create(ls_weights *weights, size_t count, size_t columns, ls_working_rows *rows);

/* They are cut from the group's first parameters. A zeroed set is empty. */
typedef struct {
    ls_linear linear;
    ls_matrix matrices[LS_MAX_FACTORS];
    ls_operand gradient; /* of the packed matrices */
} ls_factor_set;

ls_status ls_factors_add(ls_weights *weights, ls_factor_set *factors, ls_factor factor);

/* Opens the group, with `extra` parameters after the factors'. Its calls begin by packing the factors, and by
 * zeroing their gradient and the parameters'. */
ls_status ls_factors_open_group(ls_weights *weights, ls_factor_set *factors, size_t extra);

/* out = in times the k-th factor. The reverse sets the gradient of `in`, and adds to the factor's. */
ls_status ls_factors_multiply(ls_weights *weights, const ls_factor_set *factors, size_t k, ls_working_rows in,
                              ls_working_rows out);
ls_status ls_factors_pull_back(ls_weights *weights, const ls_factor_set *factors, size_t k,
                               ls_working_rows in, ls_working_rows out);

/* Ends the pullback, by taking the factors' gradient to the parameters. */
ls_status ls_factors_close_group(ls_weights *weights, const ls_factor_set *factors);

#endif

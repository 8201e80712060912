/* nequip's scalar network: matrices without biases, with SiLU between them. */
#ifndef LS_POTENTIAL_MLP_H
#define LS_POTENTIAL_MLP_H

#include "potential/operations.h"

typedef struct {
    size_t inputs, depth, width, outputs;
} ls_mlp_shape;

typedef struct {
    ls_mlp_shape shape;
    ls_linear linear;
    ls_matrix matrices[LS_MAX_HIDDEN_LAYERS + 1];
} ls_mlp;

/* Declares MODULE.mlp.{0,2,...}.weight, of which only the outputs in `used` are computed.
 * The caller then makes mlp->linear part of a weight group. */
ls_status ls_mlp_declare(ls_weights *weights, const char *module, ls_mlp_shape shape, const ls_spans *used,
                         ls_mlp *mlp);

/* The hidden layers' arrays. */
typedef struct {
    ls_quantity before[LS_MAX_HIDDEN_LAYERS], after[LS_MAX_HIDDEN_LAYERS];
    ls_activation activations[LS_MAX_HIDDEN_LAYERS];
} ls_mlp_tape;

void ls_mlp_lay_out(ls_mlp_tape *tape, const ls_layout *layout, ls_mlp_shape shape, size_t rows);
void ls_apply_mlp(ls_sweep sweep, const ls_mlp *mlp, const ls_mlp_tape *tape, ls_quantity in,
                  ls_quantity out);

#endif

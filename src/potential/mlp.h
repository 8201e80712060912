/* nequip's scalar network: matrices without biases, with a nonlinearity between them. */
#ifndef LS_POTENTIAL_MLP_H
#define LS_POTENTIAL_MLP_H

#include "potential/operations.h"

/* One of its matrices, as nequip stores and scales it. */
typedef struct {
    ls_model_tensor tensor;
    size_t inputs, outputs;
    double scale;
} ls_mlp_layer;

/* An end that is `open` has no working matrix: the caller folds that layer into others. */
typedef struct {
    size_t channels;      /* as nequip counts them */
    const ls_spans *used; /* of the outputs; NULL for all */
    bool open;
} ls_mlp_end;

typedef struct {
    ls_mlp_spec hidden;
    ls_mlp_layer layers[LS_MAX_HIDDEN_LAYERS + 1];
    size_t first, end; /* the layers that have working matrices */
    ls_linear linear;
    ls_matrix matrices[LS_MAX_HIDDEN_LAYERS + 1];
} ls_mlp;

/* Declares the weights under MODULE.mlp. The caller then makes mlp->linear part of a weight group. */
ls_status ls_mlp_declare(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                         ls_mlp_end out, ls_mlp *mlp);

/* The same, as a weight group of its own if it has any working matrix. */
ls_status ls_mlp_declare_group(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                               ls_mlp_end out, ls_mlp *mlp);

/* The hidden layers' arrays. */
typedef struct {
    ls_quantity before[LS_MAX_HIDDEN_LAYERS], after[LS_MAX_HIDDEN_LAYERS];
    ls_activation activations[LS_MAX_HIDDEN_LAYERS];
} ls_mlp_tape;

void ls_mlp_lay_out(ls_mlp_tape *tape, const ls_layout *layout, ls_mlp_spec hidden, size_t rows);

/* At an open end, the tape's first or last array takes the place of `in` or `out`. */
void ls_apply_mlp(ls_sweep sweep, const ls_mlp *mlp, const ls_mlp_tape *tape, ls_quantity in,
                  ls_quantity out);

#endif

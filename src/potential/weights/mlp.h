/* A scalar network of nequip's or e3nn's: matrices without biases, with a nonlinearity between them. */
#ifndef LS_POTENTIAL_WEIGHTS_MLP_H
#define LS_POTENTIAL_WEIGHTS_MLP_H

#include "potential/weights/linear.h"

/* e3nn scales each activation to a unit second moment, which it estimates from a fixed sample. */
#define LS_E3NN_SILU_GAIN 1.6791767923989418
#define LS_E3NN_TANH_GAIN 1.5937334472592695
#define LS_E3NN_SIGMOID_GAIN 1.8467055342154763

/* One of its matrices, as that program stores and scales it. */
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
    bool is_e3nn; /* set by the caller, for a FullyConnectedNet with silu */
    ls_mlp_spec hidden;
    ls_mlp_layer layers[LS_MAX_HIDDEN_LAYERS + 1];
    size_t first, end; /* the layers that have working matrices */
    ls_linear linear;
    ls_matrix matrices[LS_MAX_HIDDEN_LAYERS + 1];
} ls_mlp;

/* Declares the weights under MODULE. The caller then makes mlp->linear part of a weight group. */
ls_status ls_mlp_declare(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                         ls_mlp_end out, ls_mlp *mlp);

/* The same, as a weight group of its own if it has any working matrix. */
ls_status ls_mlp_declare_group(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                               ls_mlp_end out, ls_mlp *mlp);

/* Adds its operations, and returns the result. That is `out`, unless this is NULL. At an open end, the first
 * or the last hidden layer takes the place of `in` or of the result. */
ls_slice ls_net_mlp(ls_net *net, const ls_mlp *mlp, ls_slice in, const ls_slice *out);

#endif

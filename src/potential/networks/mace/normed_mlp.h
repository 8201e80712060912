/* MACE's RadialMLP, on a curve: torch's Linear layers with their biases, and a LayerNorm and silu after each
 * but the last. */
#ifndef LS_POTENTIAL_MACE_NORMED_MLP_H
#define LS_POTENTIAL_MACE_NORMED_MLP_H

#include "potential/weights/linear.h"

/* The quantities that its first layer takes, as if they lay end to end. */
enum { LS_NORMED_INPUTS = 3 };

/* A bias, or a norm's gain, is a matrix of one row, which a constant 1 is multiplied by. */
typedef struct {
    ls_matrix parts[LS_NORMED_INPUTS], bias;
    ls_matrix norm_gain, norm_bias;
} ls_normed_layer;

typedef struct {
    ls_mlp_spec hidden;
    ls_normed_layer layers[LS_MAX_MACE_RADIAL_DEPTH + 1];

    /* Constants. */
    ls_operand one;
    ls_packed fixed;
    ls_matrix centring, averaging, epsilon;
} ls_normed_mlp;

/* Declares the tensors under MODULE.net, and cuts them into `linear`. Only the outputs in `used` are
 * computed. */
ls_status ls_normed_mlp_declare(ls_weights *weights, const char *module,
                                const size_t inputs[LS_NORMED_INPUTS], ls_mlp_spec hidden, size_t outputs,
                                const ls_spans *used, ls_linear *linear, ls_normed_mlp *mlp);

/* `packed` is that of `linear`, once it is a weight group. */
void ls_net_normed_mlp(ls_net *net, const ls_normed_mlp *mlp, ls_packed packed,
                       const ls_slice inputs[LS_NORMED_INPUTS], ls_slice out);

#endif

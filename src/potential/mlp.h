/* nequip's scalar network: matrices without biases, with a nonlinearity between them. */
#ifndef LS_POTENTIAL_MLP_H
#define LS_POTENTIAL_MLP_H

#include "potential/operations.h"

enum { LS_MAX_PIECES = 2 };

/* The network's input or its output, which may lie in several arrays. */
typedef struct {
    size_t channels;                       /* as nequip counts them */
    const ls_spans *pieces[LS_MAX_PIECES]; /* those in each array; with none, all are in one */
} ls_mlp_end;

typedef struct {
    ls_mlp_spec hidden;
    ls_linear linear;
    size_t input_pieces, output_pieces;
    ls_matrix matrices[LS_MAX_HIDDEN_LAYERS + 1][LS_MAX_PIECES][LS_MAX_PIECES]; /* [layer][from][to] */
} ls_mlp;

/* Declares the weights under MODULE.mlp. The caller then makes mlp->linear part of a weight group. */
ls_status ls_mlp_declare(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                         ls_mlp_end out, ls_mlp *mlp);

/* The same, as a weight group of its own. */
ls_status ls_mlp_declare_group(ls_weights *weights, const char *module, ls_mlp_end in, ls_mlp_spec hidden,
                               ls_mlp_end out, ls_mlp *mlp);

/* The hidden layers' arrays. */
typedef struct {
    ls_quantity before[LS_MAX_HIDDEN_LAYERS], after[LS_MAX_HIDDEN_LAYERS];
    ls_activation activations[LS_MAX_HIDDEN_LAYERS];
} ls_mlp_tape;

void ls_mlp_lay_out(ls_mlp_tape *tape, const ls_layout *layout, ls_mlp_spec hidden, size_t rows);

/* in[] and out[] have a quantity for each piece. If the inputs are `shared` with other operations, a reverse
 * pass adds to them. A network with no hidden layers needs no tape. */
void ls_apply_mlp(ls_sweep sweep, const ls_mlp *mlp, const ls_mlp_tape *tape, const ls_quantity *in,
                  const ls_quantity *out, bool shared);

#endif

/* Allegro's two-body embedding, with the first layer of the MLP that follows it folded in. That leaves a
 * small matrix on the radial basis for each key, and an edge adds those of its keys:
 *
 * - Bessel functions go through a linear map, times the embeddings of the two types side by side. The keys
 *   are the centre's type, and the type count plus the neighbour's.
 * - Overlapping bumps have a linear map for each pair of types, which is the key. */
#ifndef LS_POTENTIAL_ALLEGRO_EMBEDDING_H
#define LS_POTENTIAL_ALLEGRO_EMBEDDING_H

#include "potential/weights/chain.h"

enum { LS_ENDS = 2 }; /* of an edge: its centre, and its neighbour */

typedef struct {
    size_t type_count, width;
    ls_basis basis;
    ls_packed roots;
    ls_model_tensor tables[LS_ENDS]; /* of the centre's type and the neighbour's, or of the pair */
    ls_mlp basis_linear;

    ls_packed by_key;
    ls_matrix matrix;
} ls_embedding;

/* Declares the parameters. */
ls_status ls_embedding_declare(ls_weights *weights, const ls_model_spec *spec, ls_embedding *self);

/* Makes them a weight group, with some columns of the layer that follows. */
ls_status ls_embedding_fold_into(ls_weights *weights, const ls_mlp_layer *layer, const ls_spans *columns,
                                 ls_embedding *self);

/* For edges, or for the points of a curve. */
ls_slice ls_net_embedding(ls_net *net, ls_row_space space, const ls_embedding *self);

#endif

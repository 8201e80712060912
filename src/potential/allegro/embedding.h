/* Allegro's two-body embedding, with the first layer of the MLP that follows it folded in. That leaves a
 * small matrix on the radial basis for each key, and an edge adds those of its keys:
 *
 * - Bessel functions go through a linear map, times the embeddings of the two types side by side. The keys
 * are the centre's type, and the type count plus the neighbour's.
 * - Overlapping bumps have a linear map for each pair of types, which is the key. */
#ifndef LS_POTENTIAL_ALLEGRO_EMBEDDING_H
#define LS_POTENTIAL_ALLEGRO_EMBEDDING_H

#include "potential/allegro/block.h"
#include "potential/chain.h"
#include "potential/direct.h"
#include "potential/radial/bessel.h"

enum { LS_MOST_KEYS = 2 }; /* of an edge */

typedef struct {
    ls_embedding_kind kind;
    size_t type_count, basis_count, width, key_count, keys_of_edge;
    size_t bump_span;
    ls_bessel bessel;
    ls_direct roots;
    ls_model_tensor tables[LS_MOST_KEYS]; /* of the centre's type and the neighbour's, or of the pair */
    ls_mlp basis_linear;

    ls_packed *by_key;
    ls_matrix matrix;

    ls_linear following;
    ls_matrix following_matrix;
    ls_quantity plain, folded; /* [keys, basis]: VALUE and SECOND */
    ls_packing packing;
    void *following_gradient;
} ls_embedding;

/* Declares the parameters. */
ls_status ls_embedding_declare(ls_weights *weights, const ls_model_spec *spec, ls_embedding *embedding);

/* Makes them a weight group, with some columns of the layer that follows. */
ls_status ls_embedding_fold_into(ls_weights *weights, const ls_mlp_layer *layer, const ls_spans *columns,
                                 ls_embedding *self);

/* For one pair of types at x[sweep.rows.count]: sets the VALUE of `out`, and its slope as the TANGENT. */
void ls_embed_lengths(const ls_embedding *embedding, ls_sweep sweep, size_t centre, size_t neighbour,
                      const double *x, ls_quantity basis, ls_quantity out);

/* One block's arrays. */
typedef struct {
    double *lengths;
    ls_quantity basis;
    ls_quantity functions; /* the basis as ls_bessel_evaluate() has it: differentiated by the length itself */
    int32_t *keys[LS_MOST_KEYS], *by_key[LS_MOST_KEYS];
} ls_embedding_work;

void ls_embedding_lay_out(ls_embedding_work *work, const ls_layout *layout, const ls_embedding *embedding,
                          size_t edges);
void ls_apply_embedding(const ls_block_pass *block, const ls_embedding *embedding,
                        const ls_embedding_work *work, ls_quantity out);

#endif

/* The weights of allegro's AllegroModel. On each edge, with Y its harmonics:
 *
 *     two_body               = scalar_embed(embedding)
 *     tensors[0]             = Y tensor_embed(two_body)
 *     scalars[0], weights[0] = projection(two_body)
 *     each layer k:  environment                    = the sum of Y weights[k] over the receiver's edges
 *                    tensors[k + 1]                 = the weighted paths from tensors[k] and the environment
 *                    scalars[k + 1], weights[k + 1] = latent(scalars[0 to k], the even scalars of tensors[k +
 * 1]) energy                 = readout(all scalars) */
#ifndef LS_POTENTIAL_ALLEGRO_NETWORK_H
#define LS_POTENTIAL_ALLEGRO_NETWORK_H

#include "potential/allegro/embedding.h"

/* Places in a row, counted in components. */
typedef struct {
    const ls_coupling *coupling;
    size_t l2;
    size_t in, out, first_slot;
} ls_allegro_path;

typedef struct {
    size_t out_components, slot_count, path_count;
    ls_allegro_path paths[LS_MAX_SPANS];
    ls_linear path_weights;
    ls_matrix path_matrix; /* one row, with each path's weights by channel */
    ls_mlp latent;
} ls_allegro_layer;

typedef struct {
    const ls_kernels *kernels;
    size_t l_max, layer_count;
    size_t scalar_width, tensor_width;    /* padded */
    double receiver_scales[LS_MAX_TYPES]; /* 1 / sqrt(avg_num_neighbors) */

    ls_embedding embedding;
    ls_mlp scalar_embed, tensor_embed, projection, readout;
    ls_allegro_layer *layers;

    /* A row of ones, which copies a harmonic to every channel. */
    ls_packed spread;
    ls_matrix spread_matrix;
} ls_allegro;

ls_status ls_allegro_declare(ls_weights *weights, const ls_model_spec *spec, void **out);

#endif

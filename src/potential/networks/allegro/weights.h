/* The weights of allegro's AllegroModel. On each edge, with Y its harmonics:
 *
 *     two_body               = scalar_embed(embedding)
 *     tensors[0]             = Y tensor_embed(two_body)
 *     scalars[0], weights[0] = projection(two_body)
 *     each layer k:
 *         environment        = the sum of Y weights[k] over the receiver's edges
 *         tensors[k + 1]     = the weighted paths from tensors[k] and the environment
 *         scalars[k + 1], weights[k + 1] = latent(scalars[0 to k], the even scalars of tensors[k + 1])
 *     energy                 = readout(all scalars)
 *
 * Linear maps in a row are folded into one, so a frame never forms two_body, the scalars or the weights. It
 * takes the MLPs from their first hidden layer to their last, and joins them by chains. The environment's
 * chains come after the sum over edges. */
#ifndef LS_POTENTIAL_ALLEGRO_WEIGHTS_H
#define LS_POTENTIAL_ALLEGRO_WEIGHTS_H

#include "potential/networks/allegro/embedding.h"
#include "potential/networks/allegro/tensor_product.h"

/* One of the network's MLPs. Number 0 is scalar_embed, the latents follow, and the readout is last. Its
 * entry is the input of its first nonlinearity, and its exit is what a frame keeps of its result. */
typedef struct {
    ls_mlp mlp;
    size_t exit_width;   /* padded: of the last hidden layer if the end is open, and else of the outputs */
    ls_chain *from_mlps; /* from the exit of each earlier MLP */
    ls_chain from_tensors;
} ls_allegro_mlp;

typedef struct {
    /* By degree, from the sums of Y times the exit of the layer's own MLP. NULL if that exit has the
     * weights. */
    ls_chain *to_environment;
    ls_tensor_product product;
} ls_allegro_layer;

typedef struct {
    size_t l_max, layer_count;
    size_t scalar_width, tensor_width; /* padded */
    /* By type: 1 / sqrt(avg_num_neighbors); and that over the root of 2, since each pair has two edges. */
    ls_operand receiver_scales, energy_scales;

    ls_embedding embedding;
    ls_mlp tensor_embed, projection; /* only as factors */
    ls_chain to_tensors;
    ls_allegro_mlp *mlps;
    ls_allegro_layer *layers;
} ls_allegro;

ls_status ls_allegro_declare(ls_weights *weights, const ls_model_spec *spec, ls_allegro *network);

#endif

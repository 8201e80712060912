/* The weights of nequip's NequIPGNNModel. */
#ifndef LS_POTENTIAL_NEQUIP_NETWORK_H
#define LS_POTENTIAL_NEQUIP_NETWORK_H

#include "potential/kernels/paths.h"
#include "potential/nequip/equivariant.h"
#include "potential/radial/radial.h"

typedef struct {
    const ls_layer_layout *layout;
    ls_irrep_linear linear_1, linear_2;
    ls_radial *radial;
    ls_path *paths;
    ls_self_connection *self_connection; /* NULL in the first layer */
} ls_nequip_layer;

typedef struct {
    const ls_weights *weights;
    const ls_kernels *kernels;
    size_t type_count, layer_count;
    double sender_scales[LS_MAX_TYPES]; /* 1 / sqrt(avg_num_neighbors) */

    ls_linear embedding;
    ls_matrix embedding_matrix;
    ls_radial_family radial;
    ls_nequip_layer *layers;
    ls_mlp readout;

    /* From an edge's harmonics to the slots of all its paths (irreps.h). */
    ls_packed coupling;
    ls_matrix coupling_matrix;
} ls_nequip;

ls_status ls_nequip_declare(ls_weights *weights, const ls_model_spec *spec, void **out);

#endif

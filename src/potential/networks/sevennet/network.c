#include "potential/networks/sevennet/network.h"

#include "potential/networks/nequip/layers.h"

/* It halves the last layer's scalars, and then sums them, with no activation. */
typedef struct {
    ls_features hidden, energy;
    ls_irrep_map to_hidden, to_energy;
} readout;

static void set_scalars(ls_features *features, size_t channels) {
    features->blocks[LS_EVEN_SCALARS] = (ls_block){.channels = channels, .used = ls_whole(channels)};
    ls_features_place(features);
}

static ls_status declare_readout(ls_weights *weights, const ls_features *in, size_t modes, readout *self) {
    set_scalars(&self->hidden, in->blocks[LS_EVEN_SCALARS].channels / 2);
    set_scalars(&self->energy, 1);
    self->to_hidden = (ls_irrep_map){in, &self->hidden, .factor = 1, .modes = modes, .mode_name = "mode"};
    self->to_energy = (ls_irrep_map){&self->hidden, &self->energy, .factor = 1};

    LS_CHECK(ls_irrep_linear_declare(weights, "reduce_input_to_hidden", "weight", &self->to_hidden));
    return ls_irrep_linear_declare(weights, "reduce_hidden_to_energy", "weight", &self->to_energy);
}

static ls_layer_form form_of(const ls_sevennet_spec *sevennet) {
    return (ls_layer_form){
        .is_e3nn = true,
        .self_connection = sevennet->self_connection_by_type ? LS_CONNECT_BY_TYPE : LS_CONNECT_PLAINLY,
        .linear_1_modes = sevennet->linear_1_modes,
        .linear_2_modes = sevennet->linear_2_modes,
        .xplor_start = sevennet->xplor_start,
        .has_solid_harmonics = sevennet->solid_harmonics,
    };
}

ls_status ls_sevennet_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines) {
    ls_layers *layers;
    readout *last;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, last, 1));
    LS_CHECK(ls_layers_declare(weights, spec, form_of(&spec->sevennet), routines, &layers));
    LS_CHECK(declare_readout(weights, ls_layers_output(layers), spec->sevennet.readout_modes, last));

    ls_net net = ls_net_of_atoms(spec->nequip.l_max);
    const ls_slice scalars = ls_net_layers(&net, layers);
    const ls_slice hidden = ls_net_rows(&net, LS_ATOMS, last->hidden.width);
    ls_net_irrep_map(&net, scalars, &last->to_hidden, hidden);
    ls_net_irrep_map(&net, hidden, &last->to_energy, ls_net_output());
    return ls_routines_take(&weights->pool, &net, routines);
}

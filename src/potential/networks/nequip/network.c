#include "potential/networks/nequip/network.h"

#include "potential/networks/nequip/layers.h"
#include "potential/weights/mlp.h"

ls_status ls_nequip_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines) {
    ls_layers *layers;
    LS_CHECK(ls_layers_declare(weights, spec, (ls_layer_form){0}, routines, &layers));

    ls_mlp readout = {0};
    const ls_mlp_end scalars = {.channels = ls_layers_output(layers)->blocks[LS_EVEN_SCALARS].channels};
    LS_CHECK(ls_mlp_declare_group(weights, "per_atom_energy_readout.mlp_module", scalars,
                                  spec->nequip.readout_mlp, (ls_mlp_end){.channels = 1}, &readout));

    ls_net net = ls_net_of_atoms(spec->nequip.l_max);
    const ls_slice energy = ls_net_output();
    ls_net_mlp(&net, &readout, ls_net_layers(&net, layers), &energy);
    return ls_routines_take(&weights->pool, &net, routines);
}

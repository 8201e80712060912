#include "potential/networks/nequip/buffers.h"

#include <math.h>
#include <stdio.h>

#include "potential/networks/nequip/features.h"
#include "potential/networks/nequip/layout.h"

static size_t dimension(const ls_features *features, size_t first_irrep) {
    size_t sum = 0;
    for (size_t irrep = first_irrep; irrep < LS_IRREPS; irrep++)
        sum += features->blocks[irrep].channels * ls_components(ls_degree(irrep));
    return sum;
}

/* Zero for the irreps that the layer's input lacks. */
static ls_status add_self_connection_mask(ls_buffer_list *l, const ls_layer_layout *layer) {
    LS_CHECK(
        ls_buffers_add(l, "conv.sc.output_mask", l->spec->dtype, 1, (size_t[]){dimension(&layer->mixed, 0)}));
    for (size_t place = 0, at = 0; place < LS_IRREPS; place++) {
        const size_t irrep = ls_odd_first[place];
        for (size_t i = 0; i < layer->mixed.blocks[irrep].channels * ls_components(ls_degree(irrep)); i++)
            ls_buffers_set(l, at++, layer->in.blocks[irrep].channels > 0);
    }
    return LS_OK;
}

static bool has_path(const ls_model_spec *spec, const ls_layer_layout *layer, size_t l1, size_t l2,
                     size_t l3) {
    bool found = false;
    for (size_t in = 2 * l1; in < 2 * l1 + 2; in++)
        for (size_t out = 2 * l3; out < 2 * l3 + 2; out++)
            found |= layer->in.blocks[in].channels && layer->out.blocks[out].channels &&
                     ls_layer_has_path(spec, in, l2, out);
    return found;
}

/* e3nn keeps none for a path with a scalar in it. */
static ls_status add_wigner_table(ls_buffer_list *l, const ls_layer_layout *layer, size_t l1, size_t l2,
                                  size_t l3) {
    if (!has_path(l->spec, layer, l1, l2, l3)) return LS_OK;

    char name[128];
    snprintf(name, sizeof name, "conv.tp_scatter.tp._compiled_main_left_right._w3j_%zu_%zu_%zu", l1, l2, l3);
    const size_t shape[] = {ls_components(l1), ls_components(l2), ls_components(l3)};
    LS_CHECK(ls_buffers_add(l, name, l->spec->dtype, 3, shape));
    ls_buffers_set_coupling(l, &ls_couplings[l1][l2][l3], l2, 1 / sqrt((double)shape[2]), 0,
                            (size_t[]){shape[1] * shape[2], shape[2]});
    return LS_OK;
}

static ls_status add_nequip_layer(ls_buffer_list *l, size_t k, const ls_layer_layout *layer) {
    snprintf(l->module, sizeof l->module, "model.func.layer%zu_convnet", k);
    const struct {
        const char *name;
        size_t count;
    } masks[] = {
        {"equivariant_nonlin.mul.weight", 0},
        {"equivariant_nonlin.mul.output_mask", dimension(&layer->out, LS_FIRST_GATED)},
        {"conv.linear_1.bias", 0},
        {"conv.linear_1.output_mask", dimension(&layer->in, 0)},
        {"conv.tp_scatter.tp.weight", 0},
        {"conv.tp_scatter.tp.output_mask", dimension(&layer->message, 0)},
        {"conv.linear_2.bias", 0},
        {"conv.linear_2.output_mask", dimension(&layer->mixed, 0)},
    };

    for (size_t i = 0; i < LS_COUNT(masks); i++)
        LS_CHECK(ls_buffers_add_ones(l, masks[i].name, masks[i].count));

    const size_t l_max = l->spec->nequip.l_max;
    for (size_t i = 0; i < l_max * l_max * l_max; i++)
        LS_CHECK(add_wigner_table(l, layer, 1 + i / l_max / l_max, 1 + i / l_max % l_max, 1 + i % l_max));
    return k ? add_self_connection_mask(l, layer) : LS_OK;
}

ls_status ls_nequip_list_buffers(ls_buffer_list *l, const void *shapes) {
    for (size_t k = 0; k < l->spec->nequip.num_layers; k++)
        LS_CHECK(add_nequip_layer(l, k, (const ls_layer_layout *)shapes + k));
    return LS_OK;
}

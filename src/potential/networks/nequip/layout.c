#include "potential/networks/nequip/layout.h"

static bool is_wanted(const ls_nequip_spec *spec, size_t layer, size_t irrep) {
    if (layer + 1 == spec->num_layers) return irrep == LS_EVEN_SCALARS;
    return ls_degree(irrep) <= spec->l_max && (spec->parity || irrep == ls_harmonic_irrep(ls_degree(irrep)));
}

/* Going forward: a layer puts out the irreps that are wanted and that its input can make. */
static void count_channels(const ls_nequip_spec *spec, ls_layer_layout *layers) {
    layers[0].in.blocks[LS_EVEN_SCALARS].channels = spec->type_embed_num_features;
    for (size_t k = 0; k < spec->num_layers; k++) {
        ls_layer_layout *layer = &layers[k];
        if (k > 0) layer->in = layers[k - 1].out;
        for (size_t out = 0; out < LS_IRREPS; out++)
            for (size_t in = 0; in < LS_IRREPS; in++)
                if (is_wanted(spec, k, out) && layer->in.blocks[in].channels &&
                    ls_irreps_connect(in, spec->l_max, out))
                    layer->out.blocks[out].channels = spec->num_features[ls_degree(out)];
    }
}

static void use_whole(ls_block *block) {
    block->used = ls_whole(block->channels);
}

static void place_blocks(ls_features *features) {
    features->width = 0;
    for (size_t irrep = 0; irrep < LS_IRREPS; irrep++) {
        ls_block *block = &features->blocks[irrep];
        block->offset = features->width;
        block->width = ls_spans_width(&block->used);
        features->width += ls_components(ls_degree(irrep)) * block->width;
    }
}

static void plan_gates(ls_layer_layout *layer) {
    layer->mixed = layer->out;
    ls_block *scalars = &layer->mixed.blocks[LS_EVEN_SCALARS];
    const size_t first_gate = ls_padded(scalars->channels);
    for (size_t irrep = LS_FIRST_GATED; irrep < LS_IRREPS; irrep++) {
        const ls_block *gated = &layer->out.blocks[irrep];
        if (gated->used.count)
            layer->gate_columns[irrep] =
                ls_spans_add(&scalars->used, scalars->channels, gated->channels) - first_gate;
        scalars->channels += gated->channels;
    }
    layer->gate_width = ls_spans_width(&scalars->used) - first_gate;
}

/* In nequip's order, which fixes the radial network's outputs and the message's channels. */
static void plan_paths(const ls_nequip_spec *spec, ls_layer_layout *layer) {
    for (size_t in = 0; in < LS_IRREPS; in++)
        for (size_t l2 = 0; l2 <= spec->l_max; l2++)
            for (size_t out = 0; out < LS_IRREPS; out++) {
                const size_t channels = layer->in.blocks[in].channels;
                if (!channels || !layer->out.blocks[out].channels || !ls_is_path(in, l2, out)) continue;
                ls_block *message = &layer->message.blocks[out];
                if (layer->out.blocks[out].used.count) {
                    use_whole(&layer->in.blocks[in]);
                    ls_path_layout *path = &layer->paths[layer->path_count++];
                    *path = (ls_path_layout){.in = in, .l2 = l2, .out = out};
                    path->message_column = ls_spans_add(&message->used, message->channels, channels);
                    path->radial_column = ls_spans_add(&layer->radial_used, layer->radial_outputs, channels);
                }
                message->channels += channels;
                layer->radial_outputs += channels;
            }
}

void ls_nequip_layout(const ls_nequip_spec *spec, ls_layer_layout *layers) {
    count_channels(spec, layers);
    /* Going back: an irrep is used if a path leads from it to one that is. The self-connection adds none,
     * since it joins the same irreps as the paths through l2 = 0. */
    for (size_t k = spec->num_layers; k-- > 0;) {
        ls_layer_layout *layer = &layers[k];
        if (k + 1 == spec->num_layers)
            use_whole(&layer->out.blocks[LS_EVEN_SCALARS]);
        else
            layer->out = layers[k + 1].in;
        plan_gates(layer);
        plan_paths(spec, layer);
        place_blocks(&layer->in);
        place_blocks(&layer->message);
        place_blocks(&layer->mixed);
        place_blocks(&layer->out);
    }
}

#include "potential/networks/nequip/layout.h"

#include "potential/networks/nequip/features.h"

static void take_input(const ls_irreps *list, ls_layer_layout *layer) {
    for (size_t irrep = 0, absent = list->count; irrep < LS_IRREPS; irrep++) {
        layer->in.blocks[irrep].channels = list->channels[irrep];
        if (!list->channels[irrep]) layer->in_order[absent++] = irrep;
    }
    for (size_t place = 0; place < list->count; place++)
        layer->in_order[place] = list->order[place];
}

static void use_whole(ls_block *block) {
    block->used = ls_whole(block->channels);
}

static void plan_gates(const ls_irreps *out, ls_layer_layout *layer) {
    layer->mixed = layer->out;
    ls_block *scalars = &layer->mixed.blocks[LS_EVEN_SCALARS];
    const size_t first_gate = ls_padded(scalars->channels);

    for (size_t place = 0; place < out->count; place++) {
        const size_t irrep = out->order[place];
        if (irrep < LS_FIRST_GATED) continue;
        const ls_block *gated = &layer->out.blocks[irrep];
        if (gated->used.count)
            layer->gate_columns[irrep] =
                ls_spans_add(&scalars->used, scalars->channels, gated->channels) - first_gate;
        scalars->channels += gated->channels;
    }
    layer->gate_width = ls_spans_width(&scalars->used) - first_gate;
}

/* In nequip's order, which fixes the radial network's outputs and the message's channels. */
static void plan_paths(const ls_model_spec *spec, ls_layer_layout *layer) {
    for (size_t place = 0; place < LS_IRREPS; place++)
        for (size_t l2 = 0; l2 <= spec->nequip.l_max; l2++)
            for (size_t out = 0; out < LS_IRREPS; out++) {
                const size_t in = layer->in_order[place], channels = layer->in.blocks[in].channels;
                if (!channels || !layer->out.blocks[out].channels || !ls_layer_has_path(spec, in, l2, out))
                    continue;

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

void ls_nequip_layout(const ls_model_spec *spec, ls_layer_layout *layers) {
    /* Going back: an irrep is used if a path leads from it to one that is. The self-connection adds none,
     * since it joins the same irreps as the paths through l2 = 0. */
    for (size_t k = spec->nequip.num_layers; k-- > 0;) {
        ls_layer_layout *layer = &layers[k];
        const ls_irreps in = ls_layer_input(spec, k), out = ls_layer_input(spec, k + 1);
        take_input(&in, layer);
        if (k + 1 == spec->nequip.num_layers) {
            layer->out.blocks[LS_EVEN_SCALARS].channels = out.channels[LS_EVEN_SCALARS];
            use_whole(&layer->out.blocks[LS_EVEN_SCALARS]);
        } else {
            layer->out = layers[k + 1].in;
        }

        plan_gates(&out, layer);
        plan_paths(spec, layer);
        ls_features_place(&layer->in);
        ls_features_place(&layer->message);
        ls_features_place(&layer->mixed);
        ls_features_place(&layer->out);
    }
}

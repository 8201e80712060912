#include "potential/networks/mace/layout.h"

static ls_block *block_of(ls_features *features, size_t l) {
    return &features->blocks[ls_harmonic_irrep(l)];
}

/* Returns where the new channels start in each of the block's components. */
static size_t add_channels(ls_block *block, size_t channels) {
    block->channels += channels;
    return ls_spans_add(&block->used, block->channels - channels, channels);
}

void ls_mace_features(size_t channels, size_t l_max, ls_features *features) {
    for (size_t l = 0; l <= l_max; l++)
        add_channels(block_of(features, l), channels);
    ls_features_place(features);
}

/* By the node's degree. Until the message is placed, its offsets count from the start of each irrep. */
static void list_paths(size_t l_max, size_t node_l_max, size_t channels, ls_mace_layout *layout) {
    for (size_t l1 = 0; l1 <= node_l_max; l1++)
        for (size_t l2 = 0; l2 <= l_max; l2++)
            for (size_t l3 = 0; l3 <= l_max; l3++) {
                if (!ls_is_path(ls_harmonic_irrep(l1), l2, ls_harmonic_irrep(l3))) continue;
                const ls_block *node = block_of(&layout->node, l1);
                const size_t column = add_channels(block_of(&layout->message, l3), channels);
                layout->paths[layout->path_count++] =
                    (ls_path_shape){l1, l2, l3, node->width, node->offset, .message_offset = column};
            }
}

/* MACE has the radial weights in the order of the message's channels. */
static void place_paths(size_t l_max, size_t channels, ls_mace_layout *layout) {
    size_t next[LS_DEGREES];
    for (size_t l3 = 0; l3 <= l_max; l3++) {
        next[l3] = layout->radial_outputs;
        layout->radial_outputs += block_of(&layout->message, l3)->channels;
    }

    ls_features_place(&layout->message);
    for (ls_path_shape *path = layout->paths; path < layout->paths + layout->path_count; path++) {
        const ls_block *message = block_of(&layout->message, path->l3);
        path->message_offset += message->offset;
        path->message_component_stride = message->width;
        path->radial_offset = ls_spans_add(&layout->radial_used, next[path->l3], channels);
        next[path->l3] += channels;
    }
}

void ls_mace_lay_out(const ls_mace_spec *spec, size_t layer, ls_mace_layout *layout) {
    const size_t in_l_max = layer == 0 ? 0 : spec->feature_l_max;
    const size_t edge_features = layer == 0 ? spec->first_edge_features : spec->edge_features;
    layout->block = ls_mace_block_of(spec, layer);
    layout->out_l_max = layer + 1 == spec->num_layers ? 0 : spec->feature_l_max;

    ls_mace_features(spec->num_features, in_l_max, &layout->in);
    ls_mace_features(edge_features, in_l_max, &layout->node);
    ls_mace_features(spec->num_features, spec->l_max, &layout->basis);
    ls_mace_features(spec->num_features, layout->out_l_max, &layout->out);
    for (size_t l = 1; l <= spec->l_max; l++)
        add_channels(block_of(&layout->gated, 0), spec->num_features);
    ls_mace_features(spec->num_features, spec->l_max, &layout->gated);

    list_paths(spec->l_max, in_l_max, edge_features, layout);
    place_paths(spec->l_max, edge_features, layout);
    if (!ls_mace_has_density(layout->block)) return;

    layout->density_width = LS_LANES;
    layout->paths[layout->path_count++] = (ls_path_shape){
        .width = LS_LANES,
        .node_offset = layout->node.width,
        .message_offset = layout->message.width,
        .message_component_stride = LS_LANES,
        .radial_offset = ls_spans_width(&layout->radial_used),
    };
}

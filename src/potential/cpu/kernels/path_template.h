/* The four passes of the path (L1, L2, L3) over one atom's edges, to be included after that path's
 * contractions: once for each unrolled path, and once for all the others. */
#include "potential/formulas/path.h"

#define EACH_EDGE for (const ls_edge_offsets *edge = offsets; edge < offsets + edge_count; edge++)

/* message[atom] = the sum over its received edges of R A node[sender]. formulas/path.h has each pass's
 * terms. */
static void PATH(value)(const ls_convolution *layer, const ls_path *path, size_t atom,
                        const ls_edge_offsets *offsets, size_t edge_count) {
    for (size_t c = 0; c < path->shape.width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec sum[LS_MAX_COMPONENTS];
        clear(OUT, sum);
        EACH_EDGE PATH(add_value)(path, &at, edge, sum);
        store(OUT, sum, OWN_MESSAGE(LS_VALUE), at.message_step);
    }
}

static void PATH(tangent)(const ls_convolution *layer, const ls_path *path, size_t atom,
                          const ls_edge_offsets *offsets, size_t edge_count) {
    for (size_t c = 0; c < path->shape.width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec sum[LS_MAX_COMPONENTS];
        clear(OUT, sum);
        EACH_EDGE PATH(add_tangent)(path, &at, edge, sum);
        store(OUT, sum, OWN_MESSAGE(LS_TANGENT), at.message_step);
    }
}

/* node[atom]'s ADJOINT += the sum over its sent edges of R A^T message[receiver]'s ADJOINT. */
static void PATH(adjoint)(const ls_convolution *layer, const ls_path *path, size_t atom,
                          const ls_edge_offsets *offsets, size_t edge_count) {
    for (size_t c = 0; c < path->shape.width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec h[LS_MAX_COMPONENTS], sum[LS_MAX_COMPONENTS];
        load(IN, h, OWN_NODE(LS_VALUE), at.node_step);
        load(IN, sum, OWN_NODE(LS_ADJOINT), at.node_step);
        EACH_EDGE PATH(add_adjoint)(path, &at, edge, h, sum);
        store(IN, sum, OWN_NODE(LS_ADJOINT), at.node_step);
    }
}

static void PATH(second)(const ls_convolution *layer, const ls_path *path, size_t atom,
                         const ls_edge_offsets *offsets, size_t edge_count) {
    for (size_t c = 0; c < path->shape.width; c += LS_WIDTH) {
        const channels at = channels_at(layer, path, c);
        ls_vec h[LS_MAX_COMPONENTS], h_tangent[LS_MAX_COMPONENTS], sum[LS_MAX_COMPONENTS];
        load(IN, h, OWN_NODE(LS_VALUE), at.node_step);
        load(IN, h_tangent, OWN_NODE(LS_TANGENT), at.node_step);
        load(IN, sum, OWN_NODE(LS_SECOND), at.node_step);

        EACH_EDGE PATH(add_second)(path, &at, edge, h, h_tangent, sum);
        store(IN, sum, OWN_NODE(LS_SECOND), at.node_step);
    }
}

#undef EACH_EDGE

/* Takes atoms through the path kernels, one at a time. */
#include <string.h>

#include "potential/nequip/work.h"

typedef struct {
    const ls_nequip_work *work;
    const ls_nequip_layer *layer;
    const ls_nequip_layer_work *arrays;
    ls_pass pass;
    size_t worker;
    const ls_gradients *gradients;
    ls_atom_work atom;
    ls_convolution convolution;
} convolving;

static size_t lanes_of_edge(const ls_nequip_work *work) {
    return ls_harmonic_count(work->geometry->l_max) * LS_LANES;
}

/* The radial array of a pass is the frame's, if it has one, and else the atom's own. */
static void *frame_radial(const ls_nequip_layer_work *arrays, ls_pass pass) {
    return (ls_is_forward(pass) ? &arrays->radial : &arrays->halves)->data[pass];
}

/* A radial row is a pair's or a half's in the frame's arrays, and else has the edge's place at its atom. */
static inline void find_hops(const convolving *at, const ls_link *links, size_t count, bool by_pair,
                             bool by_half) {
    const ls_nequip_layer_work *arrays = at->arrays;
    const size_t other = (ls_is_forward(at->pass) ? arrays->node : arrays->message).row_stride;
    const size_t slots = at->work->slots.row_stride, radial = arrays->radial.row_stride;
    const size_t result = at->pass == LS_SECOND ? radial : lanes_of_edge(at->work);
    ls_hop *restrict hops = at->atom.hops;
    for (size_t n = 0; n < count; n++) {
        const size_t half = (uint32_t)links[n].half;
        hops[n] = (ls_hop){(uint32_t)links[n].other * other, (uint32_t)links[n].edge * slots,
                           (by_pair ? half / 2 : n) * radial, (by_half ? half : n) * result};
    }
}

static ls_rows list_pairs(const convolving *at, const ls_link *links, size_t count) {
    for (size_t n = 0; n < count; n++)
        at->atom.pairs[n] = links[n].half >> 1;
    return (ls_rows){.count = count, .list = at->atom.pairs};
}

/* Their adjoints lie far apart, and can be fetched while the paths run. */
static void list_edges(const convolving *at, const ls_link *links, size_t count) {
    const ls_geometry *geometry = at->work->geometry;
    const size_t width = ls_harmonic_count(geometry->l_max);
    for (size_t n = 0; n < count; n++) {
        const double *adjoints = geometry->edge_adjoints + (size_t)links[n].edge * width;
        at->atom.edges[n] = links[n].edge;
        __builtin_prefetch(adjoints, 1, 2);
        __builtin_prefetch(adjoints + width - 1, 1, 2);
    }
}

static void convolve_atom(const convolving *at, size_t atom) {
    const ls_nequip_work *work = at->work;
    const ls_graph *graph = work->geometry->graph;
    const ls_adjacency *edges = ls_is_forward(at->pass) ? &graph->by_receiver : &graph->by_sender;
    const ls_link *links = edges->links + edges->starts[atom];
    const size_t count = (size_t)(edges->starts[atom + 1] - edges->starts[atom]);
    const bool by_half = at->pass == LS_SECOND && frame_radial(at->arrays, LS_SECOND);
    if (by_half) {
        find_hops(at, links, count, true, true);
    } else if (frame_radial(at->arrays, LS_VALUE)) {
        find_hops(at, links, count, true, false);
    } else {
        find_hops(at, links, count, false, false);
        ls_quantity wanted = at->atom.radial;
        if (at->pass == LS_VALUE) wanted.data[LS_TANGENT] = NULL;
        ls_radial_evaluate(at->layer->radial, &work->pairs, list_pairs(at, links, count), at->worker, wanted);
    }
    if (at->pass == LS_ADJOINT) list_edges(at, links, count);
    for (const ls_path *path = at->layer->paths, *end = path + at->layer->layout->path_count; path < end;
         path++)
        path->kernels[at->pass](&at->convolution, path, atom, at->atom.hops, count);
    if (at->pass == LS_ADJOINT)
        work->network->kernels->pointwise->drain_lanes(at->atom.lanes, count,
                                                       ls_harmonic_count(work->geometry->l_max),
                                                       at->atom.edges, work->geometry->edge_adjoints);
    if (at->pass == LS_SECOND && !by_half)
        ls_radial_add_gradient(at->layer->radial, &work->pairs, list_pairs(at, links, count), at->worker,
                               &at->atom.radial, at->gradients);
}

void ls_nequip_convolve(const ls_nequip_work *work, size_t layer, ls_pass pass, ls_rows atoms, size_t worker,
                        const ls_gradients *gradients) {
    const ls_kernels *kernels = work->network->kernels;
    const ls_nequip_layer_work *arrays = &work->layers[layer];
    ls_scratch room = ls_room_of(work->rooms, worker);
    convolving at = {work,
                     &work->network->layers[layer],
                     arrays,
                     pass,
                     worker,
                     gradients,
                     .atom = ls_atom_work_lay_out(work, &room)};
    at.convolution = (ls_convolution){.node_stride = arrays->node.row_stride,
                                      .message_stride = arrays->message.row_stride,
                                      .lanes = at.atom.lanes};
    for (ls_pass each = 0; each < LS_PASSES; each++) {
        at.convolution.node[each] = arrays->node.data[each];
        at.convolution.message[each] = arrays->message.data[each];
        at.convolution.slots[each] = work->slots.data[each];
        at.convolution.radial[each] =
            frame_radial(arrays, each) ? frame_radial(arrays, each) : at.atom.radial.data[each];
    }
    if (pass == LS_ADJOINT)
        memset(at.atom.lanes, 0,
               work->geometry->graph->most_links * lanes_of_edge(work) * kernels->element_size);
    if (!ls_is_forward(pass)) ls_clear((ls_sweep){kernels, pass, .rows = atoms}, &arrays->node);
    for (size_t atom = atoms.first; atom < atoms.first + atoms.count; atom++)
        convolve_atom(&at, atom);
}

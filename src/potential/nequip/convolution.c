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

static void find_hops(const convolving *at, const ls_link *links, size_t count) {
    const ls_nequip_layer_work *arrays = at->arrays;
    const size_t other = (ls_is_forward(at->pass) ? arrays->node : arrays->message).row_stride;
    const size_t slots = at->work->slots.row_stride, radial = arrays->radial.row_stride;
    const size_t result = at->pass == LS_SECOND ? radial : lanes_of_edge(at->work);
    const bool by_pair = frame_radial(arrays, LS_VALUE),
               by_half = at->pass == LS_SECOND && frame_radial(arrays, LS_SECOND);
    ls_hop *restrict hops = at->atom.hops;
    int32_t *restrict pairs = at->atom.pairs, *restrict edges = at->atom.edges;
    for (size_t n = 0; n < count; n++) {
        const size_t half = (uint32_t)links[n].half;
        pairs[n] = (int32_t)(half / 2);
        edges[n] = links[n].edge;
        hops[n] = (ls_hop){(uint32_t)links[n].other * other, (uint32_t)links[n].edge * slots,
                           (by_pair ? half / 2 : n) * radial, (by_half ? half : n) * result};
    }
}

static void convolve_atom(const convolving *at, size_t atom) {
    const ls_nequip_work *work = at->work;
    const ls_graph *graph = work->geometry->graph;
    const ls_adjacency *edges = ls_is_forward(at->pass) ? &graph->by_receiver : &graph->by_sender;
    const size_t count = (size_t)(edges->starts[atom + 1] - edges->starts[atom]);
    const ls_rows pairs = {.count = count, .list = at->atom.pairs};
    find_hops(at, edges->links + edges->starts[atom], count);
    if (!frame_radial(at->arrays, LS_VALUE)) {
        ls_quantity wanted = at->atom.radial;
        if (at->pass == LS_VALUE) wanted.data[LS_TANGENT] = NULL;
        ls_radial_evaluate(at->layer->radial, &work->pairs, pairs, at->worker, wanted);
    }
    for (const ls_path *path = at->layer->paths; path < at->layer->paths + at->layer->layout->path_count;
         path++)
        path->kernels[at->pass](&at->convolution, path, atom, at->atom.hops, count);
    if (at->pass == LS_ADJOINT)
        work->network->kernels->pointwise->drain_lanes(at->atom.lanes, count,
                                                       ls_harmonic_count(work->geometry->l_max),
                                                       at->atom.edges, work->geometry->edge_adjoints);
    if (at->pass == LS_SECOND && !frame_radial(at->arrays, LS_SECOND))
        ls_radial_add_gradient(at->layer->radial, &work->pairs, pairs, at->worker, &at->atom.radial,
                               at->gradients);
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

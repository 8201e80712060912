/* Takes atoms through the path kernels, one at a time. */
#include <string.h>

#include "potential/nequip/work.h"

typedef struct {
    const ls_nequip_work *work;
    const ls_nequip_layer *layer;
    const ls_nequip_layer_work *arrays;
    ls_pass pass;
    ls_atom_work atom;
    ls_convolution convolution;
} convolving;

static size_t lanes_of_edge(const ls_nequip_work *work) {
    return ls_harmonic_count(work->geometry->l_max) * LS_LANES;
}

static void find_hops(const convolving *at, const ls_link *links, size_t count) {
    const ls_nequip_layer_work *arrays = at->arrays;
    const size_t other = (ls_is_forward(at->pass) ? arrays->node : arrays->message).row_stride;
    const size_t slots = at->work->slots.row_stride, radial = arrays->radial.row_stride,
                 lanes = lanes_of_edge(at->work);
    ls_hop *restrict hops = at->atom.hops;
    const bool second = at->pass == LS_SECOND;
    for (size_t n = 0; n < count; n++) {
        const size_t half = (uint32_t)links[n].half;
        hops[n] = (ls_hop){(uint32_t)links[n].other * other, (uint32_t)links[n].edge * slots,
                           half / 2 * radial, second ? half * radial : n * lanes};
    }
}

/* For a frame that does not keep R and R'. */
static void interpolate_own(const convolving *at, const ls_link *links, size_t count, size_t worker) {
    for (size_t n = 0; n < count; n++) {
        at->atom.places[n] = links[n].half / 2;
        at->atom.hops[n].radial = n * at->arrays->radial.row_stride;
    }
    const ls_quantity own = {.data = {[LS_VALUE] = at->atom.radial[0],
                                      [LS_TANGENT] = at->pass == LS_VALUE ? NULL : at->atom.radial[1]}};
    ls_radial_evaluate(at->layer->radial, &at->work->pairs,
                       (ls_rows){.count = count, .list = at->atom.places}, worker, own);
}

static void convolve_atom(const convolving *at, size_t atom, size_t worker) {
    const ls_nequip_work *work = at->work;
    const ls_graph *graph = work->geometry->graph;
    const ls_adjacency *edges = ls_is_forward(at->pass) ? &graph->by_receiver : &graph->by_sender;
    const ls_link *links = edges->links + edges->starts[atom];
    const size_t count = (size_t)(edges->starts[atom + 1] - edges->starts[atom]);
    find_hops(at, links, count);
    if (!at->arrays->radial.data[LS_VALUE]) interpolate_own(at, links, count, worker);
    for (const ls_path *path = at->layer->paths; path < at->layer->paths + at->layer->layout->path_count;
         path++)
        path->kernels[at->pass](&at->convolution, path, atom, at->atom.hops, count);

    if (at->pass != LS_ADJOINT) return;
    for (size_t n = 0; n < count; n++)
        at->atom.places[n] = links[n].edge;
    work->network->kernels->pointwise->drain_lanes(at->atom.lanes, count,
                                                   ls_harmonic_count(work->geometry->l_max), at->atom.places,
                                                   work->geometry->edge_adjoints);
}

void ls_nequip_convolve(const ls_nequip_work *work, size_t layer, ls_pass pass, ls_rows atoms,
                        size_t worker) {
    const ls_kernels *kernels = work->network->kernels;
    const ls_nequip_layer_work *arrays = &work->layers[layer];
    ls_scratch room = ls_room_of(work->rooms, worker);
    convolving at = {work, &work->network->layers[layer], arrays, pass,
                     .atom = ls_atom_work_lay_out(work, &room)};
    const bool kept = arrays->radial.data[LS_VALUE];
    at.convolution = (ls_convolution){
        .node_stride = arrays->node.row_stride,
        .message_stride = arrays->message.row_stride,
        .radial = {[LS_VALUE] = kept ? arrays->radial.data[LS_VALUE] : at.atom.radial[0],
                   [LS_TANGENT] = kept ? arrays->radial.data[LS_TANGENT] : at.atom.radial[1],
                   [LS_ADJOINT] = arrays->halves.data[LS_ADJOINT],
                   [LS_SECOND] = arrays->halves.data[LS_SECOND]},
        .lanes = at.atom.lanes,
    };
    for (size_t each = 0; each < LS_PASSES; each++) {
        at.convolution.node[each] = arrays->node.data[each];
        at.convolution.message[each] = arrays->message.data[each];
        at.convolution.slots[each] = work->slots.data[each];
    }
    if (pass == LS_ADJOINT)
        memset(at.atom.lanes, 0,
               work->geometry->graph->most_links * lanes_of_edge(work) * kernels->element_size);
    if (!ls_is_forward(pass)) ls_clear((ls_sweep){kernels, pass, .rows = atoms}, &arrays->node);
    for (size_t atom = atoms.first; atom < atoms.first + atoms.count; atom++)
        convolve_atom(&at, atom, worker);
}

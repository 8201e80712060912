#include "potential/cpu/convolution.h"

#include <string.h>

typedef struct {
    const ls_convolver *convolver;
    const ls_convolver_layer *layer;
    const ls_call_context *context;
    ls_pass pass;
    size_t path_count, seat;
    bool by_side; /* the radial derivatives go to the convolver's arrays */
    bool finds_powers;
    ls_atom_work atom;
    ls_convolution convolution;
} convolving;

static size_t lanes_of_edge(const ls_convolver *convolver) {
    return ls_harmonic_count(convolver->geometry->l_max) * LS_LANES;
}

/* Finds where each of an atom's edges has its rows. Radial rows are numbered by pair or by side if the
 * frame keeps them, and otherwise by the edge's place at its atom. A lean frame's slots go by that place
 * too. */
static inline void find_offsets(const convolving *at, const ls_link *links, size_t count, bool by_pair,
                                bool by_side) {
    const size_t other =
        ls_is_forward(at->pass) ? at->convolution.node_stride : at->convolution.message_stride;
    const size_t slots = ls_padded(at->convolver->coupling_matrix.outputs),
                 radial = at->layer->radial->table.width;
    const size_t result = at->pass == LS_SECOND ? radial : lanes_of_edge(at->convolver);
    const size_t pairs = at->context->graph->pair_count;
    const bool is_lean = at->convolver->geometry->is_lean;
    ls_edge_offsets *restrict offsets = at->atom.offsets;

    for (size_t n = 0; n < count; n++) {
        const size_t pair_side = (uint32_t)links[n].pair_side;
        offsets[n] = (ls_edge_offsets){(uint32_t)links[n].other * other,
                                       (is_lean ? n : (uint32_t)links[n].edge) * slots,
                                       (by_pair ? pair_side / 2 : n) * radial,
                                       (by_side ? pair_side % 2 * pairs + pair_side / 2 : n) * result};
    }
}

static ls_rows list_pairs(const convolving *at, const ls_link *links, size_t count) {
    for (size_t n = 0; n < count; n++)
        at->atom.pairs[n] = links[n].pair_side >> 1;
    return (ls_rows){.count = count, .list = at->atom.pairs};
}

/* Lists the edges' numbers. Their adjoints lie far apart, so they are prefetched while the paths run. */
static void list_edges(const convolving *at, const ls_link *links, size_t count) {
    const ls_geometry *geometry = at->convolver->geometry;
    const size_t width = ls_harmonic_count(geometry->l_max);
    for (size_t n = 0; n < count; n++) {
        const double *adjoints = geometry->edge_adjoints + (size_t)links[n].edge * width;
        at->atom.edges[n] = links[n].edge;
        __builtin_prefetch(adjoints, 1, 2);
        __builtin_prefetch(adjoints + width - 1, 1, 2);
    }
}

/* Adds  dE/dm . R A h'  to the power of each edge that an atom sends. That is the ADJOINT's dE/dx, with h'
 * for h and R for R'. The other results of those kernels are zeroed again. */
static void add_powers(const convolving *at, size_t atom, size_t count) {
    const ls_kernels *kernels = &at->context->cpu->kernels;
    ls_convolution moving = at->convolution;
    moving.node[LS_VALUE] = moving.node[LS_TANGENT];
    moving.radial[LS_TANGENT] = moving.radial[LS_VALUE];
    for (const ls_path *path = at->layer->paths, *end = path + at->path_count; path < end; path++)
        path->kernels[LS_ADJOINT](&moving, path, atom, at->atom.offsets, count);

    const size_t lane_bytes = lanes_of_edge(at->convolver) * kernels->element_size;
    for (size_t n = 0; n < count; n++)
        kernels->pointwise->drain_lanes((char *)at->atom.lanes + n * lane_bytes, 1, 1, &at->atom.edges[n],
                                        at->convolver->geometry->edge_powers);

    const size_t node_bytes = moving.node_stride * kernels->element_size;
    memset(at->atom.lanes, 0, count * lane_bytes);
    memset((char *)moving.node[LS_ADJOINT] + atom * node_bytes, 0, node_bytes);
}

static void form_slots(const ls_convolver *convolver, ls_rows edges, void *harmonics, void *slots) {
    const ls_matrix matrix = convolver->coupling_matrix;
    convolver->model->cpu.kernels.dense->product(
        edges, (ls_view){slots, .row_stride = ls_padded(matrix.outputs)},
        (ls_view){harmonics, .row_stride = matrix.inputs}, convolver->coupling, matrix, false);
}

/* In a lean frame an atom forms its edges' slots itself. The pairs lie far apart, so those of the next
 * atom are prefetched while this one's paths run. */
static void form_own_slots(const convolving *at, const ls_adjacency *edges, const int32_t *starts) {
    const ls_convolver *convolver = at->convolver;
    const ls_graph *graph = at->context->graph;
    const size_t count = (size_t)(starts[1] - starts[0]);
    ls_geometry_of_links(convolver->geometry, edges->links + starts[0], count, at->atom.harmonics,
                         at->atom.lengths);

    const bool is_last = starts + 1 == edges->starts + graph->system.atom_count;
    for (int32_t next = starts[1]; !is_last && next < starts[2]; next++) {
        const ls_graph_pair *pair = &graph->pairs[edges->links[next].pair_side >> 1];
        __builtin_prefetch(pair->vector, 0, 2);
        __builtin_prefetch(&pair->inverse_cutoff, 0, 2);
    }

    form_slots(convolver, (ls_rows){.count = count, .components = 1}, at->atom.harmonics, at->atom.slots);
}

static void find_own_radial(const convolving *at, const ls_link *links, size_t count) {
    const ls_cpu_radial *radial = at->layer->radial;
    void *values = at->atom.radial[LS_VALUE],
         *slopes = at->pass == LS_VALUE ? NULL : at->atom.radial[LS_TANGENT];
    if (at->convolver->geometry->is_lean && ls_table_intervals(&radial->table))
        ls_radial_interpolate(radial, at->atom.lengths, count, at->atom.stencils, values, slopes);
    else
        ls_radial_evaluate(&at->convolver->pairs, radial, list_pairs(at, links, count), at->seat, values,
                           slopes);
}

static void convolve_atom(const convolving *at, size_t atom) {
    const ls_convolver *convolver = at->convolver;
    const ls_graph *graph = at->context->graph;
    const ls_adjacency *edges = ls_is_forward(at->pass) ? &graph->by_receiver : &graph->by_sender;
    const int32_t *starts = edges->starts + at->context->first_atom + atom;
    const ls_link *links = edges->links + starts[0];
    const size_t count = (size_t)(starts[1] - starts[0]);

    if (convolver->geometry->is_lean) form_own_slots(at, edges, starts);
    if (at->by_side) {
        find_offsets(at, links, count, true, true);
    } else if (at->layer->values) {
        find_offsets(at, links, count, true, false);
    } else {
        find_offsets(at, links, count, false, false);
        find_own_radial(at, links, count);
    }

    if (at->pass == LS_ADJOINT) list_edges(at, links, count);
    if (at->finds_powers) add_powers(at, atom, count);

    for (const ls_path *path = at->layer->paths, *end = path + at->path_count; path < end; path++)
        path->kernels[at->pass](&at->convolution, path, atom, at->atom.offsets, count);

    if (at->pass == LS_ADJOINT)
        at->context->cpu->kernels.pointwise->drain_lanes(at->atom.lanes, count,
                                                         ls_harmonic_count(convolver->geometry->l_max),
                                                         at->atom.edges, convolver->geometry->edge_adjoints);
    if (at->pass == LS_SECOND && !at->by_side)
        ls_radial_add_gradient(&convolver->pairs, at->layer->radial, list_pairs(at, links, count), at->seat,
                               at->atom.radial[LS_SECOND], at->atom.radial[LS_ADJOINT], at->context->terms);
}

/* An atom's own rows count from the block's first, and the other atoms' from the frame's. */
static ls_convolution arrays_of(const convolving *at, const ls_call *call) {
    const ls_call_context *context = at->context;
    const bool forward = ls_is_forward(call->pass);
    ls_convolution arrays = {.node_stride = call->in[LS_NODE].row_stride,
                             .message_stride =
                                 (forward ? call->out[0] : call->in[LS_MESSAGE_ADJOINT]).row_stride,
                             .lanes = at->atom.lanes};
    void **const inputs[] = {&arrays.node[LS_VALUE], &arrays.node[LS_TANGENT], &arrays.message[LS_ADJOINT],
                             &arrays.message[LS_SECOND]};
    for (size_t k = 0; k < LS_COUNT(inputs); k++)
        if (call->in[k].storage != LS_NOWHERE)
            *inputs[k] = (forward || k >= LS_MESSAGE_ADJOINT ? ls_whole_array
                                                             : ls_block_array)(context, call->in[k].index);
    (forward ? arrays.message : arrays.node)[call->pass] = ls_block_array(context, call->out[0].index);

    memcpy(arrays.slots, at->convolver->slots, sizeof arrays.slots);
    if (at->convolver->geometry->is_lean) arrays.slots[LS_VALUE] = at->atom.slots;
    memcpy(arrays.radial, at->atom.radial, sizeof arrays.radial);
    if (at->layer->values) {
        arrays.radial[LS_VALUE] = at->layer->values;
        arrays.radial[LS_TANGENT] = at->layer->slopes;
    }
    if (at->by_side) {
        arrays.radial[LS_SECOND] = at->convolver->by_value;
        arrays.radial[LS_ADJOINT] = at->convolver->by_slope;
    }
    return arrays;
}

void ls_convolve(const ls_convolver *convolver, const ls_call_context *context, const ls_call *call,
                 size_t seat) {
    const ls_convolver_layer *layer = &convolver->layers[call->convolution->radial];
    const size_t size = context->cpu->kernels.element_size, atoms = context->rows[LS_ATOMS];
    ls_scratch scratch = ls_scratch_of(convolver->by_seat, seat);
    convolving at = {convolver,
                     layer,
                     context,
                     call->pass,
                     call->convolution->path_count,
                     seat,
                     .by_side = call->pass == LS_SECOND && !ls_table_intervals(&layer->radial->table),
                     .finds_powers = ls_call_finds_powers(call),
                     .atom = ls_atom_work_lay_out(convolver, &scratch)};
    at.convolution = arrays_of(&at, call);

    if (ls_is_forward(call->pass) && call->convolution == convolver->first && !convolver->geometry->is_lean)
        form_slots(convolver, (ls_rows){context->first_edge, context->rows[LS_EDGES], .components = 1},
                   convolver->geometry->harmonics[call->pass], convolver->slots[call->pass]);
    if (!ls_is_forward(call->pass))
        memset(at.convolution.node[call->pass], 0, atoms * at.convolution.node_stride * size);
    if (call->pass == LS_ADJOINT)
        memset(at.atom.lanes, 0, context->graph->most_links * lanes_of_edge(convolver) * size);

    for (size_t atom = 0; atom < atoms; atom++)
        convolve_atom(&at, atom);
}

#include "potential/cpu/strands.h"

#include <string.h>

typedef struct {
    size_t node_offset, node_step, components; /* where its channels lie in the node */
    size_t path_count, cost;
    ls_path *paths;  /* as they are in the copies */
    size_t *columns; /* where each starts in the table */
} strand;

typedef struct ls_layer_strands {
    strand *at;
    size_t count, most_paths;
    bool *is_reached; /* by panel of the node: whether a path starts there */
} layer_strands;

/* Making them */

/* Of the paths from `first` to `end`, which start at one irrep. */
static ls_status add_strand(layer_strands *layer, ls_pool *pool, const ls_path *first, const ls_path *end,
                            size_t channel) {
    strand *made = &layer->at[layer->count++];
    *made = (strand){first->shape.node_offset + channel, first->shape.width, ls_components(first->shape.l1),
                     .path_count = (size_t)(end - first)};
    LS_CHECK(LS_POOL_ALLOC(pool, made->paths, made->path_count));
    LS_CHECK(LS_POOL_ALLOC(pool, made->columns, made->path_count));
    layer->most_paths = ls_max_size(layer->most_paths, made->path_count);

    for (size_t p = 0; p < made->path_count; p++) {
        ls_path_shape *shape = &made->paths[p].shape;
        made->paths[p] = first[p];
        made->columns[p] = shape->radial_offset + channel;
        made->cost += LS_SPLINE_SUPPORT + ls_couplings[shape->l1][shape->l2][shape->l3].entry_count;
        shape->width = LS_LANES;
        shape->node_offset = 0;
        shape->message_offset += channel;
        shape->radial_offset = p * LS_LANES;
    }

    for (size_t m = 0; m < made->components; m++)
        layer->is_reached[(made->node_offset + m * made->node_step) / LS_LANES] = true;
    return LS_OK;
}

static int costliest_first(const void *left, const void *right) {
    const strand *a = left, *b = right;
    if (a->cost != b->cost) return a->cost > b->cost ? -1 : 1;
    return (a->node_offset > b->node_offset) - (a->node_offset < b->node_offset);
}

static ls_status start_layer(const ls_strands *self, ls_pool *pool, const ls_call *call) {
    layer_strands *layer = &self->layers[call->convolution->radial];
    const size_t panels = call->in[LS_NODE].row_stride / LS_LANES;
    LS_CHECK(LS_POOL_ALLOC(pool, layer->at, panels));
    LS_CHECK(LS_POOL_ALLOC(pool, layer->is_reached, panels));

    const ls_path *first = self->convolver->layers[call->convolution->radial].paths;
    for (const ls_path *last = first + call->convolution->path_count, *end = first; first < last;
         first = end) {
        while (end < last && end->shape.node_offset == first->shape.node_offset)
            end++;
        for (size_t channel = 0; channel < first->shape.width; channel += LS_LANES)
            LS_CHECK(add_strand(layer, pool, first, end, channel));
    }
    qsort(layer->at, layer->count, sizeof *layer->at, costliest_first);
    return LS_OK;
}

ls_status ls_strands_start(ls_strands *self, ls_pool *pool, const ls_convolver *convolver) {
    const ls_routines *routines = convolver->model->routines;
    *self = (ls_strands){.convolver = convolver};
    LS_CHECK(LS_POOL_ALLOC(pool, self->layers, routines->radial_count));

    const ls_calls *calls = &routines->training.calls;
    for (const ls_call *call = calls->at; call < calls->at + calls->count; call++)
        if (call->kind == LS_CALL_CONVOLVE && call->pass == LS_SECOND)
            LS_CHECK(start_layer(self, pool, call));
    return LS_OK;
}

size_t ls_strand_count(const ls_strands *self, const ls_convolution_shape *shape) {
    return self->layers[shape->radial].count;
}

/* A seat's copies */

typedef struct {
    char *table, *gradient, *ends; /* [rows, paths, LS_LANES] */
    char *node[LS_PASSES];         /* of one atom: [components, LS_LANES] */
} copies;

static copies take_copies(const ls_strands *self, ls_scratch *scratch, size_t intervals, size_t paths) {
    const size_t panel_bytes = LS_LANES * self->convolver->model->cpu.kernels.element_size;
    copies own;
    own.table = ls_scratch_take(scratch, ls_spline_rows(intervals) * paths, panel_bytes);
    own.gradient = ls_scratch_take(scratch, ls_spline_coefficients(intervals) * paths, panel_bytes);
    own.ends = ls_scratch_take(scratch, intervals * paths, panel_bytes);
    for (ls_pass pass = 0; pass < LS_PASSES; pass++)
        own.node[pass] = ls_scratch_take(scratch, LS_MAX_COMPONENTS, panel_bytes);
    return own;
}

void ls_strands_lay_out(ls_strands *self, ls_scratch *scratch) {
    const ls_cpu_model *model = self->convolver->model;
    size_t bytes = 0;
    for (size_t k = 0; k < model->routines->radial_count; k++) {
        ls_scratch one = {0};
        take_copies(self, &one, ls_table_intervals(&model->radials[k].table), self->layers[k].most_paths);
        bytes = ls_max_size(bytes, one.used);
    }
    self->by_seat = ls_scratch_take_for_seats(scratch, bytes);
}

/* Running one */

typedef struct {
    const ls_convolver *convolver;
    const ls_call_context *chunk;
    const strand *strand;
    const ls_table *table;
    size_t size, width; /* an element's bytes, and the elements in a row of the copies */

    copies own;
    ls_atom_work atom;
    ls_convolution arrays;
    char *node[LS_PASSES]; /* the chunk's rows */
    size_t node_stride;
    const ls_convolver_layer *kept; /* NULL unless the frame has R and R' of all its pairs */
} running;

/* The steps count elements. */
static void copy_panels(const running *at, char *to, size_t to_step, const char *from, size_t from_step,
                        size_t count) {
    for (size_t row = 0; row < count; row++)
        for (size_t done = 0; done < LS_LANES * at->size; done += LS_LANES * sizeof(float))
            memcpy(to + row * to_step * at->size + done, from + row * from_step * at->size + done,
                   LS_LANES * sizeof(float));
}

static void find_offsets(const running *at, const ls_link *links, size_t count) {
    const size_t slots = ls_padded(at->convolver->coupling_matrix.outputs);
    for (size_t n = 0; n < count; n++) {
        at->atom.pairs[n] = links[n].pair_side >> 1;
        const size_t radial = at->kept ? (size_t)at->atom.pairs[n] * at->table->width : n * at->width;
        at->atom.offsets[n] = (ls_edge_offsets){(size_t)links[n].other * at->arrays.message_stride,
                                                (size_t)links[n].edge * slots, radial, n * at->width};
    }
}

/* A path has one offset into all four radial arrays. So the frame's R and R' are shifted until that offset
 * finds the strand's columns in them. */
static void run_paths(const running *at, size_t count) {
    const strand *own = at->strand;
    ls_convolution arrays = at->arrays;
    for (size_t p = 0; p < own->path_count; p++) {
        if (at->kept) {
            const ptrdiff_t moved =
                ((ptrdiff_t)own->columns[p] - (ptrdiff_t)(p * LS_LANES)) * (ptrdiff_t)at->size;
            arrays.radial[LS_VALUE] = (char *)at->kept->values + moved;
            arrays.radial[LS_TANGENT] = (char *)at->kept->slopes + moved;
        }
        own->paths[p].kernels[LS_SECOND](&arrays, &own->paths[p], 0, at->atom.offsets, count);
    }
}

static void run_atom(const running *at, size_t atom) {
    const ls_adjacency *edges = &at->chunk->graph->by_sender;
    const int32_t *starts = edges->starts + at->chunk->first_atom + atom;
    const ls_rows pairs = {.count = (size_t)(starts[1] - starts[0]), .list = at->atom.pairs};
    find_offsets(at, edges->links + starts[0], pairs.count);

    const strand *own = at->strand;
    const size_t place = (atom * at->node_stride + own->node_offset) * at->size;
    copy_panels(at, at->own.node[LS_VALUE], LS_LANES, at->node[LS_VALUE] + place, own->node_step,
                own->components);
    copy_panels(at, at->own.node[LS_TANGENT], LS_LANES, at->node[LS_TANGENT] + place, own->node_step,
                own->components);
    memset(at->own.node[LS_SECOND], 0, own->components * LS_LANES * at->size);

    const ls_spline_kernels *spline = at->chunk->cpu->kernels.spline;
    const ls_stencil *stencils = at->convolver->pairs.stencils[at->table->level];
    void *const *radial = at->atom.radial;
    if (!at->kept)
        spline->interpolate(ls_table_intervals(at->table), at->width, at->own.table, stencils, pairs,
                            radial[LS_VALUE], radial[LS_TANGENT]);
    run_paths(at, pairs.count);
    spline->scatter(at->width, at->own.gradient, at->own.ends, stencils, pairs, radial[LS_SECOND],
                    radial[LS_ADJOINT]);

    copy_panels(at, at->node[LS_SECOND] + place, own->node_step, at->own.node[LS_SECOND], LS_LANES,
                own->components);
}

static void run_atoms(const running *at, char *gradient) {
    const strand *own = at->strand;
    const ls_table *table = at->table;
    const size_t intervals = ls_table_intervals(table), panel_bytes = LS_LANES * at->size;
    for (size_t p = 0; p < own->path_count && !at->kept; p++)
        copy_panels(at, at->own.table + p * panel_bytes, at->width,
                    (const char *)table->rows + own->columns[p] * at->size, table->width,
                    ls_spline_rows(intervals));
    memset(at->own.gradient, 0, ls_spline_coefficients(intervals) * at->width * at->size);
    memset(at->own.ends, 0, intervals * at->width * at->size);

    for (size_t atom = 0; atom < at->chunk->rows[LS_ATOMS]; atom++)
        run_atom(at, atom);

    table->cpu->kernels.spline->fold_ends(ls_level_grid(table->cpu->grids, table->level), at->width,
                                          at->own.gradient, at->own.ends);
    for (size_t p = 0; p < own->path_count; p++)
        copy_panels(at, gradient + own->columns[p] * at->size, table->width,
                    at->own.gradient + p * panel_bytes, at->width, ls_spline_coefficients(intervals));
}

/* No strand writes the node's columns at which no path starts. */
static void clear_unreached(const running *at, const layer_strands *layer) {
    for (size_t column = 0; column < at->node_stride; column += LS_LANES)
        for (size_t atom = 0; !layer->is_reached[column / LS_LANES] && atom < at->chunk->rows[LS_ATOMS];
             atom++)
            memset(at->node[LS_SECOND] + (atom * at->node_stride + column) * at->size, 0,
                   LS_LANES * at->size);
}

static void find_arrays(running *at, const ls_call *call) {
    at->node[LS_VALUE] = ls_block_array(at->chunk, call->in[LS_NODE].index);
    at->node[LS_TANGENT] = ls_block_array(at->chunk, call->in[LS_NODE_TANGENT].index);
    at->node[LS_SECOND] = ls_block_array(at->chunk, call->out[0].index);
    at->node_stride = call->in[LS_NODE].row_stride;
    const ls_convolver_layer *layer = &at->convolver->layers[call->convolution->radial];
    at->kept = layer->values ? layer : NULL;

    at->arrays.message[LS_ADJOINT] = ls_whole_array(at->chunk, call->in[LS_MESSAGE_ADJOINT].index);
    at->arrays.message[LS_SECOND] = ls_whole_array(at->chunk, call->in[LS_MESSAGE_SECOND].index);
    at->arrays.message_stride = call->in[LS_MESSAGE_ADJOINT].row_stride;
    for (ls_pass pass = 0; pass < LS_PASSES; pass++) {
        at->arrays.node[pass] = at->own.node[pass];
        at->arrays.slots[pass] = at->convolver->slots[pass];
        at->arrays.radial[pass] = at->atom.radial[pass];
    }
}

void ls_run_strand(const ls_strands *self, const ls_call_context *chunk, const ls_call *call, size_t index,
                   size_t seat) {
    const ls_convolver *convolver = self->convolver;
    const layer_strands *layer = &self->layers[call->convolution->radial];
    const ls_cpu_radial *radial = &convolver->model->radials[call->convolution->radial];
    const strand *own = &layer->at[index];
    ls_scratch scratch = ls_scratch_of(self->by_seat, seat),
               atom_scratch = ls_scratch_of(convolver->by_seat, seat);
    running at = {convolver,
                  chunk,
                  own,
                  &radial->table,
                  chunk->cpu->kernels.element_size,
                  own->path_count * LS_LANES,
                  take_copies(self, &scratch, ls_table_intervals(&radial->table), own->path_count),
                  .atom = ls_atom_work_lay_out(convolver, &atom_scratch)};

    find_arrays(&at, call);

    run_atoms(&at, ls_gradient_of(chunk->terms, ls_table_term(radial)));
    if (index + 1 == layer->count) clear_unreached(&at, layer);
}

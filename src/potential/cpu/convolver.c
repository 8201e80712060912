#include "potential/cpu/convolver.h"

#include "base/dtype.h"
#include "base/team.h"

/* R and R' of all pairs and layers are kept up to this size. Beyond it they would come from main memory,
 * which costs more than interpolating them again for each edge in each pass. The bits are the same. */
enum { KEPT_RADIAL_BYTES = 16 << 20 };

/* The triples of degrees that the model's paths use, and where each one's slots start. */
typedef struct {
    bool used[LS_DEGREES][LS_DEGREES][LS_DEGREES];
    size_t offsets[LS_DEGREES][LS_DEGREES][LS_DEGREES];
    size_t count;
} slot_plan;

static size_t slots_for(slot_plan *slots, size_t l1, size_t l2, size_t l3) {
    if (!slots->used[l1][l2][l3]) {
        slots->used[l1][l2][l3] = true;
        slots->offsets[l1][l2][l3] = slots->count;
        slots->count += ls_couplings[l1][l2][l3].slot_count;
    }
    return slots->offsets[l1][l2][l3];
}

static void write_coupling(const ls_convolver *self, const ls_coupling *coupling, size_t l2, size_t offset) {
    for (size_t slot = 0; slot < coupling->slot_count; slot++)
        for (size_t b = 0; b < ls_components(l2); b++)
            ls_real_set(self->geometry->dtype, self->coupling,
                        ls_matrix_index(self->coupling_matrix, l2 * l2 + b, offset + slot),
                        coupling->coefficients[slot * ls_components(l2) + b]);
}

static ls_status make_coupling(ls_convolver *self, ls_pool *pool, const slot_plan *slots) {
    const size_t l_max = self->geometry->l_max, harmonics = ls_harmonic_count(l_max);
    self->coupling_matrix = (ls_matrix){.inputs = harmonics, .outputs = slots->count};
    self->coupling = ls_pool_alloc(pool, ls_padded(harmonics) * ls_padded(slots->count),
                                   self->model->cpu.kernels.element_size);
    if (!self->coupling) return LS_ERR_MEMORY;

    for (size_t l1 = 0; l1 < LS_DEGREES; l1++)
        for (size_t l2 = 0; l2 <= l_max; l2++)
            for (size_t l3 = 0; l3 < LS_DEGREES; l3++)
                if (slots->used[l1][l2][l3])
                    write_coupling(self, &ls_couplings[l1][l2][l3], l2, slots->offsets[l1][l2][l3]);
    return LS_OK;
}

static ls_status start_layer(ls_convolver *self, ls_pool *pool, const ls_convolution_shape *shape,
                             slot_plan *slots) {
    const ls_kernels *kernels = &self->model->cpu.kernels;
    ls_convolver_layer *layer = &self->layers[shape->radial];
    layer->radial = &self->model->radials[shape->radial];
    self->widest_radial = ls_max_size(self->widest_radial, layer->radial->table.width);
    if (!self->first) self->first = shape;

    LS_CHECK(LS_POOL_ALLOC(pool, layer->paths, shape->path_count));
    for (size_t p = 0; p < shape->path_count; p++) {
        const ls_path_shape path = shape->paths[p];
        layer->paths[p] =
            (ls_path){ls_path_kernels_for(kernels->isa, kernels->dtype, path.l1, path.l2, path.l3), path,
                      path.l2 ? slots_for(slots, path.l1, path.l2, path.l3) : 0};
    }
    return LS_OK;
}

ls_status ls_convolver_start(ls_convolver *self, ls_pool *pool, const ls_cpu_model *model,
                             const ls_geometry *geometry) {
    *self = (ls_convolver){model, geometry, .pairs = {model, .graph = geometry->graph}};
    LS_CHECK(LS_POOL_ALLOC(pool, self->layers, model->routines->radial_count));
    LS_CHECK(ls_pair_tables_create(pool, model, &self->pairs.by_types));

    slot_plan slots = {0};
    slots_for(&slots, 0, 0, 0); /* the first harmonic as it is, whose tangent is that of the length */
    const ls_calls *calls = &model->routines->forces.calls;
    for (const ls_call *call = calls->at; call < calls->at + calls->count; call++)
        if (call->kind == LS_CALL_CONVOLVE && call->pass == LS_VALUE)
            LS_CHECK(start_layer(self, pool, call->convolution, &slots));
    return make_coupling(self, pool, &slots);
}

ls_atom_work ls_atom_work_lay_out(const ls_convolver *self, ls_scratch *scratch) {
    const size_t links = self->geometry->graph->most_links, size = self->model->cpu.kernels.element_size;
    ls_atom_work atom = {0};
    LS_TAKE(scratch, atom.offsets, links);
    LS_TAKE(scratch, atom.pairs, links);
    LS_TAKE(scratch, atom.edges, links);
    atom.lanes = ls_scratch_take(scratch, links * ls_harmonic_count(self->geometry->l_max) * LS_LANES, size);
    for (ls_pass pass = 0; pass < LS_PASSES; pass++)
        atom.radial[pass] = ls_scratch_take(scratch, links * self->widest_radial, size);
    if (!self->geometry->is_lean) return atom;

    atom.harmonics = ls_scratch_take(scratch, links * self->coupling_matrix.inputs, size);
    atom.slots = ls_scratch_take(scratch, links * ls_padded(self->coupling_matrix.outputs), size);
    LS_TAKE(scratch, atom.lengths, links);
    LS_TAKE(scratch, atom.stencils, links);
    return atom;
}

static void lay_out_radial(ls_convolver *self, ls_scratch *scratch) {
    const size_t layers = self->model->routines->radial_count;
    const size_t column_bytes = self->geometry->graph->pair_count * self->model->cpu.kernels.element_size;
    size_t widths = 0;
    for (size_t k = 0; k < layers; k++)
        widths += self->layers[k].radial->table.width;
    const bool are_few = !self->geometry->is_lean && 2 * widths * column_bytes <= KEPT_RADIAL_BYTES;

    for (ls_convolver_layer *layer = self->layers; layer < self->layers + layers; layer++) {
        const ls_table *table = &layer->radial->table;
        const bool kept = are_few || !ls_radial_reads_tables(&self->pairs, layer->radial);
        layer->values = kept ? ls_scratch_take(scratch, table->width, column_bytes) : NULL;
        layer->slopes = kept ? ls_scratch_take(scratch, table->width, column_bytes) : NULL;
    }
}

/* These are used up within one layer, so all layers share them. */
static void lay_out_derivatives(ls_convolver *self, ls_scratch *scratch) {
    const size_t column_bytes = 2 * self->geometry->graph->pair_count * self->model->cpu.kernels.element_size;
    size_t widest = 0;
    for (size_t k = 0; k < self->model->routines->radial_count; k++)
        if (!ls_table_intervals(&self->layers[k].radial->table))
            widest = ls_max_size(widest, self->layers[k].radial->table.width);
    self->by_value = ls_scratch_take(scratch, widest, column_bytes);
    self->by_slope = ls_scratch_take(scratch, widest, column_bytes);
}

void ls_convolver_lay_out(ls_convolver *self, ls_scratch *scratch, bool for_gradient) {
    ls_scratch one = {0};
    ls_atom_work_lay_out(self, &one);
    self->by_seat = ls_scratch_take_for_seats(scratch, one.used);

    const ls_graph *graph = self->geometry->graph;
    const size_t row_bytes = ls_padded(self->coupling_matrix.outputs) * self->model->cpu.kernels.element_size;
    if (!for_gradient)
        self->slots[LS_VALUE] =
            ls_scratch_take(scratch, self->geometry->is_lean ? 0 : graph->edge_count, row_bytes);
    if (for_gradient || graph->system.velocities)
        self->slots[LS_TANGENT] = ls_scratch_take(scratch, graph->edge_count, row_bytes);

    (for_gradient ? lay_out_derivatives : lay_out_radial)(self, scratch);
    ls_radial_pairs_lay_out(&self->pairs, scratch, for_gradient, self->geometry->is_lean);
}

typedef struct {
    const ls_convolver *self;
    const ls_convolution_shape *shape;
} finding;

static void find_block(void *context, size_t index, size_t seat) {
    const finding *job = context;
    const ls_convolver *self = job->self;
    const ls_convolver_layer *layer = &self->layers[job->shape->radial];
    const ls_rows block = ls_block_of_rows(self->geometry->graph->pair_count, LS_PAIR_BLOCK, index);
    const size_t skipped = block.first * layer->radial->table.width * self->model->cpu.kernels.element_size;

    if (job->shape == self->first) ls_radial_pairs_locate(&self->pairs, block);
    if (layer->values)
        ls_radial_evaluate(&self->pairs, layer->radial, block, seat, (char *)layer->values + skipped,
                           (char *)layer->slopes + skipped);
}

void ls_convolver_find_radial(const ls_convolver *self, const ls_convolution_shape *shape) {
    ls_team_share(ls_pair_block_count(self->geometry->graph), find_block, &(finding){self, shape});
}

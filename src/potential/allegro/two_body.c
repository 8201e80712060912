#include "potential/allegro/two_body.h"

#include <string.h>

#include "base/team.h"
#include "potential/radial/table.h"

typedef struct {
    size_t intervals;
    const void *rows;
} pair_table;

typedef struct ls_two_body {
    const ls_allegro *network;
    pair_table *by_pair; /* [centre's type, neighbour's] */
    char *room;
    bool usable;
    atomic_size_t made_for; /* the count of the weights' preparations */
    atomic_bool making;

    /* For the pair that is being fitted. */
    size_t pair;
    ls_table_grids grids;
    ls_table table;
    ls_quantity basis;
    ls_allegro_unit_arrays unit;
} two_body;

static size_t unit_count(const ls_allegro *network) {
    return network->layer_count + 2;
}

static const ls_chain *chain_for(const ls_allegro *network, size_t unit) {
    return unit ? &network->units[unit].from_units[0] : &network->to_tensors;
}

size_t ls_two_body_column(const ls_allegro *network, size_t unit) {
    size_t column = network->units[0].exit_width;
    for (size_t k = 0; k < unit; k++)
        column += ls_padded(chain_for(network, k)->matrix.outputs);
    return column;
}

size_t ls_two_body_width(const ls_allegro *network) {
    return ls_two_body_column(network, unit_count(network));
}

static void find_slopes(void *context, bool on_grid, const double *x, size_t count, void *slopes) {
    (void)on_grid;
    const two_body *self = context;
    const ls_allegro *network = self->network;
    const ls_allegro_unit_arrays *unit = &self->unit;
    const size_t types = network->embedding.type_count;
    ls_sweep sweep = {self->table.kernels, LS_VALUE, .rows = {.count = count, .components = 1}};
    ls_embed_lengths(&network->embedding, sweep, self->pair / types, self->pair % types, x, self->basis,
                     unit->entry);
    ls_apply_mlp(sweep, &network->units[0].mlp, &unit->tape, unit->entry, unit->exit);
    sweep.pass = LS_TANGENT;
    ls_apply_mlp(sweep, &network->units[0].mlp, &unit->tape, unit->entry, unit->exit);

    const ls_quantity rows = {{[LS_TANGENT] = slopes}, .row_stride = self->table.width};
    ls_clear(sweep, &rows);
    ls_apply_scaled(sweep, network->units[0].exit_width, 1, unit->exit, rows);
    for (size_t k = 0; k < unit_count(network); k++) {
        const ls_chain *chain = chain_for(network, k);
        ls_apply_matrix(sweep, &chain->packed, chain->matrix, unit->exit,
                        ls_slice(rows, ls_two_body_column(network, k), 0), false);
    }
}

static size_t pair_count(const ls_allegro *network) {
    return network->embedding.type_count * network->embedding.type_count;
}

/* It gives up as soon as the tables so far have more than their share of the room. */
static bool make_tables(two_body *self) {
    const size_t share = LS_TWO_BODY_BYTES / pair_count(self->network);
    size_t used = 0;
    for (self->pair = 0; self->pair < pair_count(self->network); self->pair++) {
        ls_table_fit(&self->table, find_slopes, self);
        const size_t intervals = ls_table_intervals(&self->table),
                     bytes = ls_table_bytes(&self->table, intervals);
        if (intervals == 0 || used + bytes > share * (self->pair + 1)) return false;
        self->by_pair[self->pair] =
            (pair_table){intervals, memcpy(self->room + used, self->table.rows, bytes)};
        used += bytes;
    }
    return true;
}

bool ls_two_body_is_usable(const ls_allegro *network) {
    two_body *self = network->two_body;
    if (!self) return false;
    const size_t preparations = network->weights->preparations;
    if (self->made_for != preparations) {
        ls_lock(&self->making);
        if (self->made_for != preparations) self->usable = make_tables(self);
        self->made_for = preparations;
        ls_unlock(&self->making);
    }
    return self->usable;
}

size_t ls_two_body_intervals(const ls_allegro *network, size_t centre, size_t neighbour) {
    if (!ls_two_body_is_usable(network)) return 0;
    return network->two_body->by_pair[centre * network->embedding.type_count + neighbour].intervals;
}

void ls_two_body_look_up(const ls_allegro *network, const ls_block_pass *block, const ls_quantity *rows) {
    const size_t row_bytes = rows->row_stride * block->kernels->element_size;
    for (size_t atom = 0; atom < block->atom_count; atom++) {
        const pair_table *tables =
            network->two_body->by_pair + ls_block_type(block, atom) * network->embedding.type_count;
        const ls_rows edges = ls_atom_sweep(block, atom).rows;
        for (size_t edge = edges.first; edge < edges.first + edges.count; edge++) {
            const pair_table *table = &tables[ls_block_neighbour_type(block, edge)];
            const double length = ls_block_length(block, edge);
            ls_stencil stencil;
            block->kernels->spline->locate(table->intervals, &length, 1, &stencil);
            block->kernels->spline->interpolate(table->intervals, rows->row_stride, table->rows, &stencil,
                                                (ls_rows){.count = 1},
                                                (char *)rows->data[LS_VALUE] + edge * row_bytes,
                                                (char *)rows->data[LS_TANGENT] + edge * row_bytes);
        }
    }
}

static void lay_out(void *context, ls_scratch *scratch) {
    two_body *self = context;
    const size_t points = ls_spline_coefficients(LS_FINEST_TABLE);
    for (int half = 0; half < 2; half++) { /* a slope is a tangent */
        const ls_layout layout = {scratch, self->table.kernels->element_size, .for_gradient = half};
        ls_quantity_lay_out(&self->basis, &layout, points, ls_padded(self->network->embedding.basis_count));
        ls_allegro_unit_lay_out(&self->unit, &layout, &self->network->units[0], points);
    }
    ls_table_lay_out(&self->table, scratch);
    LS_TAKE(scratch, self->by_pair, pair_count(self->network));
    LS_TAKE(scratch, self->room, LS_TWO_BODY_BYTES);
}

/* Bumps have kinks in their fourth derivative, which the tables' check is not made for. */
ls_status ls_two_body_create(ls_weights *weights, ls_allegro *network) {
    const ls_table table = {.kernels = &weights->kernels, .width = ls_two_body_width(network)};
    if (weights->kernels.dtype != LS_F32 || network->embedding.kind != LS_EMBED_BESSEL ||
        pair_count(network) * ls_table_bytes(&table, LS_COARSEST_TABLE) > LS_TWO_BODY_BYTES)
        return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, network->two_body, 1));
    two_body *self = network->two_body;
    self->network = network;
    self->table = table;
    self->table.grids = &self->grids;
    LS_CHECK(ls_table_grids_create(&weights->pool, LS_F32, &self->grids));
    return ls_lay_out_in(&weights->pool, lay_out, self);
}

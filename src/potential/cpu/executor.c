#include "potential/cpu/executor.h"

#include "base/team.h"
#include "potential/cpu/calls.h"
#include "potential/cpu/convolution.h"
#include "potential/program/chunks.h"
#include "potential/program/lean.h"

enum {
    /* Atoms in a block around convolutions. Smaller blocks waste more of a matrix product, and serve only to
     * feed threads. */
    LARGEST_BLOCK = 36,
    SMALLEST_BLOCK = 6,
    BLOCKS_FOR_A_THREAD = 4,

    /* A block that has arrays for its edges has about so many of those, and at most so many atoms. */
    BLOCK_EDGES = 100,
    BLOCK_ATOMS = 64,

    CHUNKS_FOR_A_THREAD = 2, /* between two additions to the frame's terms, if they need not all be open */
};

/* If a network with no convolution would keep more than this for a frame's gradient, it keeps nothing, and
 * runs the first half again. The bits are the same. */
enum { KEPT_BYTES = 256 << 20 };

typedef enum { FORCES, LEAN, TABULATED, FLUX, FEATURES, TRAINING, TRAINING_AGAIN, MODES } mode;

struct ls_executor {
    ls_pool *pool;
    const ls_cpu_model *model;
    const ls_geometry *geometry;
    const ls_graph *graph;
    ls_convolver convolver;
    ls_placement placements[MODES][2]; /* without ghosts and with; each is made when it is first needed */

    /* This frame. */
    const ls_placement *halves[2];
    ls_bank banks[LS_BANKS];
    ls_worker_rooms rooms;
    size_t chunk_count;
    ls_gradient_parts parts;
};

ls_status ls_executor_create(ls_pool *pool, const ls_cpu_model *model, const ls_geometry *geometry,
                             ls_executor **out) {
    LS_CHECK(LS_POOL_ALLOC(pool, *out, 1));
    **out = (ls_executor){pool, model, geometry, .graph = geometry->graph};
    return model->routines->forces.convolves ? ls_convolver_start(&(*out)->convolver, pool, model, geometry)
                                             : LS_OK;
}

static bool convolves(const ls_executor *self) {
    return self->model->routines->forces.convolves;
}

static ls_status place(ls_executor *self, mode which, const ls_placement **out) {
    const ls_routines *routines = self->model->routines;
    const ls_system *system = &self->graph->system;
    ls_placing how = {system->exchange || system->atom_count > system->owned_count,
                      .is_one_piece = which == TRAINING_AGAIN};
    ls_placement *placement = &self->placements[which][how.has_ghosts];
    *out = placement;
    if (placement->routine) return LS_OK;

    if (which == LEAN) {
        ls_lean_routine *lean;
        LS_CHECK(LS_POOL_ALLOC(self->pool, lean, 1));
        LS_CHECK(ls_make_lean(self->pool, &routines->forces, how.has_ghosts, lean));
        how.cuts = lean->cuts;
        return ls_place_routine(self->pool, &lean->routine, self->geometry->dtype, how, placement);
    }

    const ls_routine *routine = which == FORCES      ? &routines->forces
                                : which == TABULATED ? &routines->tabulated
                                : which == FLUX      ? &routines->flux
                                : which == FEATURES  ? &routines->features.routine
                                                     : &routines->training;
    return ls_place_routine(self->pool, routine, self->geometry->dtype, how, placement);
}

static ls_status prepare_types(ls_executor *self, bool gradient_follows) {
    const ls_system *system = &self->graph->system;
    ls_cpu_prepare_types(self->model, system->types, system->owned_count);
    return ls_radial_pairs_begin(&self->convolver.pairs, gradient_follows);
}

ls_status ls_executor_begin_features(ls_executor *self) {
    LS_CHECK(prepare_types(self, false));
    return place(self, FEATURES, &self->halves[0]);
}

ls_status ls_executor_begin(ls_executor *self, bool gradient_follows) {
    const ls_graph *graph = self->graph;
    LS_CHECK(prepare_types(self, gradient_follows));
    if (ls_runs_flux_routine(self->model->routines, graph->system.velocities))
        return place(self, FLUX, &self->halves[0]);
    if (self->geometry->is_lean && convolves(self)) return place(self, LEAN, &self->halves[0]);
    if (!gradient_follows)
        return place(self, ls_cpu_has_two_body_tables(self->model) ? TABULATED : FORCES, &self->halves[0]);

    self->chunk_count =
        ls_chunk_count(&self->model->routines->training, graph->system.owned_count, graph->edge_count);
    LS_CHECK(place(self, TRAINING, &self->halves[0]));
    self->halves[1] = self->halves[0];
    const size_t *row_bytes = self->halves[0]->row_bytes;
    if (convolves(self) ||
        graph->system.owned_count * row_bytes[LS_OWNED_BANK] + graph->edge_count * row_bytes[LS_EDGE_BANK] <=
            KEPT_BYTES)
        return LS_OK;

    LS_CHECK(place(self, FORCES, &self->halves[0]));
    return place(self, TRAINING_AGAIN, &self->halves[1]);
}

/* Blocks */

static size_t edges_before(const ls_executor *self, size_t atom) {
    return (size_t)self->graph->by_receiver.starts[atom];
}

static ls_rows part_of(ls_rows atoms, size_t index, size_t count) {
    const size_t first = ls_chunk_start(atoms.count, index, count);
    return (ls_rows){atoms.first + first, ls_chunk_start(atoms.count, index + 1, count) - first,
                     .components = 1};
}

/* Into how many even blocks some atoms are cut, for so many threads. */
static size_t block_count(const ls_executor *self, ls_rows atoms, size_t threads) {
    if (convolves(self)) {
        const size_t to_feed =
            threads > 1 ? ls_min_size(BLOCKS_FOR_A_THREAD * threads, atoms.count / SMALLEST_BLOCK) : 0;
        return ls_max_size(ls_divide_up(atoms.count, LARGEST_BLOCK), to_feed);
    }
    const size_t edges = edges_before(self, atoms.first + atoms.count) - edges_before(self, atoms.first);
    const size_t by_edges = ls_min_size((edges + BLOCK_EDGES / 2) / BLOCK_EDGES, atoms.count);
    return ls_max_size(ls_divide_up(atoms.count, BLOCK_ATOMS), by_edges);
}

static void take_block_arrays(const ls_placement *placement, ls_scratch *room, ls_call_context *context) {
    const size_t atoms = context->rows[LS_ATOMS], edges = context->rows[LS_EDGES];
    context->banks[LS_BLOCK_BANK] =
        (ls_bank){ls_scratch_take(room, atoms, placement->row_bytes[LS_BLOCK_BANK]), atoms, 0};
    context->banks[LS_BLOCK_EDGE_BANK] =
        (ls_bank){ls_scratch_take(room, edges, placement->row_bytes[LS_BLOCK_EDGE_BANK]), edges, 0};

    for (ls_keying key = LS_BY_TYPE; key < (placement->routine->convolves ? LS_BY_RECEIVER : LS_KEYS);
         key++) {
        LS_TAKE(room, context->by_key[key].keys, key == LS_BY_TYPE ? atoms : edges);
        LS_TAKE(room, context->by_key[key].order, key == LS_BY_TYPE ? atoms : edges);
    }
}

static size_t room_bytes(const ls_executor *self, const ls_placement *placement, size_t chunks) {
    if (!self->graph->by_receiver.starts) return 0; /* it is only an outline */
    ls_call_context largest = {.rows = {[LS_ATOMS] = convolves(self) ? LARGEST_BLOCK : 0}};
    for (size_t chunk = 0; chunk < chunks && !convolves(self); chunk++) {
        const ls_rows atoms = part_of((ls_rows){.count = self->graph->system.owned_count}, chunk, chunks);
        for (size_t index = 0, count = block_count(self, atoms, 1); index < count; index++) {
            const ls_rows block = part_of(atoms, index, count);
            const size_t edges =
                edges_before(self, block.first + block.count) - edges_before(self, block.first);
            largest.rows[LS_ATOMS] = ls_max_size(largest.rows[LS_ATOMS], block.count);
            largest.rows[LS_EDGES] = ls_max_size(largest.rows[LS_EDGES], edges);
        }
    }

    ls_scratch room = {0};
    take_block_arrays(placement, &room, &largest);
    return room.used;
}

/* Those of a frame's chunks that are open at once. */
static size_t chunks_in_a_round(const ls_executor *self, size_t threads) {
    if (convolves(self)) return self->chunk_count;
    return ls_min_size(self->chunk_count, threads > 1 ? CHUNKS_FOR_A_THREAD * threads : 1);
}

size_t ls_executor_lay_out(ls_executor *self, ls_scratch *scratch, bool for_gradient) {
    const ls_placement *placement = self->halves[for_gradient];
    const ls_system *system = &self->graph->system;
    const ls_pass forward = for_gradient ? LS_TANGENT : LS_VALUE,
                  reverse = for_gradient ? LS_SECOND : LS_ADJOINT;
    const size_t output_bytes =
        placement->routine->arrays[LS_OUTPUT].width * self->model->cpu.kernels.element_size;
    ls_bank *given = &self->banks[LS_FIRST_GIVEN_BANK];
    given[LS_OUTPUT + forward].base = ls_scratch_take(scratch, system->owned_count, output_bytes);
    given[LS_OUTPUT + reverse].base = ls_scratch_take(scratch, system->owned_count, output_bytes);
    given[LS_HARMONICS + forward].base = self->geometry->harmonics[forward];
    given[LS_HARMONICS + LS_ADJOINT].base = (char *)self->geometry->edge_adjoints;

    const size_t spent = scratch->used;
    const size_t rows[LS_FRAME_BANKS] = {system->owned_count, system->atom_count, self->graph->edge_count};
    for (size_t k = 0; k < LS_FRAME_BANKS; k++) {
        const size_t bank = LS_OWNED_BANK + (for_gradient ? LS_FRAME_BANKS : 0) + k;
        self->banks[bank] =
            (ls_bank){ls_scratch_take(scratch, rows[k], placement->row_bytes[bank]), rows[k], 0};
    }

    self->rooms =
        ls_scratch_take_rooms(scratch, room_bytes(self, placement, for_gradient ? self->chunk_count : 1));
    if (convolves(self)) ls_convolver_lay_out(&self->convolver, scratch, for_gradient);
    if (for_gradient)
        self->parts = ls_gradient_parts_lay_out(
            self->model->cpu.weights, scratch,
            ls_min_size(self->chunk_count - 1, chunks_in_a_round(self, ls_team_size())));
    return spent;
}

void *ls_executor_output(const ls_executor *self, ls_pass pass) {
    return self->banks[LS_FIRST_GIVEN_BANK + LS_OUTPUT + pass].base;
}

/* Running */

typedef struct {
    const ls_executor *self;
    const ls_placement *placement;
    const ls_stretch *stretch;
    const ls_call *convolution; /* the stretch's first call, if it is one */
    ls_rows atoms;
    size_t block_count;

    /* The frame's first chunk adds to its terms, and each other chunk of the round to a part. */
    const ls_gradients *terms;
    size_t first_chunk, chunk_count;
} stretch_run;

static bool goes_by_edge(size_t bank) {
    return bank >= LS_FIRST_GIVEN_BANK ? bank >= LS_FIRST_GIVEN_BANK + LS_HARMONICS
                                       : bank == LS_EDGE_BANK || bank == LS_EDGE_BANK + LS_FRAME_BANKS;
}

static ls_call_context context_of(const stretch_run *run, ls_rows atoms, const ls_gradients *terms) {
    const ls_executor *self = run->self;
    const size_t first_edge = edges_before(self, atoms.first);
    ls_call_context context = {
        &self->model->cpu,
        run->placement,
        .rows = {[LS_ATOMS] = atoms.count,
                 [LS_EDGES] = edges_before(self, atoms.first + atoms.count) - first_edge},
        .terms = terms,
        .graph = self->graph,
        .first_atom = atoms.first,
        .first_edge = first_edge,
    };
    for (size_t bank = LS_OWNED_BANK; bank < LS_BANKS; bank++)
        context.banks[bank] = (ls_bank){self->banks[bank].base, self->banks[bank].rows,
                                        goes_by_edge(bank) ? first_edge : atoms.first};
    return context;
}

static void run_block(const stretch_run *run, ls_rows atoms, size_t worker, const ls_gradients *terms) {
    ls_call_context context = context_of(run, atoms, terms);
    ls_scratch room = ls_room_of(run->self->rooms, worker);
    take_block_arrays(run->placement, &room, &context);

    const ls_call *calls = run->placement->routine->calls.at;
    for (const ls_call *call = calls + run->stretch->first; call < calls + run->stretch->end; call++)
        if (call->kind == LS_CALL_CONVOLVE)
            ls_convolve(&run->self->convolver, &context, call, worker);
        else if (call->kind == LS_CALL_LOOK_UP)
            ls_two_body_look_up(run->self->model->two_body, &context, call);
        else
            ls_run_call(&context, call);
}

static void run_free_block(void *context, size_t index, size_t worker) {
    const stretch_run *run = context;
    run_block(run, part_of(run->atoms, index, run->block_count), worker, NULL);
}

static ls_gradients terms_of(const stretch_run *run, size_t index) {
    if (run->first_chunk + index == 0) return *run->terms;
    return ls_gradient_part(&run->self->parts, index - (run->first_chunk == 0));
}

/* NULL unless the stretch starts with a convolution's SECOND pass. */
static const ls_cpu_radial *radial_to_train(const stretch_run *run) {
    if (!run->convolution || run->convolution->pass != LS_SECOND) return NULL;
    return &run->self->model->radials[run->convolution->convolution->radial];
}

static void run_chunk(void *context, size_t index, size_t worker) {
    const stretch_run *run = context;
    const ls_executor *self = run->self;
    const ls_gradients terms = terms_of(run, index);
    const ls_rows atoms = part_of(run->atoms, run->first_chunk + index, self->chunk_count);
    const ls_cpu_radial *radial = radial_to_train(run);
    const bool fills_table = radial && ls_table_intervals(&radial->table);

    if (fills_table) ls_radial_open_gradient(&self->convolver.pairs, radial, worker);
    for (size_t block = 0, count = ls_max_size(block_count(self, atoms, 1), 1); block < count; block++)
        run_block(run, part_of(atoms, block, count), worker, &terms);
    if (fills_table) ls_radial_close_gradient(&self->convolver.pairs, radial, worker, &terms);
}

static void run_chunk_of_pairs(void *context, size_t index, size_t worker) {
    const stretch_run *run = context;
    const ls_convolver *convolver = &run->self->convolver;
    const ls_gradients terms = terms_of(run, index);
    const ls_rows pairs =
        part_of((ls_rows){.count = run->self->graph->pair_count}, index, run->self->chunk_count);
    for (size_t block = 0, count = ls_max_size(ls_divide_up(pairs.count, LS_PAIR_BLOCK), 1); block < count;
         block++)
        ls_radial_add_network_gradient(&convolver->pairs, radial_to_train(run), part_of(pairs, block, count),
                                       worker, convolver->by_value, convolver->by_slope, &terms);
}

/* Before a convolution, ghosts get their owners' nodes. After one in reverse, the owners get their ghosts'
 * derivatives. */
static void exchange(const stretch_run *run, const ls_operand *node, bool reverse) {
    const ls_system *system = &run->self->graph->system;
    if (!system->exchange || !run->convolution->exchanges) return;
    const ls_call_context frame = context_of(run, (ls_rows){0}, NULL);
    system->exchange(system->exchange_context, reverse, run->self->geometry->dtype,
                     ls_whole_array(&frame, node->index), node->row_stride);
}

static void run_stretch(stretch_run *run) {
    const ls_executor *self = run->self;
    const ls_call *first = &run->placement->routine->calls.at[run->stretch->first];
    const ls_system *system = &self->graph->system;
    run->convolution = first->kind == LS_CALL_CONVOLVE ? first : NULL;
    run->atoms = (ls_rows){.count = run->stretch->has_ghosts ? system->atom_count : system->owned_count};
    if (run->convolution && ls_call_ghost_input(first)) exchange(run, ls_call_ghost_input(first), false);
    if (run->convolution && first->pass == LS_VALUE)
        ls_convolver_find_radial(&self->convolver, first->convolution);

    if (run->stretch->is_chunked) {
        ls_team_share(run->chunk_count, run_chunk, run);
    } else {
        run->block_count = block_count(self, run->atoms, ls_team_idle() + 1);
        ls_team_share(run->block_count, run_free_block, run);
    }

    if (run->convolution && !ls_is_forward(first->pass)) exchange(run, &first->out[0], true);
    if (radial_to_train(run) && !ls_table_intervals(&radial_to_train(run)->table))
        ls_team_share(run->chunk_count, run_chunk_of_pairs, run);
}

static void run_stretches(stretch_run run, size_t first, size_t end) {
    for (run.stretch = &run.placement->stretches[first]; run.stretch < &run.placement->stretches[end];
         run.stretch++)
        run_stretch(&run);
}

void ls_executor_run(ls_executor *self, const ls_gradients *terms) {
    stretch_run run = {self, self->halves[terms != NULL], .terms = terms};
    if (!terms) {
        run_stretches(run, 0, run.placement->second_half);
        return;
    }

    for (; run.first_chunk < self->chunk_count; run.first_chunk += run.chunk_count) {
        run.chunk_count =
            ls_min_size(chunks_in_a_round(self, ls_team_idle() + 1), self->chunk_count - run.first_chunk);
        const size_t parts = run.chunk_count - (run.first_chunk == 0);
        for (size_t index = 0; index < parts; index++) {
            const ls_gradients part = ls_gradient_part(&self->parts, index);
            ls_gradients_reset(&part);
        }
        run_stretches(run, run.placement->second_half, run.placement->stretch_count);
        ls_gradients_add(self->model->cpu.kernels.isa, terms, &self->parts, parts);
    }
}

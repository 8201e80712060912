/* Cutting a frame's stretches into pieces for the caller's team, and running those. */
#include "base/team.h"
#include "potential/cpu/calls.h"
#include "potential/cpu/convolution.h"
#include "potential/cpu/executor.h"
#include "potential/cpu/executor_parts.h"
#include "potential/program/chunks.h"

enum {
    /* The atoms in a block of a network that convolves. Smaller blocks waste more of a matrix product, and
     * serve only to give every thread work. */
    LARGEST_BLOCK = 36,
    SMALL_BLOCK = 12,
    SMALLEST_BLOCK = 3,
    BLOCKS_FOR_A_THREAD = 4,

    /* A block that has arrays for its edges has about so many of those, and at most so many atoms. */
    BLOCK_EDGES = 100,
    BLOCK_ATOMS = 64,

    /* A molecule's outer atoms have half the edges of its inner ones. So in a team, the border between two
     * blocks moves by up to so many atoms, to even their cost. An atom itself costs as much as a few edges.
     */
    MOST_SHIFT = 2,
    ATOM_COST = 4,
};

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
    const size_t edges = edges_before(self, atoms.first + atoms.count) - edges_before(self, atoms.first);
    const size_t by_edges = ls_min_size((edges + BLOCK_EDGES / 2) / BLOCK_EDGES, atoms.count);
    const size_t fewest = convolves(self) ? ls_divide_up(atoms.count, LARGEST_BLOCK)
                                          : ls_max_size(ls_divide_up(atoms.count, BLOCK_ATOMS), by_edges);
    if (threads == 1) return fewest;

    /* Every thread gets the same number of blocks. */
    const size_t small = ls_min_size(atoms.count / (threads * SMALL_BLOCK), BLOCKS_FOR_A_THREAD) * threads;
    const size_t even = ls_max_size(ls_round_up(fewest, threads), small);
    return ls_max_size(fewest, ls_min_size(even, atoms.count / (convolves(self) ? SMALLEST_BLOCK : 1)));
}

static size_t cost_before(const ls_executor *self, size_t atom) {
    return edges_before(self, atom) + ATOM_COST * atom;
}

/* Where a block of the frame's first `atoms` starts. */
static size_t block_start(const ls_executor *self, size_t atoms, size_t index, size_t count) {
    const size_t even = ls_chunk_start(atoms, index, count);
    if (ls_team_size() == 1) return even;

    const size_t share = cost_before(self, atoms) * index / count,
                 last = ls_min_size(even + MOST_SHIFT, atoms);
    size_t start = even - ls_min_size(even, MOST_SHIFT);
    while (start < last && cost_before(self, start) + cost_before(self, start + 1) < 2 * share)
        start++;
    return start;
}

static void take_block_arrays(const ls_placement *placement, ls_scratch *scratch, ls_call_context *context) {
    const size_t atoms = context->rows[LS_ATOMS], edges = context->rows[LS_EDGES];
    context->banks[LS_BLOCK_BANK] =
        (ls_bank){ls_scratch_take(scratch, atoms, placement->row_bytes[LS_BLOCK_BANK]), atoms, 0};
    context->banks[LS_BLOCK_EDGE_BANK] =
        (ls_bank){ls_scratch_take(scratch, edges, placement->row_bytes[LS_BLOCK_EDGE_BANK]), edges, 0};

    for (ls_keying key = LS_BY_TYPE; key < (placement->routine->convolves ? LS_BY_RECEIVER : LS_KEYS);
         key++) {
        LS_TAKE(scratch, context->by_key[key].keys, key == LS_BY_TYPE ? atoms : edges);
        LS_TAKE(scratch, context->by_key[key].order, key == LS_BY_TYPE ? atoms : edges);
    }
}

/* Raises `largest` to the rows of the blocks of so many chunks. */
static void measure_blocks(const ls_executor *self, size_t chunks, size_t largest[LS_ROW_SPACES]) {
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        const ls_rows atoms = part_of((ls_rows){.count = self->graph->system.owned_count}, chunk, chunks);
        for (size_t index = 0, count = block_count(self, atoms, 1); index < count; index++) {
            const ls_rows block = part_of(atoms, index, count);
            const size_t edges =
                edges_before(self, block.first + block.count) - edges_before(self, block.first);
            largest[LS_ATOMS] = ls_max_size(largest[LS_ATOMS], block.count);
            largest[LS_EDGES] = ls_max_size(largest[LS_EDGES], edges);
        }
    }
}

size_t ls_block_scratch_bytes(const ls_executor *self, bool for_gradient) {
    if (!self->graph->by_receiver.starts) return 0; /* it is only an outline */
    ls_call_context largest = {.rows = {[LS_ATOMS] = convolves(self) ? LARGEST_BLOCK : 0}};
    if (!convolves(self)) {
        measure_blocks(self, 1, largest.rows);
        if (ls_team_size() > 1) largest.rows[LS_EDGES] *= 2; /* a block of a finer cut lies within two */
        if (for_gradient) measure_blocks(self, self->chunk_count, largest.rows);
    }

    const size_t gained = ls_team_size() > 1 ? 2 * MOST_SHIFT : 0;
    largest.rows[LS_ATOMS] += gained;
    largest.rows[LS_EDGES] += gained * self->graph->most_links;

    ls_scratch scratch = {0};
    take_block_arrays(self->halves[for_gradient], &scratch, &largest);
    return scratch.used;
}

/* Running */

typedef struct {
    const ls_executor *self;
    const ls_placement *placement;
    const ls_stretch *stretch;
    const ls_call *convolution; /* the stretch's first call, if it is one */
    ls_rows atoms;
    size_t block_count; /* by tensor, the pieces of one chunk's convolution */

    /* The frame's first chunk adds to its terms, and each other chunk of the round to a part. */
    const ls_gradients *terms;
    size_t first_chunk, chunk_count;

    /* By tensor. */
    size_t tensor_count;
    atomic_size_t *taken; /* of each chunk's pieces */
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

/* Some of a stretch's calls. */
typedef struct {
    const ls_call *first, *end;
} call_range;

static call_range calls_of(const stretch_run *run) {
    const ls_call *calls = run->placement->routine->calls.at;
    return (call_range){calls + run->stretch->first, calls + run->stretch->end};
}

static void run_block(const stretch_run *run, call_range calls, ls_rows atoms, size_t seat,
                      const ls_gradients *terms) {
    ls_call_context context = context_of(run, atoms, terms);
    ls_scratch scratch = ls_scratch_of(run->self->by_seat, seat);
    take_block_arrays(run->placement, &scratch, &context);

    for (const ls_call *call = calls.first; call < calls.end; call++)
        if (call->kind == LS_CALL_CONVOLVE)
            ls_convolve(&run->self->convolver, &context, call, seat);
        else if (call->kind == LS_CALL_LOOK_UP)
            ls_two_body_look_up(run->self->model->two_body, &context, call);
        else
            ls_run_call(&context, call);
}

static void run_free_block(void *context, size_t index, size_t seat) {
    const stretch_run *run = context;
    const size_t first = block_start(run->self, run->atoms.count, index, run->block_count),
                 end = block_start(run->self, run->atoms.count, index + 1, run->block_count);
    run_block(run, calls_of(run), (ls_rows){first, end - first, .components = 1}, seat, NULL);
}

static void run_in_order(const stretch_run *run, call_range calls, ls_rows atoms, size_t seat,
                         const ls_gradients *terms) {
    for (size_t block = 0, count = ls_max_size(block_count(run->self, atoms, 1), 1); block < count; block++)
        run_block(run, calls, part_of(atoms, block, count), seat, terms);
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

static void run_chunk(void *context, size_t index, size_t seat) {
    const stretch_run *run = context;
    const ls_executor *self = run->self;
    const ls_gradients terms = terms_of(run, index);
    const ls_rows atoms = part_of(run->atoms, run->first_chunk + index, self->chunk_count);
    const ls_cpu_radial *radial = radial_to_train(run);
    const bool fills_table = radial && ls_table_intervals(&radial->table);

    if (fills_table) ls_radial_open_gradient(&self->convolver.pairs, radial, seat);
    run_in_order(run, calls_of(run), atoms, seat, &terms);
    if (fills_table) ls_radial_close_gradient(&self->convolver.pairs, radial, seat, &terms);
}

/* The calls for a stretch's nth tensor, of which there are none past the last. */
static call_range tensor_calls(const stretch_run *run, size_t tensor) {
    const call_range all = calls_of(run);
    call_range own = {.end = all.first + (run->convolution != NULL)};
    for (size_t k = 0; k <= tensor; k++)
        for (own.first = own.end; own.end < all.end && own.end->out[0].index == own.first->out[0].index;)
            own.end++;
    return own;
}

/* A chunk's pieces are its tensors and then those of the convolution, each from the most costly to the least.
 * They differ so much that a thread takes whichever is next in the chunk, and the cheapest come last. */
static void run_sum(void *context, size_t index, size_t seat) {
    const stretch_run *run = context;
    const size_t chunk = index / (run->tensor_count + run->block_count), next = run->taken[chunk]++;
    const size_t piece = next - run->tensor_count;
    const ls_gradients terms = terms_of(run, chunk);
    const ls_rows atoms = part_of(run->atoms, chunk, run->chunk_count);

    if (next < run->tensor_count) {
        run_in_order(run, tensor_calls(run, next), atoms, seat, &terms);
    } else if (ls_table_intervals(&radial_to_train(run)->table)) {
        const ls_call_context whole = context_of(run, atoms, &terms);
        ls_run_strand(&run->self->strands, &whole, run->convolution, piece, seat);
    } else {
        run_block(run, (call_range){run->convolution, run->convolution + 1},
                  part_of(atoms, piece, run->block_count), seat, NULL);
    }
}

/* Shares a stretch by tensor, with all chunks open at once. A convolution with no table adds to no terms
 * yet, so it is cut by atom. */
static void share_sums(stretch_run run) {
    const ls_executor *self = run.self;
    const ls_cpu_radial *radial = radial_to_train(&run);

    run.block_count = 0;
    if (radial && ls_table_intervals(&radial->table)) {
        run.block_count = ls_strand_count(&self->strands, run.convolution->convolution);
        for (size_t chunk = 0; chunk < self->chunk_count; chunk++) {
            const ls_gradients terms = terms_of(&run, chunk);
            ls_gradient_claim(&terms, ls_table_term(radial));
        }
    } else if (radial) {
        const ls_rows largest = {.count = ls_divide_up(run.atoms.count, self->chunk_count)};
        run.block_count = block_count(self, largest, ls_divide_up(ls_team_idle() + 1, self->chunk_count));
    }

    atomic_size_t taken[LS_MOST_OPEN_CHUNKS] = {0};
    run.taken = taken;
    while (tensor_calls(&run, run.tensor_count).first < calls_of(&run).end)
        run.tensor_count++;
    ls_team_share(self->chunk_count * (run.tensor_count + run.block_count), run_sum, &run);
}

static void run_chunk_of_pairs(void *context, size_t index, size_t seat) {
    const stretch_run *run = context;
    const ls_convolver *convolver = &run->self->convolver;
    const ls_gradients terms = terms_of(run, index);
    const ls_rows pairs =
        part_of((ls_rows){.count = run->self->graph->pair_count}, index, run->self->chunk_count);
    for (size_t block = 0, count = ls_max_size(ls_divide_up(pairs.count, LS_PAIR_BLOCK), 1); block < count;
         block++)
        ls_radial_add_network_gradient(&convolver->pairs, radial_to_train(run), part_of(pairs, block, count),
                                       seat, convolver->by_value, convolver->by_slope, &terms);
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

    if (!run->terms || !run->stretch->is_chunked) {
        run->block_count = block_count(self, run->atoms, ls_team_idle() + 1);
        ls_team_share(run->block_count, run_free_block, run);
    } else if (goes_by_tensor(self)) {
        share_sums(*run);
    } else {
        ls_team_share(run->chunk_count, run_chunk, run);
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

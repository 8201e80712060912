#include "potential/cpu/placement.h"

static bool is_reverse_convolution(const ls_call *call) {
    return call->kind == LS_CALL_CONVOLVE && !ls_is_forward(call->pass);
}

static bool needs_cut(const ls_call *call, bool has_ghosts) {
    return call->kind == LS_CALL_CONVOLVE || (has_ghosts && is_reverse_convolution(call - 1));
}

/* Ghosts take part in what comes before a forward pass's first convolution, and they send messages. */
static void cut_stretches(ls_placement *placement, ls_placing how) {
    const ls_routine *routine = placement->routine;
    const size_t second_half = how.is_one_piece ? 0 : routine->second_half;
    ls_stretch *stretch = NULL;
    for (size_t k = 0; k < routine->calls.count; k++) {
        const ls_call *call = &routine->calls.at[k];
        const bool opens_pass = k == 0 || k == second_half ||
                                (routine->convolves && call->pass == LS_TANGENT && call[-1].pass == LS_VALUE);
        if (opens_pass || (how.cuts ? how.cuts[k] : needs_cut(call, how.has_ghosts))) {
            stretch = &placement->stretches[placement->stretch_count++];
            stretch->first = k;
            stretch->has_ghosts =
                how.has_ghosts && routine->convolves && (opens_pass || is_reverse_convolution(call));
        }

        stretch->end = k + 1;
        stretch->is_chunked |=
            call->out[0].storage == LS_TERM || (call->kind == LS_CALL_CONVOLVE && call->pass == LS_SECOND);
        if (k < second_half) placement->second_half = placement->stretch_count;
    }
}

/* An array's life, from its first use to its last. Once its bank is chosen, `first_call` and `last_call`
 * count calls for a block's array, and stretches for a frame's. */
typedef struct {
    bool is_used, is_shared, has_ghosts;
    size_t first_call, last_call, first_stretch, last_stretch;
} life;

static void note_use(life *lives, const ls_operand *operand, size_t call, size_t stretch, bool has_ghosts) {
    if (operand->storage != LS_TEMPORARY) return;
    life *array = &lives[operand->index];
    if (!array->is_used) *array = (life){.is_used = true, .first_call = call, .first_stretch = stretch};
    array->last_call = call;
    array->last_stretch = stretch;
    array->has_ghosts |= has_ghosts;
}

static void find_lives(const ls_placement *placement, ls_placing how, life *lives) {
    for (size_t s = 0; s < placement->stretch_count; s++) {
        const ls_stretch *stretch = &placement->stretches[s];
        for (size_t k = stretch->first; k < stretch->end; k++) {
            const ls_call *call = &placement->routine->calls.at[k];
            const bool convolves = call->kind == LS_CALL_CONVOLVE;
            for (size_t i = 0; i < LS_MOST_OUTPUTS; i++)
                note_use(lives, &call->out[i], k, s, stretch->has_ghosts);
            for (size_t i = 0; i < LS_MOST_INPUTS; i++)
                note_use(lives, &call->in[i], k, s,
                         convolves ? how.has_ghosts && i <= LS_NODE_TANGENT : stretch->has_ghosts);

            /* An exchange needs all the node's rows at once, and so do strands. */
            if (is_reverse_convolution(call) &&
                (stretch->has_ghosts || (how.cuts && call->pass == LS_SECOND)))
                lives[call->out[0].index].is_shared = true;
        }
    }
}

/* A gradient may be asked for twice, so whatever it reads of the first half must last to the end. */
static size_t choose_bank(const ls_placement *placement, ls_placing how, ls_row_space space, life *array) {
    const size_t second_half = placement->routine->second_half;
    if (how.repeats && array->first_call < second_half && array->last_call >= second_half)
        array->last_call = SIZE_MAX;
    if (array->first_stretch == array->last_stretch && !array->is_shared)
        return space == LS_EDGES ? LS_BLOCK_EDGE_BANK : LS_BLOCK_BANK;

    const bool is_late = array->first_stretch >= placement->second_half;
    array->first_call = array->first_stretch;
    array->last_call =
        !is_late && array->last_stretch >= placement->second_half ? SIZE_MAX : array->last_stretch;

    const size_t bank = space == LS_EDGES   ? LS_EDGE_BANK
                        : array->has_ghosts ? LS_ALL_ATOMS_BANK
                                            : LS_OWNED_BANK;
    return bank + (is_late ? LS_FRAME_BANKS : 0);
}

static size_t end_of(const ls_place *place) {
    return place->before + ls_round_up(place->row_bytes, LS_ALIGNMENT);
}

/* Moves an array up until it is clear of all those placed so far that live while it does. */
static void find_room(ls_placement *placement, const life *lives, const size_t *placed, size_t count,
                      size_t array) {
    ls_place *place = &placement->places[array];
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (const size_t *other = placed; other < placed + count; other++) {
            const ls_place *taken = &placement->places[*other];
            if (taken->bank != place->bank || lives[*other].last_call < lives[array].first_call ||
                lives[array].last_call < lives[*other].first_call || end_of(taken) <= place->before ||
                end_of(place) <= taken->before)
                continue;
            place->before = end_of(taken);
            has_moved = true;
        }
    }

    placement->row_bytes[place->bank] = ls_max_size(placement->row_bytes[place->bank], end_of(place));
}

typedef struct {
    const life *lives;
    const ls_place *places;
} ranking;

/* The longest lives go first, and of those the widest, so that the others leave no holes between them. */
static int by_falling_size(const void *a, const void *b, void *context) {
    const ranking *of = context;
    const size_t i = *(const size_t *)a, j = *(const size_t *)b;
    const size_t keys[][2] = {
        {of->lives[i].last_call - of->lives[i].first_call, of->lives[j].last_call - of->lives[j].first_call},
        {of->places[i].row_bytes, of->places[j].row_bytes},
    };
    for (size_t k = 0; k < LS_COUNT(keys); k++)
        if (keys[k][0] != keys[k][1]) return keys[k][0] < keys[k][1] ? 1 : -1;
    return (i > j) - (i < j);
}

static void place_arrays(ls_placement *placement, ls_dtype dtype, ls_placing how, life *lives,
                         size_t *order) {
    const ls_routine *routine = placement->routine;
    size_t count = 0;
    for (size_t array = 0; array < routine->array_count; array++) {
        const size_t element_size = ls_dtype_size(array == LS_HARMONICS + LS_ADJOINT ? LS_F64 : dtype);
        ls_place *place = &placement->places[array];
        place->row_bytes = routine->arrays[array].width * element_size;
        if (array < LS_GIVEN_ARRAYS) {
            place->bank = LS_FIRST_GIVEN_BANK + array;
        } else if (lives[array].is_used) {
            place->bank = choose_bank(placement, how, routine->arrays[array].space, &lives[array]);
            order[count++] = array;
        }
    }

    qsort_r(order, count, sizeof *order, by_falling_size, &(ranking){lives, placement->places});
    for (size_t k = 0; k < count; k++)
        find_room(placement, lives, order, k, order[k]);
}

ls_status ls_place_routine(ls_pool *pool, const ls_routine *routine, ls_dtype dtype, ls_placing how,
                           ls_placement *placement) {
    ls_placement made = {.routine = routine};
    ls_pool scratch = {0};
    ls_status status = LS_OK;
    life *lives;
    size_t *order;
    LS_TRY(LS_POOL_ALLOC(pool, made.places, routine->array_count));
    LS_TRY(LS_POOL_ALLOC(pool, made.stretches, routine->calls.count));
    LS_TRY(LS_POOL_ALLOC(&scratch, lives, routine->array_count));
    LS_TRY(LS_POOL_ALLOC(&scratch, order, routine->array_count));

    cut_stretches(&made, how);
    find_lives(&made, how, lives);
    place_arrays(&made, dtype, how, lives, order);
    *placement = made;
done:
    ls_pool_release(&scratch);
    return status;
}

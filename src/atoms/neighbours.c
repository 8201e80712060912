/* A search lists candidates, as atoms and shifts. Measuring them in the frame's own numbers then gives the
 * pairs. Candidates come in the pairs' order, so those of a wider or an earlier search give the same list. */
#include "atoms/neighbours.h"

#include <math.h>
#include <string.h>

#include "atoms/bins.h"
#include "base/memory.h"
#include "base/team.h"

enum { BLOCK_ATOMS = 256 }; /* one task of a thread */

typedef struct {
    int32_t first, second, shift[3];
} candidate;

typedef struct {
    candidate *candidates;
    size_t count, capacity;
    size_t first_pair, pair_count;
} block;

typedef struct ls_neighbour_scratch {
    ls_points points;
    ls_bins bins;
    uint32_t *near; /* [threads, points] */
    block *blocks;
    size_t near_capacity, block_capacity;

    /* With a skin: the frame last searched, and how far past `cutoff` that search reached. */
    bool remembers;
    ls_frame searched;
    double *positions;
    size_t position_capacity;
    double cutoff, padding;
} scratch;

typedef struct {
    ls_neighbours *list;
    const ls_frame *frame;
    double cutoff;
    size_t block_count, threads;
} job;

static ls_status search_block(void *context, size_t index, size_t worker) {
    const job *work = context;
    const scratch *memory = work->list->scratch;
    const ls_points *points = &memory->points;
    uint32_t *near = memory->near + worker * points->count;
    block *found = &memory->blocks[index];
    found->count = 0;
    const size_t end = ls_min_size((index + 1) * BLOCK_ATOMS, work->frame->atom_count);
    for (size_t atom = index * BLOCK_ATOMS; atom < end; atom++) {
        const size_t count = ls_bins_search(&memory->bins, points->homes[atom], near);
        if (count > LS_MAX_NEIGHBOURS)
            return ls_fail(LS_ERR_INPUT,
                           "an atom has more than %d neighbours within the cutoff of %g: are the positions, "
                           "the cell and the cutoff in the same unit?",
                           LS_MAX_NEIGHBOURS, points->cutoff);
        LS_CHECK(LS_RESERVE(found->candidates, found->capacity, found->count + count));
        const int32_t *from = points->items[points->homes[atom]].shift;
        for (size_t n = 0; n < count; n++) {
            const ls_point *other = &points->items[near[n]];
            const int32_t *to = other->shift;
            found->candidates[found->count + n] =
                (candidate){(int32_t)atom, other->atom, {to[0] - from[0], to[1] - from[1], to[2] - from[2]}};
        }
        found->count += count;
    }
    return LS_OK;
}

static ls_status search(job *work, double padding) {
    scratch *memory = work->list->scratch;
    memory->remembers = false;
    memory->padding = padding;
    LS_CHECK(ls_points_place(&memory->points, work->frame, work->cutoff + padding));
    LS_CHECK(ls_bins_fill(&memory->bins, &memory->points));
    LS_CHECK(LS_RESERVE(memory->near, memory->near_capacity, work->threads * memory->points.count));
    const size_t had = memory->block_capacity;
    LS_CHECK(LS_RESERVE(memory->blocks, memory->block_capacity, work->block_count));
    for (size_t index = had; index < memory->block_capacity; index++)
        memory->blocks[index] = (block){0};
    return ls_team_run(work->threads, work->block_count, search_block, work);
}

static ls_status remember(const job *work) {
    scratch *memory = work->list->scratch;
    const size_t count = 3 * work->frame->atom_count;
    LS_CHECK(LS_RESERVE(memory->positions, memory->position_capacity, count + 1));
    if (count) memcpy(memory->positions, work->frame->positions, count * sizeof *memory->positions);
    memory->searched = *work->frame;
    memory->searched.positions = memory->positions;
    memory->cutoff = work->cutoff;
    memory->remembers = true;
    return LS_OK;
}

/* The strain e that takes the periodic cell vectors v of the frame last searched to v + v e. */
static void strain_since_search(const scratch *memory, const ls_frame *frame, double strain[3][3]) {
    const ls_lattice *lattice = &memory->points.lattice;
    memset(strain, 0, sizeof(double[3][3]));
    for (int k = 0; k < lattice->rank; k++)
        for (int axis = 0; axis < 3; axis++)
            for (int d = 0; d < 9 && frame->periodic[axis]; d++)
                strain[d / 3][d % 3] += lattice->dual[k][d / 3] * lattice->steps[k][axis] *
                                        (frame->cell[axis][d % 3] - memory->searched.cell[axis][d % 3]);
}

/* A bound on how much nearer a pair that the last search left out can have come: |e| times that search's
 * radius, and twice the largest move that the strain e does not explain. Not finite if there is none. */
static double drift(const job *work) {
    const scratch *memory = work->list->scratch;
    const ls_frame *frame = work->frame, *before = &memory->searched;
    if (!memory->remembers || memory->cutoff != work->cutoff || before->atom_count != frame->atom_count ||
        memcmp(before->periodic, frame->periodic, sizeof frame->periodic) != 0)
        return INFINITY;
    double strain[3][3], largest = 0;
    strain_since_search(memory, frame, strain);
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        const double *was = before->positions + 3 * atom, *is = frame->positions + 3 * atom;
        double move[3];
        for (int c = 0; c < 3; c++)
            move[c] =
                is[c] - was[c] - (was[0] * strain[0][c] + was[1] * strain[1][c] + was[2] * strain[2][c]);
        const double square = ls_dot3(move, move);
        if (isnan(square)) return INFINITY;
        largest = square > largest ? square : largest;
    }
    const double norm =
        sqrt(ls_dot3(strain[0], strain[0]) + ls_dot3(strain[1], strain[1]) + ls_dot3(strain[2], strain[2]));
    return norm * (work->cutoff + memory->padding) + 2 * sqrt(largest);
}

static ls_status update_candidates(job *work) {
    const double skin = work->list->skin;
    const double moved = drift(work);
    if (moved <= work->list->scratch->padding) return LS_OK;
    work->list->search_count++;
    if (skin == 0) return search(work, 0);
    /* A skin is wasted on unrelated frames, and must not be what takes a frame past a limit. */
    if (!(moved <= 2 * skin) || search(work, skin) != LS_OK) LS_CHECK(search(work, 0));
    return remember(work);
}

static ls_status on_one_spot(const ls_pair *pair) {
    return ls_fail(LS_ERR_INPUT, "atoms %d and %d are on the same spot%s", pair->first + 1, pair->second + 1,
                   pair->shift[0] || pair->shift[1] || pair->shift[2] ? ", in different periodic images"
                                                                      : "");
}

/* Counts a block's pairs, and writes the first `room` of them. The next is written whether or not it counts,
 * since a branch on that would be unpredictable. */
static inline ls_status measure(const job *work, block *found, ls_pair *pairs, size_t room) {
    const ls_frame frame = *work->frame;
    const double cutoff_squared = work->cutoff * work->cutoff;
    size_t count = 0;
    ls_pair spare;
    for (size_t n = 0; n < found->count; n++) {
        const candidate *next = &found->candidates[n];
        ls_pair *pair = count < room ? &pairs[count] : &spare;
        pair->first = next->first;
        pair->second = next->second;
        for (int k = 0; k < 3; k++)
            pair->shift[k] = next->shift[k];
        ls_pair_set_vector(pair, &frame);
        const double square = ls_dot3(pair->vector, pair->vector);
        if (square < LS_MIN_DISTANCE * LS_MIN_DISTANCE) return on_one_spot(pair);
        count += square < cutoff_squared;
    }
    found->pair_count = count;
    return LS_OK;
}

static ls_status count_block(void *context, size_t index, __attribute__((unused)) size_t worker) {
    const job *work = context;
    return measure(work, &work->list->scratch->blocks[index], NULL, 0);
}

static ls_status write_block(void *context, size_t index, __attribute__((unused)) size_t worker) {
    const job *work = context;
    block *found = &work->list->scratch->blocks[index];
    return measure(work, found, work->list->pairs + found->first_pair, found->pair_count);
}

/* Threads count first, to learn where each block's pairs go. A lone one learns that as it writes. */
static ls_status list_pairs(job *work) {
    ls_neighbours *list = work->list;
    const bool shared = work->threads > 1;
    if (shared) LS_CHECK(ls_team_run(work->threads, work->block_count, count_block, work));
    size_t count = 0;
    for (size_t index = 0; index < work->block_count; index++) {
        block *found = &list->scratch->blocks[index];
        found->first_pair = count;
        LS_CHECK(LS_RESERVE(list->pairs, list->capacity, count + found->count + 1));
        if (!shared) LS_CHECK(measure(work, found, list->pairs + count, found->count));
        count += found->pair_count;
    }
    if (shared) LS_CHECK(ls_team_run(work->threads, work->block_count, write_block, work));
    list->count = count;
    return LS_OK;
}

ls_status ls_neighbours_find(ls_neighbours *list, const ls_frame *frame, double cutoff) {
    list->count = 0;
    if (!(cutoff > 0 && cutoff <= LS_MAX_COORDINATE))
        return ls_fail(LS_ERR_INPUT, "the cutoff is %g, expected above 0 and at most %g", cutoff,
                       LS_MAX_COORDINATE);
    if (frame->atom_count > LS_MAX_ATOMS)
        return ls_fail(LS_ERR_INPUT, "%zu atoms in a frame: the limit is %d", frame->atom_count,
                       LS_MAX_ATOMS);
    if (!list->scratch) LS_CHECK(LS_ALLOC(list->scratch, 1));

    job work = {list, frame, cutoff, .block_count = ls_divide_up(frame->atom_count, BLOCK_ATOMS)};
    work.threads = work.block_count > 1 ? ls_max_size(list->threads, 1) : 1;
    LS_CHECK(update_candidates(&work));
    return list_pairs(&work);
}

void ls_neighbours_release(ls_neighbours *list) {
    scratch *memory = list->scratch;
    if (memory) {
        ls_points_release(&memory->points);
        ls_bins_release(&memory->bins);
        for (size_t index = 0; index < memory->block_capacity; index++)
            free(memory->blocks[index].candidates);
        free(memory->blocks);
        free(memory->near);
        free(memory->positions);
    }
    free(memory);
    free(list->pairs);
    *list = (ls_neighbours){0};
}

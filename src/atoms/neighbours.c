/* A search lists candidates, each as two atoms and a shift. Measuring those in the frame's own positions
 * and cell then gives the pairs. Candidates come in the pairs' order, so a wider or an earlier search
 * gives the same list. */
#include "atoms/neighbours.h"

#include "atoms/bins.h"
#include "atoms/skin.h"
#include "base/memory.h"
#include "base/team.h"

enum { BLOCK_ATOMS = 64 }; /* the atoms that a thread searches as one task */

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
    ls_skin skin;
} scratch;

typedef struct {
    ls_neighbours *list;
    const ls_frame *frame;
    double cutoff;
    size_t block_count;
} job;

static ls_status search_block(void *context, size_t index, size_t seat) {
    const job *work = context;
    const scratch *memory = work->list->scratch;
    const ls_points *points = &memory->points;
    uint32_t *near = memory->near + seat * points->count;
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
    memory->skin.remembers = false;
    LS_CHECK(ls_points_place(&memory->points, work->frame, work->cutoff + padding));
    LS_CHECK(ls_bins_fill(&memory->bins, &memory->points));

    LS_CHECK(LS_RESERVE(memory->near, memory->near_capacity, ls_team_size() * memory->points.count));
    const size_t had = memory->block_capacity;
    LS_CHECK(LS_RESERVE(memory->blocks, memory->block_capacity, work->block_count));
    for (size_t index = had; index < memory->block_capacity; index++)
        memory->blocks[index] = (block){0};

    return ls_team_try(work->block_count, search_block, work);
}

static ls_status update_candidates(job *work) {
    ls_skin *skin = &work->list->scratch->skin;
    double padding;
    if (ls_skin_serves(skin, work->frame, work->cutoff, work->list->skin, &padding)) return LS_OK;
    work->list->search_count++;

    /* A skin must not be what takes a frame past a limit. */
    if (padding > 0 && search(work, padding) != LS_OK) padding = 0;
    if (padding == 0) LS_CHECK(search(work, 0));
    return work->list->skin > 0 ? ls_skin_remember(skin, work->frame, work->cutoff, padding) : LS_OK;
}

static ls_status on_one_spot(const ls_pair *pair) {
    return ls_fail(LS_ERR_INPUT, "atoms %d and %d are on the same spot%s", pair->first + 1, pair->second + 1,
                   pair->shift[0] || pair->shift[1] || pair->shift[2] ? ", in different periodic images"
                                                                      : "");
}

/* Counts a block's pairs, and writes the first `room` of them. Each candidate is written before it is
 * known to be a pair, and is overwritten if it is none, because a branch on that would be unpredictable. */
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

static ls_status count_block(void *context, size_t index, __attribute__((unused)) size_t seat) {
    const job *work = context;
    return measure(work, &work->list->scratch->blocks[index], NULL, 0);
}

static ls_status write_block(void *context, size_t index, __attribute__((unused)) size_t seat) {
    const job *work = context;
    block *found = &work->list->scratch->blocks[index];
    return measure(work, found, work->list->pairs + found->first_pair, found->pair_count);
}

/* Several threads count first, to learn where each block's pairs go. A single thread learns that as it
 * writes. */
static ls_status list_pairs(job *work) {
    ls_neighbours *list = work->list;
    const bool shared = work->block_count > 1 && ls_team_idle() > 0;
    if (shared) LS_CHECK(ls_team_try(work->block_count, count_block, work));

    size_t count = 0;
    for (size_t index = 0; index < work->block_count; index++) {
        block *found = &list->scratch->blocks[index];
        found->first_pair = count;
        LS_CHECK(LS_RESERVE(list->pairs, list->capacity, count + found->count + 1));
        if (!shared) LS_CHECK(measure(work, found, list->pairs + count, found->count));
        count += found->pair_count;
    }

    if (shared) LS_CHECK(ls_team_try(work->block_count, write_block, work));
    list->count = count;
    return LS_OK;
}

static ls_status find_pairs(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    LS_CHECK(update_candidates(context));
    return list_pairs(context);
}

/* If the list has no threads of its own, the search stays in the caller's team, whose idle threads then
 * help. */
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
    if (list->threads > 1 && work.block_count > 1) return ls_team_run(list->threads, 1, find_pairs, &work);

    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = find_pairs(&work, 0, 0);
    ls_float_modes_leave(&modes);
    return status;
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
        ls_skin_release(&memory->skin);
    }

    free(memory);
    free(list->pairs);
    *list = (ls_neighbours){0};
}

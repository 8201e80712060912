#include "labels/excerpt.h"

#include <math.h>
#include <string.h>

#include "atoms/composition.h"
#include "base/random.h"

enum {
    MOST_CANDIDATES = 4096,
    CANDIDATE_ATOMS = 2000000,
    MOST_FRAMES = 400,
    FEWEST_FRAMES = 16, /* these are taken even if they have more atoms than were asked for, */
    OVERDRAFT = 6,      /* up to this many times */
    RUN = 8,            /* neighbours in a file are the likeliest to be comparable */
};

typedef struct {
    size_t index, atoms;
    uint64_t composition, lot;
    double volume;
} candidate;

/* A random number that copies of a frame share. */
static uint64_t lot_of(const ls_frame *frame) {
    uint64_t lot = 0, bits;
    for (size_t k = 0; k < 3 * frame->atom_count; k++) {
        memcpy(&bits, &frame->positions[k], sizeof bits);
        lot = (lot << 7 | lot >> 57) * 0x9e3779b97f4a7c15U + bits;
    }
    return ls_random_derive(lot, 0);
}

static int by_likeness(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    if (a->composition != b->composition) return a->composition < b->composition ? -1 : 1;
    if (a->volume != b->volume) return a->volume < b->volume ? -1 : 1;
    if (a->lot != b->lot) return a->lot < b->lot ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* The place of the k-th of `wanted` among `total`, if they are taken in runs that are evenly spread. */
static size_t spread(size_t k, size_t wanted, size_t total) {
    const size_t runs = ls_divide_up(wanted, RUN), run = k / RUN;
    return k + (total - wanted) * (2 * run + 1) / (2 * runs);
}

static size_t mean_atoms(const ls_subset *frames) {
    const size_t count = ls_min_size(frames->count, MOST_FRAMES);
    size_t atoms = 0;
    for (size_t k = 0; k < count; k++)
        atoms += ls_subset_sample(frames, spread(k, count, frames->count)).frame.atom_count;
    return ls_max_size(atoms / ls_max_size(count, 1), 1);
}

/* Lists the candidates, sorted by likeness, and returns how many there are. Of a frame's copies, only one
 * is kept. */
static size_t list_candidates(const ls_subset *frames, size_t wanted, size_t largest, candidate *list) {
    size_t count = 0, kept = 0;
    for (size_t k = 0; k < wanted; k++) {
        const size_t index = spread(k, wanted, frames->count);
        const ls_sample sample = ls_subset_sample(frames, index);
        const ls_frame *frame = &sample.frame;
        const double volume =
            frame->periodic[0] || frame->periodic[1] || frame->periodic[2] ? ls_frame_volume(frame) : 0;
        if (frame->atom_count == 0 || frame->atom_count > largest || sample.weight == 0 || !isfinite(volume))
            continue;
        list[count++] =
            (candidate){index, frame->atom_count, ls_composition_of(frame), lot_of(frame), volume};
    }

    qsort(list, count, sizeof *list, by_likeness);
    for (size_t k = 0; k < count; k++) {
        const candidate *last = &list[kept ? kept - 1 : 0];
        if (!kept || list[k].composition != last->composition || list[k].volume != last->volume ||
            list[k].lot != last->lot)
            list[kept++] = list[k];
    }
    return kept;
}

static bool are_finite(const double *values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (!isfinite(values[k])) return false;
    return true;
}

static ls_sample usable_labels(ls_sample sample, ls_scope scope) {
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        sample.has[label] &= scope.uses[label];
    sample.has[LS_ENERGY] &= are_finite(&sample.energy, 1);
    sample.has[LS_FORCES] &= are_finite(sample.forces, 3 * sample.frame.atom_count);
    sample.has[LS_STRESS] &=
        are_finite((const double *)sample.stress, 9) && ls_frame_volume(&sample.frame) > 0;
    return sample;
}

ls_status ls_choose_frames(const ls_subset *frames, ls_scope scope, ls_pool *pool, ls_excerpt *out) {
    const size_t usual = mean_atoms(frames), limit = OVERDRAFT * scope.atoms;
    const size_t looked_at =
        ls_min_size(frames->count, ls_min_size(MOST_CANDIDATES, CANDIDATE_ATOMS / usual + 1));
    candidate *list;
    LS_CHECK(LS_POOL_ALLOC(pool, list, looked_at));
    const size_t count = list_candidates(frames, looked_at, limit / 3, list);

    const size_t wanted =
        ls_min_size(ls_min_size(count, MOST_FRAMES), ls_max_size(scope.atoms / usual, FEWEST_FRAMES));
    *out = (ls_excerpt){0};
    LS_CHECK(LS_POOL_ALLOC(pool, out->frames, wanted));

    const candidate *last = NULL;
    for (size_t k = 0; k < wanted; k++) {
        const candidate *next = &list[spread(k, wanted, count)];
        if (out->atoms + next->atoms > limit) continue;
        out->atoms += next->atoms;
        out->frames[out->count++] =
            (ls_chosen_frame){.sample = usable_labels(ls_subset_sample(frames, next->index), scope),
                              .follows = last && last + 1 == next && last->composition == next->composition};
        last = next;
    }
    return LS_OK;
}

ls_status ls_scale_lengths(ls_excerpt *excerpt, double factor, ls_pool *pool) {
    for (size_t k = 0; k < excerpt->count; k++) {
        ls_frame *frame = &excerpt->frames[k].sample.frame;
        double *positions;
        LS_CHECK(LS_POOL_ALLOC(pool, positions, 3 * frame->atom_count));
        for (size_t i = 0; i < 3 * frame->atom_count; i++)
            positions[i] = factor * frame->positions[i];
        for (size_t i = 0; i < 9; i++)
            frame->cell[i / 3][i % 3] *= factor;
        frame->positions = positions;
    }
    return LS_OK;
}

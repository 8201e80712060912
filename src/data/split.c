#include "data/split.h"

#include <math.h>
#include <xxhash.h>

#include "atoms/composition.h"
#include "base/random.h"

/* Sizes are rounded down, and what is left over is dealt out from the first part on. */
static void size_by_fractions(size_t size, const double *shares, size_t count, ls_subset *parts) {
    size_t dealt = 0;
    for (size_t k = 0; k < count; k++) {
        parts[k].count = ls_min_size((size_t)((double)size * shares[k]), size - dealt);
        dealt += parts[k].count;
    }
    for (size_t k = 0; dealt < size; dealt++, k = k + 1 < count ? k + 1 : 0)
        parts[k].count++;
}

static bool is_one(double total) {
    return fabs(total - 1) <= 1e-9;
}

static ls_status size_parts(size_t size, const double *shares, size_t count, ls_subset *parts) {
    double total = 0;
    bool whole = true;
    for (size_t k = 0; k < count; k++) {
        if (!(shares[k] >= 0)) return ls_fail(LS_ERR_INPUT, "a part is %g, expected 0 or more", shares[k]);
        total += shares[k];
        whole = whole && shares[k] == floor(shares[k]);
    }

    if (is_one(total)) {
        size_by_fractions(size, shares, count, parts);
        return LS_OK;
    }

    if (!whole || total != (double)size)
        return ls_fail(LS_ERR_INPUT,
                       "the parts add up to %.12g, expected whole numbers that add up to its %zu frames, or "
                       "fractions that add up to 1",
                       total, size);
    for (size_t k = 0; k < count; k++)
        parts[k].count = (size_t)shares[k];
    return LS_OK;
}

ls_status ls_subset_slice(ls_subset whole, uint64_t seed, size_t start, size_t length, ls_pool *pool,
                          ls_subset *slice) {
    if (start + length > whole.count)
        return ls_fail(LS_ERR_INPUT, "cannot take %zu frames of %s, which has %zu", start + length,
                       ls_dataset_path(whole.dataset), whole.count);

    size_t *order;
    LS_CHECK(LS_POOL_ALLOC(pool, order, whole.count));
    ls_random random;
    ls_random_seed(&random, seed);
    ls_random_permutation(&random, whole.count, order);

    for (size_t k = 0; whole.indices && k < whole.count; k++)
        order[k] = whole.indices[order[k]];
    *slice = (ls_subset){whole.dataset, order + start, length};
    return LS_OK;
}

ls_status ls_subset_split(ls_subset whole, uint64_t seed, const double *shares, size_t count, ls_pool *pool,
                          ls_subset *parts) {
    const ls_status status = size_parts(whole.count, shares, count, parts);
    if (status != LS_OK) return ls_fail_within(status, "cannot split %s", ls_dataset_path(whole.dataset));

    ls_subset rest;
    LS_CHECK(ls_subset_slice(whole, seed, 0, whole.count, pool, &rest));
    for (size_t k = 0; k < count; k++) {
        parts[k] = (ls_subset){rest.dataset, rest.indices, parts[k].count};
        rest.indices += parts[k].count;
    }
    return LS_OK;
}

/* Coordinates are rounded to thousandths, so that a file may be written again with other digits. Adding 0
 * turns -0 into 0. */
static uint64_t hash_vector(const double *vector, uint64_t seed) {
    double rounded[3];
    for (size_t c = 0; c < 3; c++)
        rounded[c] = isfinite(vector[c]) ? floor(vector[c] * 1000 + 0.5) + 0.0 : 0;
    return XXH64(rounded, sizeof rounded, seed);
}

uint64_t ls_hash_geometry(const ls_frame *frame, uint64_t seed) {
    /* A sum, so that the order of the atoms does not matter. */
    uint64_t sum = 0;
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        sum += hash_vector(frame->positions + 3 * atom, frame->atomic_numbers[atom]);
    for (size_t axis = 0; axis < 3; axis++)
        if (frame->periodic[axis]) sum += hash_vector(frame->cell[axis], UINT8_MAX + 1 + axis);
    return XXH64(&sum, sizeof sum, seed);
}

/* In [0, 1). */
static double hash_frame(const ls_frame *frame, uint64_t seed) {
    return (double)(ls_hash_geometry(frame, seed) >> 11) * 0x1p-53;
}

typedef struct {
    size_t part, index;
    double hash;
} dealt_frame;

static int compare_dealt(const void *first, const void *second) {
    const dealt_frame *a = first, *b = second;
    if (a->part != b->part) return a->part < b->part ? -1 : 1;
    if (a->hash != b->hash) return a->hash < b->hash ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* The last part with a share takes what rounding leaves. */
static size_t part_at(double hash, const double *shares, size_t count) {
    size_t part = 0;
    double start = 0;
    for (size_t k = 0; k < count && start <= hash; k++) {
        if (shares[k] > 0) part = k;
        start += shares[k];
    }
    return part;
}

ls_status ls_subset_split_by_hash(ls_subset whole, uint64_t seed, const double *shares, size_t count,
                                  size_t anchor, ls_pool *pool, ls_subset *parts) {
    double total = 0;
    for (size_t k = 0; k < count; k++)
        total += shares[k];
    if (!is_one(total))
        return ls_fail(LS_ERR_INPUT,
                       "the parts add up to %.12g, but a split by hash takes fractions that add up to 1",
                       total);

    size_t *order;
    dealt_frame *frames;
    LS_CHECK(LS_POOL_ALLOC(pool, order, whole.count));
    LS_CHECK(LS_ALLOC(frames, whole.count));

    for (size_t k = 0; k < whole.count; k++) {
        const ls_frame frame = ls_subset_sample(&whole, k).frame;
        const double hash = hash_frame(&frame, seed);
        const bool is_anchored = anchor < count && ls_is_isolated_atom(&frame);
        frames[k] = (dealt_frame){is_anchored ? anchor : part_at(hash, shares, count),
                                  ls_subset_index(&whole, k), hash};
    }

    qsort(frames, whole.count, sizeof *frames, compare_dealt);
    for (size_t part = 0, k = 0; part < count; part++) {
        parts[part] = (ls_subset){whole.dataset, order + k, 0};
        for (; k < whole.count && frames[k].part == part; k++, parts[part].count++)
            order[k] = frames[k].index;
    }
    free(frames);
    return LS_OK;
}

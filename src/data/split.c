#include "data/split.h"

#include <math.h>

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

static ls_status size_parts(size_t size, const double *shares, size_t count, ls_subset *parts) {
    double total = 0;
    bool whole = true;
    for (size_t k = 0; k < count; k++) {
        if (!(shares[k] >= 0)) return ls_fail(LS_ERR_INPUT, "a part is %g, expected 0 or more", shares[k]);
        total += shares[k];
        whole = whole && shares[k] == floor(shares[k]);
    }
    if (fabs(total - 1) <= 1e-9) {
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

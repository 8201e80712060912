#include "fit/pairs.h"

#include "base/variable.h"
#include "data/span.h"

enum { DEFAULT_MEGABYTES = 128, MOST_MEGABYTES = 100000000 };

/* The training frames are numbered first, and then those of each validation set. */
static size_t first_of_validation_set(const ls_fit_sets *sets, size_t set) {
    size_t first = sets->train ? sets->train->frames.count : 0;
    for (size_t k = 0; k < set; k++)
        first += sets->validation[k].frames.count;
    return first;
}

size_t ls_fit_numbered_frames(const ls_fit_sets *sets) {
    return first_of_validation_set(sets, sets->validation_count);
}

size_t ls_fit_frame_number(const ls_fit_sets *sets, const ls_unit *unit, size_t index) {
    return (unit->stage == LS_STAGE_TRAIN ? 0 : first_of_validation_set(sets, unit->set)) + index;
}

ls_status ls_fit_pairs_start(ls_fit_pairs *pairs, ls_fit_sets sets, double cutoff) {
    *pairs = (ls_fit_pairs){.cutoff = cutoff, .sets = sets};
    const char *given = ls_variable("LS_NEIGHBOUR_CACHE_MB");
    double megabytes = DEFAULT_MEGABYTES;
    if (given &&
        !(ls_span_to_number(ls_span_of(given), &megabytes) && megabytes >= 0 && megabytes <= MOST_MEGABYTES))
        return ls_fail(LS_ERR_INPUT, "LS_NEIGHBOUR_CACHE_MB is '%s', expected a number of megabytes", given);
    pairs->budget = sets.train ? (size_t)(megabytes * 1e6) : 0;
    return ls_pair_cache_create(ls_fit_numbered_frames(&sets), cutoff, pairs->budget, &pairs->cache);
}

ls_status ls_fit_pairs_find(const ls_fit_pairs *pairs, const ls_unit *unit, size_t index,
                            const ls_frame *frame, ls_neighbours *list) {
    if (unit->stage == LS_STAGE_TEST) return ls_neighbours_find(list, frame, pairs->cutoff);
    return ls_pair_cache_find(pairs->cache, ls_fit_frame_number(&pairs->sets, unit, index), frame, list);
}

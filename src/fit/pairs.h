/* The neighbour lists of a fit's frames. Those of training and validation, which come again every epoch, are
 * cached within LS_NEIGHBOUR_CACHE_MB megabytes on each rank. */
#ifndef LS_FIT_PAIRS_H
#define LS_FIT_PAIRS_H

#include "atoms/pair_cache.h"
#include "fit/set.h"
#include "lockstep/trainer.h"

typedef struct {
    double cutoff;
    size_t budget; /* bytes */
    ls_fit_sets sets;
    ls_pair_cache *cache; /* for ls_pair_cache_destroy() */
} ls_fit_pairs;

/* The training and validation frames are numbered in one sequence. `index` is that of a sample in the
 * unit's set. */
size_t ls_fit_numbered_frames(const ls_fit_sets *sets);
size_t ls_fit_frame_number(const ls_fit_sets *sets, const ls_unit *unit, size_t index);

ls_status ls_fit_pairs_start(ls_fit_pairs *pairs, ls_fit_sets sets, double cutoff);

/* `frame` is the sample `index` of the unit's set. */
ls_status ls_fit_pairs_find(const ls_fit_pairs *pairs, const ls_unit *unit, size_t index,
                            const ls_frame *frame, ls_neighbours *list);

#endif

/* How a batch falls into units, and units into coupling groups. That depends on the config alone, never on
 * the launch. */
#ifndef LS_ENGINE_LAYERS_CUT_H
#define LS_ENGINE_LAYERS_CUT_H

#include "base/memory.h"
#include "lockstep/trainer.h"

typedef struct {
    const size_t *samples;
    size_t count;
    size_t unit_samples, group_samples; /* of all but the last */
} ls_cut;

/* Where a unit's samples start in the batch. */
static inline size_t ls_cut_place(const ls_cut *cut, const ls_unit *unit) {
    return (size_t)(unit->samples - cut->samples);
}

/* The length of the piece that starts at `first`, when the batch is cut into pieces of `size` samples. */
static inline size_t ls_cut_piece(const ls_cut *cut, size_t first, size_t size) {
    return ls_min_size(size, cut->count - first);
}

#endif

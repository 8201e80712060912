/* What the two files of the executor share. */
#ifndef LS_POTENTIAL_CPU_EXECUTOR_PARTS_H
#define LS_POTENTIAL_CPU_EXECUTOR_PARTS_H

#include "potential/cpu/strands.h"

/* The chunks that a thread takes between two additions to the frame's terms, if they need not all be open
 * at once. */
enum { CHUNKS_FOR_A_THREAD = 2 };

typedef enum { FORCES, LEAN, TABULATED, FLUX, FEATURES, TRAINING, TRAINING_AGAIN, BY_TENSOR, MODES } mode;

typedef struct ls_executor {
    ls_pool *pool;
    const ls_cpu_model *model;
    const ls_geometry *geometry;
    const ls_graph *graph;
    ls_convolver convolver;
    ls_strands strands;
    ls_placement placements[MODES][2]; /* without ghosts and with; each is made when it is first needed */

    /* This frame. */
    const ls_placement *halves[2];
    ls_bank banks[LS_BANKS];
    ls_seat_scratch by_seat;
    size_t chunk_count;
    ls_gradient_parts parts;
} ls_executor;

static inline bool convolves(const ls_executor *self) {
    return self->model->routines->forces.convolves;
}

static inline bool goes_by_tensor(const ls_executor *self) {
    return self->halves[1] == &self->placements[BY_TENSOR][false];
}

/* Those of a frame's chunks that are open at once. */
static inline size_t chunks_in_a_round(const ls_executor *self, size_t threads) {
    if (convolves(self) || goes_by_tensor(self)) return self->chunk_count;
    return ls_min_size(self->chunk_count, threads > 1 ? CHUNKS_FOR_A_THREAD * threads : 1);
}

/* What a thread needs for the arrays of any block of a half. */
size_t ls_block_scratch_bytes(const ls_executor *self, bool for_gradient);

#endif

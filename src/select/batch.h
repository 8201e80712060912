/* Frames whose atoms' features the threads compute together. Where a batch ends follows from the frames
 * alone. */
#ifndef LS_SELECT_BATCH_H
#define LS_SELECT_BATCH_H

#include "data/xyz/write_frame.h"
#include "potential/evaluator.h"
#include "select/shortlist.h"

typedef enum { LS_FRAME_USABLE, LS_FRAME_TRAINED_ON, LS_FRAME_COLLAPSED, LS_FRAME_FATES } ls_frame_fate;

typedef struct {
    ls_whole_frame frame; /* a copy */
    ls_frame_fate fate;
    uint64_t mark;
    double *features; /* [atoms, features] */
    double *spreads;  /* [atoms], or NULL */
    double max_forces_std;
    float *points, *squares; /* [atoms, width] and [atoms] */
    ls_key_atoms keys;
    bool is_wanted;
} ls_batch_frame;

enum { LS_BATCH_FRAMES = 256, LS_BATCH_ATOMS = 65536 };

typedef struct {
    const ls_model *model;
    const ls_space *space;
    size_t threads;
    struct ls_describer *describers; /* [threads] */

    bool is_of_pool; /* and so has fates and spreads */
    ls_pool pool;
    size_t count, atoms;
    ls_batch_frame frames[LS_BATCH_FRAMES];
} ls_batch;

/* The batch is zeroed. Release it after a failure too. */
ls_status ls_batch_start(ls_batch *batch, const ls_model *model, const ls_space *space, size_t threads);
void ls_batch_release(ls_batch *batch);

/* Refuses an element that the model lacks or has never trained on. */
ls_status ls_batch_add(ls_batch *batch, const ls_whole_frame *frame);
bool ls_batch_is_full(const ls_batch *batch);
void ls_batch_clear(ls_batch *batch);

/* Sets each frame's fate, and the features and spreads of those that are usable. */
ls_status ls_batch_describe(ls_batch *batch);

#endif

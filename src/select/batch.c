#include "select/batch.h"

#include <math.h>

#include "base/team.h"
#include "fit/check.h"
#include "fit/seen.h"
#include "labels/bonds.h"

/* Two atoms closer than this share of their bond's length have collapsed. No chemistry has atoms so close,
 * and a DFT code would fail on them. */
static const double COLLAPSE = 0.45;

typedef struct ls_describer {
    ls_evaluator *evaluator;
    ls_neighbours neighbours;
} describer;

ls_status ls_batch_start(ls_batch *batch, const ls_model *model, const ls_space *space, size_t threads) {
    batch->model = model;
    batch->space = space;
    LS_CHECK(LS_ALLOC(batch->describers, threads));
    for (; batch->threads < threads; batch->threads++) {
        ls_evaluator **evaluator = &batch->describers[batch->threads].evaluator;
        LS_CHECK(ls_evaluator_create(model, evaluator));
        ls_evaluator_keep_for_gradient(*evaluator, false);
    }
    return LS_OK;
}

void ls_batch_release(ls_batch *batch) {
    for (size_t k = 0; k < batch->threads; k++) {
        ls_evaluator_destroy(batch->describers[k].evaluator);
        ls_neighbours_release(&batch->describers[k].neighbours);
    }
    free(batch->describers);
    ls_pool_release(&batch->pool);
}

ls_status ls_batch_add(ls_batch *batch, const ls_whole_frame *frame) {
    LS_CHECK(ls_check_elements(ls_model_get_spec(batch->model), &frame->sample));
    if (batch->is_of_pool) LS_CHECK(ls_check_trained_frame(batch->model, &frame->sample));

    const size_t atoms = frame->sample.frame.atom_count, width = batch->space->width;
    ls_batch_frame *own = &batch->frames[batch->count++];
    *own = (ls_batch_frame){.max_forces_std = NAN};
    batch->atoms += atoms;
    LS_CHECK(ls_whole_frame_copy(frame, &batch->pool, &own->frame));
    LS_CHECK(LS_POOL_ALLOC(&batch->pool, own->features, atoms * batch->space->features));
    LS_CHECK(LS_POOL_ALLOC(&batch->pool, own->points, atoms * width));
    LS_CHECK(LS_POOL_ALLOC(&batch->pool, own->squares, atoms));
    if (batch->is_of_pool && ls_model_member_count(batch->model) > 1)
        LS_CHECK(LS_POOL_ALLOC(&batch->pool, own->spreads, atoms));
    return LS_POOL_ALLOC(&batch->pool, own->keys.points, LS_KEY_ATOMS * width);
}

bool ls_batch_is_full(const ls_batch *batch) {
    return batch->count == LS_BATCH_FRAMES || batch->atoms >= LS_BATCH_ATOMS;
}

void ls_batch_clear(ls_batch *batch) {
    ls_pool_release(&batch->pool);
    batch->count = batch->atoms = 0;
}

static bool has_collapsed(const ls_frame *frame, const ls_neighbours *list) {
    for (const ls_pair *pair = list->pairs; pair < list->pairs + list->count; pair++)
        if (ls_bond_of(frame, pair).stretch < COLLAPSE) return true;
    return false;
}

static bool are_finite(const double *values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (!isfinite(values[k])) return false;
    return true;
}

/* A frame counts as collapsed too if the model gives anything that is not finite for it. */
static ls_status evaluate(const ls_batch *batch, describer *worker, ls_batch_frame *own) {
    const ls_frame *frame = &own->frame.sample.frame;
    LS_CHECK(ls_neighbours_find(&worker->neighbours, frame, ls_model_get_spec(batch->model)->r_max));
    own->fate = LS_FRAME_COLLAPSED;
    if (has_collapsed(frame, &worker->neighbours)) return LS_OK;

    LS_CHECK(ls_describe_pairs(worker->evaluator, frame, &worker->neighbours, own->features));
    if (!are_finite(own->features, frame->atom_count * batch->space->features)) return LS_OK;
    if (own->spreads) {
        ls_prediction prediction;
        LS_CHECK(ls_evaluate_pairs(worker->evaluator, frame, &worker->neighbours, &prediction));
        if (!are_finite(prediction.forces_std, frame->atom_count)) return LS_OK;
        memcpy(own->spreads, prediction.forces_std, frame->atom_count * sizeof *own->spreads);
        own->max_forces_std = prediction.max_forces_std;
    }

    own->fate = LS_FRAME_USABLE;
    return LS_OK;
}

static ls_status describe(void *context, size_t index, size_t worker) {
    ls_batch *batch = context;
    ls_batch_frame *own = &batch->frames[index];
    const ls_sample *sample = &own->frame.sample;
    own->mark = ls_frame_mark(&sample->frame);
    own->fate = LS_FRAME_TRAINED_ON;
    if (batch->is_of_pool && ls_mark_set_has(&ls_model_history(batch->model)->frames, own->mark))
        return LS_OK;

    const ls_status status = evaluate(batch, &batch->describers[worker], own);
    return status == LS_OK ? LS_OK : ls_sample_blame(sample, LS_COUNT_LINE, status);
}

ls_status ls_batch_describe(ls_batch *batch) {
    return ls_team_run(batch->threads, batch->count, describe, batch);
}

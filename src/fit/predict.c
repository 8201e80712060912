#include "fit/predict.h"

#include <string.h>

#include "base/log.h"
#include "base/team.h"
#include "data/xyz/write.h"
#include "fit/calibrate.h"
#include "fit/seen.h"
#include "potential/evaluator.h"

/* In a round each rank takes a run of frames. It has at least LEAST_SHARE, FRAMES_PER_THREAD for each
 * thread of the largest team, and as many as fill the devices of any rank. */
enum { LEAST_SHARE = 16, FRAMES_PER_THREAD = 4 };

typedef struct {
    ls_world *world;
    const ls_feeders *feeders;
    ls_pool pool;
    const ls_dataset *dataset;
    size_t *order, total;
    size_t share, first; /* of this rank in a round */
    size_t evaluator_count;
    ls_evaluator **evaluators; /* [threads] */
    ls_text *texts;            /* [share] */
    size_t *sizes;             /* [ranks] */
    char *mine, *all;
    size_t mine_capacity, all_capacity;
} predictor;

static int by_value(const void *a, const void *b) {
    const size_t x = *(const size_t *)a, y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static ls_status allocate(predictor *p, const ls_model *model, const ls_subset *frames) {
    const size_t threads = ls_world_threads(p->world);
    LS_CHECK(LS_POOL_ALLOC(&p->pool, p->sizes, ls_world_size(p->world)));
    LS_CHECK(LS_POOL_ALLOC(&p->pool, p->order, p->total));
    for (size_t k = 0; k < p->total; k++)
        p->order[k] = ls_subset_index(frames, k);
    qsort(p->order, p->total, sizeof *p->order, by_value);

    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(&p->pool, p->evaluators, threads));
    for (; p->evaluator_count < threads; p->evaluator_count++) {
        LS_CHECK(ls_evaluator_create(model, &p->evaluators[p->evaluator_count]));
        ls_evaluator_keep_for_gradient(p->evaluators[p->evaluator_count], false);
    }
    return LS_OK;
}

static void release(predictor *p) {
    for (size_t k = 0; k < p->evaluator_count; k++)
        ls_evaluator_destroy(p->evaluators[k]);
    for (size_t k = 0; p->texts && k < p->share; k++)
        ls_text_release(&p->texts[k]);
    free(p->mine);
    free(p->all);
    ls_pool_release(&p->pool);
}

/* Collective. Leaves every rank's `size` in p->sizes. */
static ls_status share_sizes(predictor *p, size_t size, size_t *largest) {
    LS_CHECK(ls_world_all_gather(p->world, &size, sizeof size, p->sizes));
    *largest = 0;
    for (size_t rank = 0; rank < ls_world_size(p->world); rank++)
        *largest = ls_max_size(*largest, p->sizes[rank]);
    return LS_OK;
}

static size_t wanted_share(const predictor *p) {
    size_t atoms = 0;
    for (size_t k = 0; p->feeders->count && k < p->total; k++)
        atoms = ls_max_size(atoms, ls_dataset_sample(p->dataset, p->order[k]).frame.atom_count);

    /* No rank should be left idle for the sake of another's full devices. */
    const size_t even = ls_divide_up(p->total, ls_world_size(p->world));
    const size_t for_devices = ls_min_size(ls_feeders_batch(p->feeders, atoms), even);
    return ls_max_size(for_devices, ls_max_size(LEAST_SHARE, FRAMES_PER_THREAD * ls_world_threads(p->world)));
}

static ls_sample frame_in(void *context, size_t slot) {
    const predictor *p = context;
    return ls_dataset_sample(p->dataset, p->order[p->first + slot]);
}

static ls_status format_frame(void *context, size_t slot, const ls_prediction *prediction) {
    predictor *p = context;
    const ls_xyz_results results = {
        prediction->energy,     prediction->atom_energies,  prediction->forces,    *prediction->stress,
        prediction->forces_std, prediction->max_forces_std, prediction->energy_std};
    ls_text_clear(&p->texts[slot]);
    return ls_xyz_format_prediction(p->dataset, p->order[p->first + slot], &results, &p->texts[slot]);
}

static ls_status predict_frame(void *context, size_t slot, size_t worker) {
    predictor *p = context;
    const ls_sample sample = frame_in(p, slot);
    ls_prediction prediction;
    const ls_status status = ls_evaluate(p->evaluators[worker], &sample.frame, &prediction);
    return status == LS_OK ? format_frame(p, slot, &prediction)
                           : ls_sample_blame(&sample, LS_COUNT_LINE, status);
}

static ls_status predict_share(predictor *p, size_t count) {
    if (p->feeders->count == 0) return ls_team_run(p->evaluator_count, count, predict_frame, p);
    return ls_feeders_predict(p->feeders, &(ls_frames_to_predict){count, p, frame_in, format_frame});
}

/* Joins this rank's texts, with zeros up to `padded` bytes. */
static ls_status join_texts(predictor *p, size_t count, size_t padded) {
    LS_CHECK(LS_RESERVE(p->mine, p->mine_capacity, padded));
    LS_CHECK(LS_RESERVE(p->all, p->all_capacity, padded * ls_world_size(p->world)));
    memset(p->mine, 0, padded);
    for (size_t slot = 0, at = 0; slot < count; at += p->texts[slot++].length)
        memcpy(p->mine + at, p->texts[slot].bytes, p->texts[slot].length);
    return LS_OK;
}

static ls_status write_round(predictor *p, size_t start, FILE *stream) {
    p->first = ls_min_size(start + ls_world_rank(p->world) * p->share, p->total);
    const size_t count = ls_min_size(p->share, p->total - p->first);
    LS_CHECK(ls_world_agree(p->world, predict_share(p, count)));

    size_t size = 0, padded = 0;
    for (size_t slot = 0; slot < count; slot++)
        size += p->texts[slot].length;
    LS_CHECK(share_sizes(p, size, &padded));
    LS_CHECK(ls_world_agree(p->world, join_texts(p, count, padded)));
    LS_CHECK(ls_world_all_gather(p->world, p->mine, padded, p->all));

    for (size_t rank = 0; ls_world_rank(p->world) == 0 && rank < ls_world_size(p->world); rank++)
        fwrite(p->all + rank * padded, 1, p->sizes[rank], stream);
    return LS_OK;
}

ls_status ls_write_predictions(ls_world *world, const ls_model *model, const ls_feeders *feeders,
                               const ls_subset *frames, FILE *stream,
                               void (*show)(size_t done, size_t total)) {
    predictor p = {.world = world, .feeders = feeders, .dataset = frames->dataset, .total = frames->count};
    ls_status status = LS_OK;
    LS_TRY(ls_world_agree(world, ls_check_trained(model, frames)));
    const char *gap = ls_calibration_gap(model);
    if (gap) ls_log(LS_LOG_NOTICE, "%s: it ranks errors, but does not give their size", gap);

    LS_TRY(ls_world_agree(world, allocate(&p, model, frames)));
    LS_TRY(share_sizes(&p, wanted_share(&p), &p.share));
    LS_TRY(ls_world_agree(world, LS_POOL_ALLOC(&p.pool, p.texts, p.share)));

    const size_t round = p.share * ls_world_size(world);
    bool is_broken = false;
    for (size_t start = 0; start < p.total && !is_broken; start += round) {
        LS_TRY(write_round(&p, start, stream));
        if (show) show(ls_min_size(start + round, p.total), p.total);
        is_broken = ls_world_rank(world) == 0 && ferror(stream);
        LS_TRY(ls_world_broadcast(world, &is_broken, sizeof is_broken, 0));
    }
done:
    release(&p);
    return status;
}

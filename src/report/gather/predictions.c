#include "report/gather/predictions.h"

#include <string.h>

#include "base/team.h"
#include "data/meter.h"

enum { LEAST_FRAMES = 16 }; /* however late it is */

/* The run still holds its own part of each device. If the rest is too little, the CPU does the work. */
static void open_feeders(const ls_model *model, ls_effort effort, ls_feeders *feeders) {
    const ls_devices *devices = effort.devices;
    size_t allowances[LS_MOST_DEVICES];
    for (size_t d = 0; d < devices->count; d++)
        allowances[d] = ls_device_free_bytes(devices->list[d]) / 2;

    const ls_feeding feeding = {model, .threads = effort.threads};
    if (ls_feeders_open(feeding, devices->list, allowances, devices->count, feeders) != LS_OK)
        ls_feeders_release(feeders);
}

ls_status ls_evaluators_create(const ls_model *model, ls_effort effort, ls_evaluators *evaluators) {
    *evaluators =
        (ls_evaluators){.spec = ls_model_get_spec(model), .is_committee = ls_model_member_count(model) > 1};
    if (effort.devices) open_feeders(model, effort, &evaluators->feeders);

    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_ALLOC(evaluators->of, effort.threads));
    for (; evaluators->count < effort.threads; evaluators->count++) {
        LS_CHECK(ls_evaluator_create(model, &evaluators->of[evaluators->count]));
        ls_evaluator_keep_for_gradient(evaluators->of[evaluators->count], false);
    }
    return LS_OK;
}

void ls_evaluators_release(ls_evaluators *evaluators) {
    for (size_t i = 0; i < evaluators->count; i++)
        ls_evaluator_destroy(evaluators->of[i]);
    free(evaluators->of);
    ls_feeders_release(&evaluators->feeders);
}

typedef struct {
    const ls_evaluators *evaluators;
    ls_effort effort;
    ls_predicted_frame *frames;
    size_t count;
    const char *path;
} job;

static bool is_too_late(const job *j, size_t index) {
    return index < LEAST_FRAMES ? ls_stop_signal() != 0 : ls_effort_is_spent(j->effort);
}

static ls_sample sample_among(void *frames, size_t index) {
    return ((const ls_predicted_frame *)frames)[index].sample;
}

static ls_status keep_among(void *frames, size_t index, const ls_prediction *prediction) {
    ls_predicted_frame *frame = (ls_predicted_frame *)frames + index;
    frame->energy = prediction->energy;
    memcpy(frame->stress, prediction->stress, sizeof frame->stress);
    memcpy(frame->forces, prediction->forces, 3 * frame->sample.frame.atom_count * sizeof *frame->forces);
    frame->energy_std = prediction->energy_std;
    if (frame->forces_std)
        memcpy(frame->forces_std, prediction->forces_std,
               frame->sample.frame.atom_count * sizeof *frame->forces_std);
    frame->is_done = true;
    return LS_OK;
}

static ls_status predict_frame(void *context, size_t index, size_t worker) {
    const job *j = context;
    const ls_predicted_frame *frame = &j->frames[index];
    if (frame->is_done || is_too_late(j, index)) return LS_OK;
    if (worker == 0) LS_CHECK(ls_meter_report((ls_meter){"measuring", j->path, index, .total = j->count}));

    ls_prediction prediction;
    const ls_status status = ls_evaluate(j->evaluators->of[worker], &frame->sample.frame, &prediction);
    if (status != LS_OK) return ls_sample_blame(&frame->sample, LS_COUNT_LINE, status);
    return keep_among(j->frames, index, &prediction);
}

/* Batches start small and double, so that a slow device keeps to the deadline too. What fails here is left to
 * the CPU, which gives the same bits. */
static void predict_on_devices(const job *j) {
    for (size_t first = 0, count; first < j->count && !is_too_late(j, first); first += count) {
        count = ls_min_size(ls_max_size(first, LEAST_FRAMES), j->count - first);
        const ls_frames_to_predict frames = {count, j->frames + first, sample_among, keep_among};
        if (ls_feeders_predict(&j->evaluators->feeders, &frames) != LS_OK) return;
    }
}

ls_status ls_predict_sample(const ls_evaluators *evaluators, const ls_subset *frames, size_t most_frames,
                            size_t most_atoms, ls_effort effort, ls_pool *pool, ls_predicted_set *predicted) {
    most_frames = ls_min_size(most_frames, frames->count);
    job j = {evaluators, effort, .path = ls_dataset_path(frames->dataset)};
    LS_CHECK(LS_POOL_ALLOC(pool, j.frames, most_frames));

    ls_even_order order = ls_even_order_of(frames);
    for (size_t atoms = 0; j.count < most_frames && atoms < most_atoms; j.count++) {
        ls_predicted_frame *frame = &j.frames[j.count];
        frame->sample = ls_even_order_next(&order);
        LS_CHECK(LS_POOL_ALLOC(pool, frame->forces, 3 * frame->sample.frame.atom_count));
        if (evaluators->is_committee)
            LS_CHECK(LS_POOL_ALLOC(pool, frame->forces_std, frame->sample.frame.atom_count));
        atoms += frame->sample.frame.atom_count;
    }

    if (evaluators->feeders.count) predict_on_devices(&j);
    LS_CHECK(ls_team_run(evaluators->count, j.count, predict_frame, &j));

    *predicted = (ls_predicted_set){.frames = j.frames};
    for (size_t i = 0; i < j.count; i++)
        if (j.frames[i].is_done) j.frames[predicted->count++] = j.frames[i];
    return LS_OK;
}

#include "fit/device/feeders.h"

#include "base/team.h"
#include "fit/device/budget.h"
#include "fit/device/forecast.h"

/* A committee's members have equal parts of the budget. */
static ls_status open_on(ls_feeding feeding, const ls_device_needs *needs, ls_device *device,
                         size_t allowance, ls_feeder **feeders) {
    const size_t members = ls_model_member_count(feeding.model);
    ls_device_budget whole;
    LS_CHECK(ls_device_budget_for(ls_device_get_info(device), allowance, needs, &whole));

    /* The first wave gets half as much again, for the executor's own margin, finer tables and an uneven
     * deal among devices. */
    const ls_feeder_options options = {
        .budget = {whole.wave_bytes / members, whole.store_bytes / members},
        .first_wave_bytes = ls_min_size(needs->batch, whole.wave_bytes) / members / 2 * 3,
        .threads = feeding.threads,
        .repeated = feeding.repeated,
        .pairs = feeding.pairs,
    };
    for (size_t k = 0; k < members; k++)
        LS_CHECK(ls_feeder_create(ls_model_member(feeding.model, k), device, options, &feeders[k]));
    return LS_OK;
}

ls_status ls_feeders_open(ls_feeding feeding, ls_device *const *devices, const size_t *allowances,
                          size_t count, ls_feeders *feeders) {
    *feeders = (ls_feeders){.threads = feeding.threads, .model = feeding.model};
    ls_device_needs needs = feeding.needs ? *feeding.needs : (ls_device_needs){0};
    if (count && !feeding.needs) LS_CHECK(ls_device_needs_find(feeding.model, &(ls_fit_sets){0}, 0, &needs));

    for (size_t d = 0; d < count; d++) {
        feeders->count++;
        LS_CHECK(open_on(feeding, &needs, devices[d], allowances[d], feeders->of[d]));
    }
    return LS_OK;
}

ls_status ls_feeders_open_to_predict(ls_world *world, const ls_model *model, ls_device *const *devices,
                                     size_t count, ls_feeders *feeders) {
    *feeders = (ls_feeders){0};
    size_t allowances[LS_MOST_DEVICES], job_devices;
    LS_CHECK(ls_device_allowances(world, devices, count, allowances, &job_devices));
    const ls_feeding feeding = {model, .threads = ls_world_threads(world)};
    return ls_world_agree(world, ls_feeders_open(feeding, devices, allowances, count, feeders));
}

void ls_feeders_release(ls_feeders *feeders) {
    for (; feeders->count; feeders->count--)
        for (size_t k = 0; k < LS_MAX_MEMBERS; k++)
            ls_feeder_destroy(feeders->of[feeders->count - 1][k]);
}

/* Predictions */

size_t ls_feeders_batch(const ls_feeders *feeders, size_t atoms) {
    enum { ENOUGH_ATOMS = 1 << 17 };
    return feeders->count *
           ls_min_size(ls_divide_up(ENOUGH_ATOMS, ls_max_size(atoms, 1)), LS_MOST_WAVE_FRAMES);
}

/* One device's run of the frames. */
typedef struct {
    const ls_frames_to_predict *frames;
    size_t first, count;
    ls_forecast forecast;
} portion;

typedef struct {
    const ls_feeders *feeders;
    portion *portions;         /* [devices] */
    ls_consensus *consensuses; /* [threads] */
} round_of_frames;

static ls_sample frame_of(void *context, size_t index, size_t *number) {
    const portion *own = context;
    *number = LS_COMES_ONCE;
    return own->frames->frame(own->frames->context, own->first + index);
}

static ls_status queue_portion(void *context, size_t device, size_t worker) {
    (void)worker;
    const round_of_frames *all = context;
    portion *own = &all->portions[device];
    const ls_feed feed = {own->count, .context = own, .frame = frame_of};
    size_t blamed = SIZE_MAX;
    const ls_status status =
        ls_forecast_queue(&own->forecast, all->feeders->model, all->feeders->of[device], &feed, &blamed);
    if (status == LS_OK || blamed == SIZE_MAX) return status;
    const ls_sample sample = frame_of(own, blamed, &(size_t){0});
    return ls_sample_blame(&sample, LS_COUNT_LINE, status);
}

static ls_status hand_out(void *context, size_t index, size_t worker) {
    const round_of_frames *all = context;
    const portion *own = all->portions;
    while (index >= own->first + own->count)
        own++;

    const ls_frames_to_predict *frames = own->frames;
    const ls_sample sample = frames->frame(frames->context, index);
    ls_prediction prediction;
    LS_CHECK(ls_forecast_get(&own->forecast, index - own->first, &sample.frame, &all->consensuses[worker],
                             &prediction));
    return frames->take(frames->context, index, &prediction);
}

static ls_status run_round(round_of_frames *all, const ls_frames_to_predict *frames) {
    const ls_feeders *feeders = all->feeders;
    for (size_t d = 0; d < feeders->count; d++) {
        const size_t first = frames->count * d / feeders->count,
                     end = frames->count * (d + 1) / feeders->count;
        all->portions[d] = (portion){frames, first, .count = end - first};
    }

    /* Even after a failure, no download may be under way when its destination is freed. */
    ls_status status = ls_team_run(feeders->threads, feeders->count, queue_portion, all);
    for (size_t d = 0; d < feeders->count; d++) {
        const ls_status waited = ls_device_wait(ls_feeder_device(feeders->of[d][0]));
        if (waited != LS_OK) status = waited;
    }
    if (status == LS_OK) status = ls_team_run(feeders->threads, frames->count, hand_out, all);

    for (size_t d = 0; d < feeders->count; d++)
        ls_forecast_release(&all->portions[d].forecast);
    for (size_t worker = 0; worker < feeders->threads; worker++)
        ls_consensus_release(&all->consensuses[worker]);
    return status;
}

ls_status ls_feeders_predict(const ls_feeders *feeders, const ls_frames_to_predict *frames) {
    round_of_frames all = {.feeders = feeders};
    ls_status status = LS_ALLOC(all.portions, feeders->count);
    if (status == LS_OK) status = LS_ALLOC(all.consensuses, feeders->threads);
    if (status == LS_OK) status = run_round(&all, frames);
    free(all.portions);
    free(all.consensuses);
    return status;
}

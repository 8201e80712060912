#include "fit/device/feeders.h"

#include "base/team.h"
#include "fit/device/budget.h"
#include "fit/device/feeder.h"
#include "potential/device/results.h"

ls_status ls_feeders_open(ls_feeding feeding, ls_device *const *devices, const size_t *allowances,
                          size_t count, ls_feeders *feeders) {
    *feeders = (ls_feeders){.threads = feeding.threads};
    ls_device_needs needs = feeding.needs ? *feeding.needs : (ls_device_needs){0};
    if (count && !feeding.needs) LS_CHECK(ls_device_needs_find(feeding.model, &(ls_fit_sets){0}, 0, &needs));

    ls_feeder_options options = {
        .threads = feeding.threads, .repeated = feeding.repeated, .pairs = feeding.pairs};
    for (size_t d = 0; d < count; d++, feeders->count++) {
        LS_CHECK(
            ls_device_budget_for(ls_device_get_info(devices[d]), allowances[d], &needs, &options.budget));

        /* The margin is for the executor's own, for finer tables, and for an uneven deal among devices. */
        options.first_wave_bytes = ls_min_size(needs.batch, options.budget.wave_bytes) / 2 * 3;
        LS_CHECK(ls_feeder_create(feeding.model, devices[d], options, &feeders->of[d]));
    }
    return LS_OK;
}

ls_status ls_feeders_open_to_predict(ls_world *world, const ls_model *model, ls_device *const *devices,
                                     size_t count, ls_feeders *feeders) {
    *feeders = (ls_feeders){0};
    size_t allowances[LS_MOST_DEVICES], hands;
    LS_CHECK(ls_device_allowances(world, devices, count, allowances, &hands));
    const ls_feeding feeding = {model, .threads = ls_world_threads(world)};
    return ls_world_agree(world, ls_feeders_open(feeding, devices, allowances, count, feeders));
}

void ls_feeders_release(ls_feeders *feeders) {
    while (feeders->count)
        ls_feeder_destroy(feeders->of[--feeders->count]);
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
    ls_feeder *feeder;
    size_t first, count;
    ls_device_results results;
} portion;

static ls_sample frame_of(void *context, size_t index, size_t *number) {
    const portion *own = context;
    *number = LS_COMES_ONCE;
    return own->frames->frame(own->frames->context, own->first + index);
}

static ls_status fetch_wave(void *context, const ls_wave *wave, size_t first,
                            const ls_frame_record *const *records) {
    (void)first, (void)records;
    ls_device_results_fetch(&((portion *)context)->results, wave);
    return LS_OK;
}

/* The records are not made yet, and the results' room depends on their atoms alone. */
static ls_status expect_results(portion *own) {
    ls_frame_record *outlines = NULL;
    const ls_frame_record **listed = NULL;
    ls_status status = LS_OK;
    LS_TRY(LS_ALLOC(outlines, own->count));
    LS_TRY(LS_ALLOC(listed, own->count)); // NOLINT(bugprone-sizeof-expression): an array of pointers
    for (size_t k = 0; k < own->count; k++) {
        outlines[k].rows[LS_ATOM_ROWS] = frame_of(own, k, &(size_t){0}).frame.atom_count;
        listed[k] = &outlines[k];
    }
    status = ls_device_results_expect(&own->results, listed, own->count);
done:
    free(outlines);
    free(listed);
    return status;
}

static ls_status queue_portion(void *portions, size_t device, size_t worker) {
    (void)worker;
    portion *own = (portion *)portions + device;
    LS_CHECK(expect_results(own));

    const ls_feed feed = {own->count, .context = own, .frame = frame_of, .take_wave = fetch_wave};
    size_t blamed = SIZE_MAX;
    const ls_status status = ls_feeder_run(own->feeder, &feed, &blamed);
    if (status == LS_OK || blamed == SIZE_MAX) return status;
    const ls_sample sample = frame_of(own, blamed, &(size_t){0});
    return ls_sample_blame(&sample, LS_COUNT_LINE, status);
}

static ls_status hand_out(void *portions, size_t index, size_t worker) {
    (void)worker;
    const portion *own = portions;
    while (index >= own->first + own->count)
        own++;

    const ls_frames_to_predict *frames = own->frames;
    const ls_sample sample = frames->frame(frames->context, index);
    const ls_prediction prediction =
        ls_device_prediction(&own->results, index - own->first, ls_frame_volume(&sample.frame));
    return frames->take(frames->context, index, &prediction);
}

ls_status ls_feeders_predict(const ls_feeders *feeders, const ls_frames_to_predict *frames) {
    portion portions[LS_MOST_DEVICES];
    for (size_t d = 0; d < feeders->count; d++) {
        const size_t first = frames->count * d / feeders->count,
                     end = frames->count * (d + 1) / feeders->count;
        portions[d] = (portion){frames, feeders->of[d], first, .count = end - first};
    }

    /* Even after a failure, no download may be under way when its destination is freed. */
    ls_status status = ls_team_run(feeders->threads, feeders->count, queue_portion, portions);
    for (size_t d = 0; d < feeders->count; d++) {
        const ls_status waited = ls_device_wait(ls_feeder_device(feeders->of[d]));
        if (waited != LS_OK) status = waited;
    }
    if (status == LS_OK) status = ls_team_run(feeders->threads, frames->count, hand_out, portions);

    for (size_t d = 0; d < feeders->count; d++)
        ls_device_results_release(&portions[d].results);
    return status;
}

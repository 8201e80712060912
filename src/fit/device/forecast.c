#include "fit/device/forecast.h"

/* One member's way through the frames. */
typedef struct {
    const ls_feed *frames;
    ls_device_results *results;
} member_feed;

static ls_sample frame_of(void *context, size_t index, size_t *number) {
    const ls_feed *frames = ((const member_feed *)context)->frames;
    return frames->frame(frames->context, index, number);
}

static ls_status fetch_wave(void *context, const ls_wave *wave, size_t first,
                            const ls_frame_record *const *records) {
    (void)first, (void)records;
    ls_device_results_fetch(((member_feed *)context)->results, wave);
    return LS_OK;
}

static ls_status expect_results(ls_device_results *results, const ls_feed *frames) {
    ls_device_results_empty(results);
    for (size_t k = 0; k < frames->count; k++)
        LS_CHECK(ls_device_results_expect(results,
                                          frames->frame(frames->context, k, &(size_t){0}).frame.atom_count));
    return LS_OK;
}

ls_status ls_forecast_queue(ls_forecast *self, const ls_model *model, ls_feeder *const *feeders,
                            const ls_feed *frames, size_t *blamed) {
    self->model = model;
    for (size_t member = 0; member < ls_model_member_count(model); member++) {
        member_feed own = {frames, &self->of_members[member]};
        const ls_feed feed = {frames->count, .context = &own, .frame = frame_of, .take_wave = fetch_wave};
        LS_CHECK(expect_results(own.results, frames));
        LS_CHECK(ls_feeder_run(feeders[member], &feed, blamed));
    }
    return LS_OK;
}

ls_status ls_forecast_get(const ls_forecast *self, size_t index, const ls_frame *frame,
                          ls_consensus *consensus, ls_prediction *prediction) {
    return ls_device_consensus(self->of_members, self->model, index, frame, consensus, prediction);
}

void ls_forecast_release(ls_forecast *self) {
    for (size_t member = 0; member < LS_MAX_MEMBERS; member++)
        ls_device_results_release(&self->of_members[member]);
}

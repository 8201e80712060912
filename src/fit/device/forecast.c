#include "fit/device/forecast.h"

/* One member's way through the frames. */
typedef struct {
    const ls_feed *frames;
    ls_device_results *results;
} pass;

static ls_sample frame_of(void *context, size_t index, size_t *number) {
    const ls_feed *frames = ((const pass *)context)->frames;
    return frames->frame(frames->context, index, number);
}

static ls_status fetch_wave(void *context, const ls_wave *wave, size_t first,
                            const ls_frame_record *const *records) {
    (void)first, (void)records;
    ls_device_results_fetch(((pass *)context)->results, wave);
    return LS_OK;
}

/* The records are not made yet, and the results' room depends on their atoms alone. */
static ls_status expect_results(ls_forecast *self, const ls_feed *frames) {
    ls_frame_record *outlines = NULL;
    const ls_frame_record **listed = NULL;
    ls_status status = LS_OK;
    LS_TRY(LS_ALLOC(outlines, frames->count));
    LS_TRY(LS_ALLOC(listed, frames->count)); // NOLINT(bugprone-sizeof-expression): an array of pointers
    for (size_t k = 0; k < frames->count; k++) {
        outlines[k].rows[LS_ATOM_ROWS] = frames->frame(frames->context, k, &(size_t){0}).frame.atom_count;
        listed[k] = &outlines[k];
    }

    for (size_t member = 0; member < ls_model_member_count(self->model); member++)
        LS_TRY(ls_device_results_expect(&self->of_members[member], listed, frames->count));
done:
    free(outlines);
    free(listed);
    return status;
}

ls_status ls_forecast_queue(ls_forecast *self, const ls_model *model, ls_feeder *const *feeders,
                            const ls_feed *frames, size_t *blamed) {
    self->model = model;
    LS_CHECK(expect_results(self, frames));
    for (size_t member = 0; member < ls_model_member_count(model); member++) {
        pass own = {frames, &self->of_members[member]};
        const ls_feed feed = {frames->count, .context = &own, .frame = frame_of, .take_wave = fetch_wave};
        LS_CHECK(ls_feeder_run(feeders[member], &feed, blamed));
    }
    return LS_OK;
}

ls_status ls_forecast_get(const ls_forecast *self, size_t index, const ls_frame *frame,
                          ls_consensus *consensus, ls_prediction *prediction) {
    const size_t members = ls_model_member_count(self->model);
    const double volume = ls_frame_volume(frame);
    if (members == 1) {
        *prediction = ls_device_prediction(self->of_members, index, volume);
        return LS_OK;
    }

    const ls_system whole = {.atom_count = frame->atom_count, .owned_count = frame->atom_count};
    LS_CHECK(ls_consensus_begin(consensus, members, &whole));
    for (size_t member = 0; member < members; member++) {
        const ls_prediction own = ls_device_prediction(&self->of_members[member], index, volume);
        ls_consensus_add(consensus, member, &own);
    }
    *prediction = ls_consensus_finish(consensus, ls_model_calibration(self->model));
    return LS_OK;
}

void ls_forecast_release(ls_forecast *self) {
    for (size_t member = 0; member < LS_MAX_MEMBERS; member++)
        ls_device_results_release(&self->of_members[member]);
}

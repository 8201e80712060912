#include "fit/device/units.h"

#include "engine/device_model.h"
#include "fit/device/budget.h"
#include "fit/device/comparer.h"

_Static_assert(LS_NOT_PLACED == LS_NO_PLACE, "places pass from the executor to the engine as they are");

/* One device, and the units that it has in hand. */
typedef struct {
    const ls_device_units *owner;
    size_t device;
    ls_comparer *comparer;

    const ls_unit *units;
    size_t unit_count;
    ls_compared_frame *frames; /* of a wave */
    size_t *places;            /* [its frames, tensors] */
    size_t frame_capacity, place_capacity;
} hand;

struct ls_device_units {
    ls_fit_parts fit;
    size_t parameter_count, derived_count;
    ls_feeders feeders;
    hand hands[LS_MOST_DEVICES];
};

static const ls_fit_set *set_of(const ls_device_units *self, const ls_unit *unit) {
    return ls_fit_set_of(self->fit.sets, unit->stage, unit->set);
}

static ls_status blame(const ls_device_units *self, const ls_unit *unit, ls_status status) {
    const ls_trainer_model *callbacks = self->fit.callbacks;
    char sample[LS_ERROR_CAPACITY];
    callbacks->describe(callbacks->context, unit->stage, unit->set, unit->samples[0], sample, sizeof sample);
    return ls_fail_within(status, "%s", sample);
}

/* Weights */

static ls_device_places places_of(const ls_device_units *self, const ls_device_tensors *tensors) {
    return (ls_device_places){tensors->buffer, tensors->values, tensors->sums + self->parameter_count,
                              tensors->shares};
}

static ls_status prepare(void *context, size_t device, const ls_device_tensors *tensors) {
    const ls_device_units *self = context;
    const ls_device_places places = places_of(self, tensors);
    return ls_device_prepare(ls_feeder_executor(self->feeders.of[device]), &places);
}

static ls_status pullback(void *context, size_t device, const ls_device_tensors *tensors) {
    const ls_device_units *self = context;
    const ls_device_places places = places_of(self, tensors);
    return ls_device_pull_back(ls_feeder_executor(self->feeders.of[device]), &places);
}

/* Units */

static ls_sample frame_of(void *context, size_t index, size_t *number) {
    const hand *own = context;
    const ls_unit *unit = &own->units[index];
    const ls_fit_sets *sets = own->owner->fit.sets;
    if (sets->train && unit->stage != LS_STAGE_TEST)
        *number = ls_fit_frame_number(sets, unit, unit->samples[0]);
    return ls_subset_sample(&set_of(own->owner, unit)->frames, unit->samples[0]);
}

static ls_status add_terms(hand *own, const ls_wave *wave, const ls_frame_record *const *records,
                           bool is_last) {
    const ls_device_units *self = own->owner;
    const size_t tensors = self->parameter_count + self->derived_count;
    LS_CHECK(LS_RESERVE(own->places, own->place_capacity, wave->frame_count * tensors));
    for (size_t frame = 0; frame < wave->frame_count; frame++)
        for (size_t parameter = 0; parameter < self->parameter_count; parameter++)
            own->places[frame * tensors + parameter] = LS_NO_PLACE;

    ls_device_find_terms(ls_feeder_executor(self->feeders.of[own->device]), records,
                         own->places + self->parameter_count, tensors);
    return ls_engine_add_device_terms(self->fit.engine, own->device, wave->buffer, own->places,
                                      wave->frame_count, is_last);
}

static ls_status take_wave(void *context, const ls_wave *wave, size_t first,
                           const ls_frame_record *const *records) {
    hand *own = context;
    const bool trains = own->units->stage == LS_STAGE_TRAIN,
               is_last = first + wave->frame_count == own->unit_count;
    LS_CHECK(LS_RESERVE(own->frames, own->frame_capacity, wave->frame_count));
    for (size_t k = 0; k < wave->frame_count; k++) {
        own->frames[k].sample = frame_of(own, first + k, &(size_t){0});
        if (trains) own->frames[k].batch = &own->owner->fit.step->batch_counts[own->units[first + k].batch];
    }

    ls_comparer_add_wave(own->comparer, wave, own->frames);
    if (is_last) ls_comparer_fetch(own->comparer);
    return trains ? add_terms(own, wave, records, is_last) : LS_OK;
}

static ls_status run_units(void *context, size_t device, const ls_unit *units, size_t count) {
    ls_device_units *self = context;
    if (count == 0) return LS_OK;
    hand *own = &self->hands[device];
    own->units = units;
    own->unit_count = count;

    const bool trains = units->stage == LS_STAGE_TRAIN;
    const ls_fit_step *step = self->fit.step;
    ls_comparer_begin(own->comparer, (ls_measures){trains ? step->loss : NULL, set_of(self, units)->metrics,
                                                   step->batch_weight});

    size_t blamed = SIZE_MAX;
    const ls_status status =
        ls_feeder_run(self->feeders.of[device], &(ls_feed){count, trains, own, frame_of, take_wave}, &blamed);
    return status != LS_OK && blamed < count ? blame(self, &units[blamed], status) : status;
}

static void expect_units(void *context, size_t device, const ls_unit *units, size_t count) {
    const ls_device_units *self = context;
    hand next = {self, device, .units = units, .unit_count = count};
    ls_feeder_stage(self->feeders.of[device], &(ls_feed){count, true, &next, frame_of, NULL});
}

/* A device's units have one worker, and so the same statistics. */
static ls_status finish_units(void *context, size_t device, const ls_unit *units, size_t count) {
    const ls_device_units *self = context;
    if (count == 0) return LS_OK;
    size_t blamed = SIZE_MAX;
    const ls_status status = ls_comparer_finish(self->hands[device].comparer, units->statistics, &blamed);
    return blamed < count ? blame(self, &units[blamed], status) : status;
}

/* Setting up */

ls_status ls_device_units_needs(const ls_fit_parts *fit, size_t step_frames, ls_device_needs *needs) {
    LS_CHECK(ls_device_needs_find(fit->model, fit->sets, step_frames, needs));
    needs->engine = fit->sets->train ? ls_engine_device_bytes(fit->engine) : 0;
    needs->model +=
        ls_comparer_bytes(ls_model_get_spec(fit->model), fit->sets, fit->callbacks->statistics_bins);
    return LS_OK;
}

static ls_status open_hands(ls_device_units *self, ls_device *const *devices, const size_t *allowances,
                            size_t count, size_t step_frames, size_t threads) {
    const ls_fit_parts *fit = &self->fit;
    ls_model_parameters(fit->model, &self->parameter_count);
    ls_model_derived(fit->model, &self->derived_count);

    ls_device_needs needs;
    const ls_feeding feeding = {fit->model, threads, &needs, ls_fit_numbered_frames(fit->sets),
                                fit->pairs->cache};
    LS_CHECK(ls_device_units_needs(fit, step_frames, &needs));
    LS_CHECK(ls_feeders_open(feeding, devices, allowances, count, &self->feeders));

    for (size_t d = 0; d < count; d++) {
        self->hands[d] = (hand){self, .device = d};
        LS_CHECK(ls_comparer_create(devices[d], ls_model_get_spec(fit->model), fit->sets,
                                    fit->callbacks->statistics_bins, &self->hands[d].comparer));
    }
    return LS_OK;
}

ls_status ls_device_units_create(ls_world *world, const ls_fit_parts *fit, ls_device *const *devices,
                                 size_t count, size_t step_frames, ls_device_units **out) {
    const ls_status allocated = LS_ALLOC(*out, 1);
    LS_CHECK(ls_world_agree(world, allocated));
    LS_CHECK(allocated);
    ls_device_units *self = *out;
    self->fit = *fit;
    const ls_device_model model = {self,      devices,  count,        prepare,
                                   run_units, pullback, finish_units, expect_units};
    LS_CHECK(ls_engine_use_devices(fit->engine, &model));

    size_t allowances[LS_MOST_DEVICES], hands;
    LS_CHECK(ls_device_allowances(world, devices, count, allowances, &hands));
    const size_t own_frames = ls_divide_up(step_frames, hands), threads = ls_world_threads(world);
    return ls_world_agree(world,
                          count ? open_hands(self, devices, allowances, count, own_frames, threads) : LS_OK);
}

void ls_device_units_destroy(ls_device_units *self) {
    if (!self) return;
    for (size_t d = 0; d < self->feeders.count; d++) {
        ls_comparer_destroy(self->hands[d].comparer);
        free(self->hands[d].frames);
        free(self->hands[d].places);
    }
    ls_feeders_release(&self->feeders);
    free(self);
}

const ls_feeders *ls_device_units_feeders(const ls_device_units *self) {
    return &self->feeders;
}

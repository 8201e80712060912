#include "fit/device/units.h"

#include "engine/device_model.h"
#include "fit/device/budget.h"
#include "fit/device/comparer.h"
#include "fit/device/forecast.h"

_Static_assert(LS_NOT_PLACED == LS_NO_PLACE, "places pass from the executor to the engine as they are");

/* A wave that has been evaluated, and is yet to be compared. */
typedef struct {
    ls_wave wave;
    size_t first; /* among the station's units */
    const ls_frame_record *const *records;
} open_wave;

/* One device, and the units that it is working on. */
typedef struct {
    const ls_device_units *owner;
    size_t device;
    ls_comparer *comparer;

    const ls_unit *units;
    size_t unit_count;
    size_t first, end; /* the units that are being fed, which are those of one member */
    open_wave open[LS_MAX_MEMBERS];
    size_t open_count;
    ls_compared_frame *frames; /* of a wave */
    size_t *places;            /* [the open waves' frames, tensors] */
    size_t frame_capacity, place_capacity;

    /* A committee is validated and tested by its mean, which is taken on the host. */
    ls_forecast forecast;
    ls_consensus consensus;
} station;

struct ls_device_units {
    ls_fit_parts fit;
    size_t members;
    size_t parameter_count, derived_count, group_count; /* of one member */
    ls_feeders feeders;
    station stations[LS_MOST_DEVICES];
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

static ls_device *device_of(const ls_device_units *self, size_t device) {
    return ls_feeder_device(self->feeders.of[device][0]);
}

static ls_device_executor *executor_of(const ls_device_units *self, size_t device, size_t member) {
    return ls_feeder_executor(self->feeders.of[device][member]);
}

/* Members share no memory, so what is too small to fill a GPU alone runs side by side. */
static void fork_members(const ls_device_units *self, size_t device) {
    if (self->members > 1) ls_device_fork(device_of(self, device));
}

/* Weights */

/* The engine's number for a member's first derived tensor. */
static size_t first_derived(const ls_device_units *self, size_t member) {
    return self->members * self->parameter_count + member * self->derived_count;
}

static ls_device_places places_of(const ls_device_units *self, const ls_device_tensors *tensors,
                                  size_t member) {
    return (ls_device_places){tensors->buffer, tensors->values + member * self->parameter_count,
                              tensors->sums + first_derived(self, member),
                              tensors->shares + member * self->group_count};
}

static ls_status prepare(void *context, size_t device, const ls_device_tensors *tensors) {
    const ls_device_units *self = context;
    for (size_t member = 0; member < self->members; member++) {
        const ls_device_places places = places_of(self, tensors, member);
        LS_CHECK(ls_device_prepare(executor_of(self, device, member), &places));
    }
    return LS_OK;
}

static ls_status pullback(void *context, size_t device, const ls_device_tensors *tensors) {
    const ls_device_units *self = context;
    ls_status status = LS_OK;
    fork_members(self, device);
    for (size_t member = 0; member < self->members && status == LS_OK; member++) {
        const ls_device_places places = places_of(self, tensors, member);
        status = ls_device_pull_back(executor_of(self, device, member), &places);
    }
    ls_device_join(device_of(self, device));
    return status;
}

/* Waves */

static ls_sample sample_of(const station *own, size_t index) {
    const ls_unit *unit = &own->units[index];
    return ls_subset_sample(&set_of(own->owner, unit)->frames, unit->samples[0]);
}

static ls_sample frame_of(void *context, size_t index, size_t *number) {
    const station *own = context;
    const ls_unit *unit = &own->units[own->first + index];
    const ls_fit_sets *sets = own->owner->fit.sets;
    if (sets->train && unit->stage != LS_STAGE_TEST)
        *number = ls_fit_frame_number(sets, unit, unit->samples[0]);
    return sample_of(own, own->first + index);
}

static bool is_last(const station *own, const open_wave *open) {
    return open->first + open->wave.frame_count == own->unit_count;
}

static ls_status compare_wave(station *own, const open_wave *open) {
    const ls_fit_step *step = own->owner->fit.step;
    LS_CHECK(LS_RESERVE(own->frames, own->frame_capacity, open->wave.frame_count));
    for (size_t k = 0; k < open->wave.frame_count; k++) {
        const ls_unit *unit = &own->units[open->first + k];
        own->frames[k].sample = sample_of(own, open->first + k);
        if (unit->stage != LS_STAGE_TRAIN) continue;
        own->frames[k].batch = &step->batch_counts[unit->batch];
        own->frames[k].weight = ls_fit_step_weight(step, unit, unit->samples[0]);
    }

    ls_comparer_add_wave(own->comparer, &open->wave, own->frames);
    if (is_last(own, open)) ls_comparer_fetch(own->comparer);
    return LS_OK;
}

static ls_status add_terms(station *own) {
    const ls_device_units *self = own->owner;
    const open_wave *const end = own->open + own->open_count;
    const size_t tensors = first_derived(self, self->members), first = own->open->first;
    const size_t count = (end[-1].first + end[-1].wave.frame_count - first) * tensors;
    LS_CHECK(LS_RESERVE(own->places, own->place_capacity, count));
    for (size_t k = 0; k < count; k++)
        own->places[k] = LS_NO_PLACE;

    fork_members(self, own->device);
    for (const open_wave *open = own->open; open < end; open++) {
        const size_t member = own->units[open->first].member;
        ls_device_find_terms(executor_of(self, own->device, member), open->records,
                             own->places + (open->first - first) * tensors + first_derived(self, member),
                             tensors);
    }
    ls_device_join(device_of(self, own->device));

    for (const open_wave *open = own->open; open < end; open++)
        LS_CHECK(ls_engine_add_device_terms(self->fit.engine, own->device, open->wave.buffer,
                                            own->places + (open->first - first) * tensors,
                                            open->wave.frame_count, is_last(own, open)));
    return LS_OK;
}

static ls_status close_waves(station *own) {
    ls_device_join(device_of(own->owner, own->device));
    for (size_t k = 0; k < own->open_count; k++)
        LS_CHECK(compare_wave(own, &own->open[k]));
    if (own->units->stage == LS_STAGE_TRAIN) LS_CHECK(add_terms(own));

    own->open_count = 0;
    fork_members(own->owner, own->device);
    return LS_OK;
}

/* A member's last wave stays open, and runs beside those of the members after it. */
static ls_status take_wave(void *context, const ls_wave *wave, size_t first,
                           const ls_frame_record *const *records) {
    station *own = context;
    const size_t end = own->first + first + wave->frame_count;
    own->open[own->open_count++] = (open_wave){*wave, own->first + first, records};
    return end == own->end && end < own->unit_count ? LS_OK : close_waves(own);
}

/* Units */

/* Moves on to the units of the next member that has any. */
static bool next_member(station *own) {
    own->first = own->end;
    while (own->end < own->unit_count && own->units[own->end].member == own->units[own->first].member)
        own->end++;
    return own->first < own->unit_count;
}

static ls_feeder *current_feeder(const station *own) {
    return own->owner->feeders.of[own->device][own->units[own->first].member];
}

static ls_feed current_feed(station *own) {
    return (ls_feed){own->end - own->first,
                     own->units->stage == LS_STAGE_TRAIN,
                     own,
                     frame_of,
                     take_wave,
                     .keeps_last_wave = own->end < own->unit_count};
}

static bool takes_mean(const ls_device_units *self, const ls_unit *unit) {
    return self->members > 1 && unit->stage != LS_STAGE_TRAIN;
}

/* *blamed counts from the first unit of the member that failed. */
static ls_status feed_members(station *own, size_t *blamed) {
    const ls_device_units *self = own->owner;
    const ls_fit_step *step = self->fit.step;
    const ls_terms *loss = own->units->stage == LS_STAGE_TRAIN ? step->loss : NULL;
    ls_comparer_begin(own->comparer, (ls_measures){loss, set_of(self, own->units)->metrics});

    ls_status status = LS_OK;
    fork_members(self, own->device);
    while (status == LS_OK && next_member(own)) {
        const ls_feed feed = current_feed(own);
        status = ls_feeder_run(current_feeder(own), &feed, blamed);
    }
    ls_device_join(device_of(self, own->device));
    return status;
}

static ls_status run_units(void *context, size_t device, const ls_unit *units, size_t count) {
    ls_device_units *self = context;
    if (count == 0) return LS_OK;
    station *own = &self->stations[device];
    own->units = units;
    own->unit_count = count;
    own->first = own->end = own->open_count = 0;

    size_t blamed = SIZE_MAX;
    const ls_status status =
        takes_mean(self, units)
            ? ls_forecast_queue(&own->forecast, self->fit.model, self->feeders.of[device],
                                &(ls_feed){count, .context = own, .frame = frame_of}, &blamed)
            : feed_members(own, &blamed);
    return status != LS_OK && blamed < count ? blame(self, &units[own->first + blamed], status) : status;
}

static void expect_units(void *context, size_t device, const ls_unit *units, size_t count) {
    for (station next = {context, device, .units = units, .unit_count = count}; next_member(&next);) {
        const ls_feed feed = current_feed(&next);
        ls_feeder_prepare(current_feeder(&next), &feed);
    }
}

static ls_status tally_means(station *own) {
    const ls_fit_parts *fit = &own->owner->fit;
    for (size_t k = 0; k < own->unit_count; k++) {
        const ls_sample sample = sample_of(own, k);
        ls_prediction mean;
        LS_CHECK(ls_forecast_get(&own->forecast, k, &sample.frame, &own->consensus, &mean));
        LS_CHECK(fit->tally(fit->callbacks->context, &own->units[k], &sample, &mean));
    }
    return LS_OK;
}

/* A device's units have one worker, and so the same statistics. */
static ls_status finish_units(void *context, size_t device, const ls_unit *units, size_t count) {
    ls_device_units *self = context;
    if (count == 0) return LS_OK;
    if (takes_mean(self, units)) return tally_means(&self->stations[device]);

    size_t blamed = SIZE_MAX;
    const ls_status status = ls_comparer_finish(self->stations[device].comparer, units->statistics, &blamed);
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

static ls_status open_stations(ls_device_units *self, ls_device *const *devices, const size_t *allowances,
                               size_t count, size_t step_frames, size_t threads) {
    const ls_fit_parts *fit = &self->fit;
    const ls_model *member = ls_model_member(fit->model, 0);
    self->members = ls_model_member_count(fit->model);
    ls_model_parameters(member, &self->parameter_count);
    ls_model_derived(member, &self->derived_count);
    ls_model_groups(member, &self->group_count);

    ls_device_needs needs;
    const ls_feeding feeding = {fit->model, threads, &needs, ls_fit_numbered_frames(fit->sets),
                                fit->pairs->cache};
    LS_CHECK(ls_device_units_needs(fit, step_frames, &needs));
    LS_CHECK(ls_feeders_open(feeding, devices, allowances, count, &self->feeders));

    for (size_t d = 0; d < count; d++) {
        self->stations[d] = (station){self, .device = d};
        LS_CHECK(ls_comparer_create(devices[d], ls_model_get_spec(fit->model), fit->sets,
                                    fit->callbacks->statistics_bins, &self->stations[d].comparer));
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

    size_t allowances[LS_MOST_DEVICES], job_devices;
    LS_CHECK(ls_device_allowances(world, devices, count, allowances, &job_devices));
    const size_t own_frames = ls_divide_up(step_frames, job_devices), threads = ls_world_threads(world);
    return ls_world_agree(world, count ? open_stations(self, devices, allowances, count, own_frames, threads)
                                       : LS_OK);
}

void ls_device_units_destroy(ls_device_units *self) {
    if (!self) return;
    for (size_t d = 0; d < self->feeders.count; d++) {
        ls_comparer_destroy(self->stations[d].comparer);
        free(self->stations[d].frames);
        free(self->stations[d].places);
        ls_forecast_release(&self->stations[d].forecast);
        ls_consensus_release(&self->stations[d].consensus);
    }
    ls_feeders_release(&self->feeders);
    free(self);
}

const ls_feeders *ls_device_units_feeders(const ls_device_units *self) {
    return &self->feeders;
}

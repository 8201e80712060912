#include "fit/device/feeder.h"

#include "atoms/estimate.h"
#include "base/team.h"

/* A worker makes this many records between two looks at the wave's size. */
enum { RECORDS_PER_THREAD = 4 };

/* These fill a GPU. A wave with no gradient ends there, and the next one is made while it runs. */
enum { ENOUGH_EDGES = 1 << 18 };

typedef struct {
    ls_recorder *recorder;
    ls_neighbours neighbours;
} maker;

/* A frame that waits for its wave. */
typedef struct {
    size_t number;
    ls_frame_record own; /* empty if the frame is stored, or if making it failed */
} slot;

struct ls_feeder {
    const ls_model *model;
    ls_device *device;
    ls_device_executor *executor;
    ls_feeder_options options;
    ls_pool pool;
    maker *makers; /* [threads] */

    ls_frame_record **stored; /* [repeated], or NULL for each that is not */
    bool is_store_full;

    /* The frames from `first` on that have their records, and their rows together. */
    const ls_feed *feed;
    size_t first, ready, rows[LS_ROW_KINDS];
    slot slots[LS_MOST_WAVE_FRAMES]; /* a ring */
    const ls_frame_record *records[LS_MOST_WAVE_FRAMES];
};

ls_status ls_feeder_create(const ls_model *model, ls_device *device, ls_feeder_options options,
                           ls_feeder **out) {
    ls_feeder *self = *out = NULL;
    ls_status status = LS_OK;
    LS_TRY(LS_ALLOC(self, 1));
    self->model = model;
    self->device = device;
    self->options = options;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_TRY(LS_POOL_ALLOC(&self->pool, self->stored, options.repeated));
    LS_TRY(LS_POOL_ALLOC(&self->pool, self->makers, options.threads));
    for (size_t k = 0; k < options.threads; k++)
        LS_TRY(ls_recorder_create(model, &self->makers[k].recorder));

    LS_TRY(ls_device_executor_create(model, device, &self->executor));
    LS_TRY(ls_device_executor_reserve(self->executor, options.budget, options.first_wave_bytes));
    *out = self;
    self = NULL;
done:
    ls_feeder_destroy(self);
    return status;
}

void ls_feeder_destroy(ls_feeder *self) {
    if (!self) return;
    for (size_t k = 0; self->stored && k < self->options.repeated; k++) {
        if (self->stored[k]) ls_record_release(self->stored[k]);
        free(self->stored[k]);
    }
    for (size_t k = 0; k < LS_MOST_WAVE_FRAMES; k++)
        ls_record_release(&self->slots[k].own);
    for (size_t k = 0; self->makers && k < self->options.threads; k++) {
        ls_recorder_destroy(self->makers[k].recorder);
        ls_neighbours_release(&self->makers[k].neighbours);
    }

    ls_device_executor_destroy(self->executor);
    ls_pool_release(&self->pool);
    free(self);
}

ls_device *ls_feeder_device(const ls_feeder *self) {
    return self->device;
}

ls_device_executor *ls_feeder_executor(const ls_feeder *self) {
    return self->executor;
}

/* Records */

static slot *slot_of(ls_feeder *self, size_t index) {
    return &self->slots[index % LS_MOST_WAVE_FRAMES];
}

/* The record of a slot's frame. It has no rows until it has been made. */
static const ls_frame_record *record_in(const ls_feeder *self, const slot *place) {
    const ls_frame_record *stored = place->number == LS_COMES_ONCE ? NULL : self->stored[place->number];
    return stored ? stored : &place->own;
}

static bool has_record(const ls_feeder *self, const slot *place) {
    return record_in(self, place)->rows[LS_FRAME_ROWS] > 0;
}

/* A frame that ls_feeder_prepare() has seen is in its slot already. The cache of pairs is kept for frames
 * that will come again and have no room in the store. */
static ls_status make_record(ls_feeder *self, size_t index, size_t seat) {
    slot *place = slot_of(self, index);
    size_t number = LS_COMES_ONCE;
    const ls_sample sample = self->feed->frame(self->feed->context, index, &number);
    if (number == LS_COMES_ONCE || number != place->number) ls_record_release(&place->own);
    place->number = number;
    if (has_record(self, place)) return LS_OK;

    maker *own = &self->makers[seat];
    LS_CHECK(
        place->number != LS_COMES_ONCE && self->is_store_full
            ? ls_pair_cache_find(self->options.pairs, place->number, &sample.frame, &own->neighbours)
            : ls_neighbours_find(&own->neighbours, &sample.frame, ls_model_get_spec(self->model)->r_max));
    const ls_record_labels labels = {sample.energy, sample.forces, (const double *)sample.stress};
    return ls_record_make(own->recorder, &sample.frame, &own->neighbours, &labels, &place->own);
}

static void try_record(void *context, size_t index, size_t seat) {
    ls_feeder *self = context;
    (void)make_record(self, self->first + self->ready + index, seat);
}

static ls_status store(ls_feeder *self, slot *place) {
    if (place->number == LS_COMES_ONCE || self->stored[place->number] || self->is_store_full) return LS_OK;
    ls_frame_record *kept;
    LS_CHECK(LS_ALLOC(kept, 1));
    ls_device_store(self->executor, &place->own);
    self->is_store_full = !place->own.stored;
    if (self->is_store_full) {
        free(kept);
        return LS_OK;
    }

    *kept = place->own;
    self->stored[place->number] = kept;
    place->own = (ls_frame_record){0};
    return LS_OK;
}

/* Refuses a large frame that cannot fit, before its neighbours are searched. Frames that come again were
 * already measured for the budget. */
static ls_status admit(ls_feeder *self, size_t index) {
    const ls_model_spec *spec = ls_model_get_spec(self->model);
    size_t number = LS_COMES_ONCE;
    const ls_frame frame = self->feed->frame(self->feed->context, index, &number).frame;
    if (number != LS_COMES_ONCE || frame.atom_count < LS_LEAST_SAMPLED_ATOMS) return LS_OK;

    const size_t pairs = ls_estimate_pairs(&frame, spec->r_max);
    ls_frame_record outline = {.rows = {[LS_FRAME_ROWS] = 1,
                                        [LS_ATOM_ROWS] = frame.atom_count,
                                        [LS_PAIR_ROWS] = pairs,
                                        [LS_EDGE_ROWS] = 2 * pairs}};
    for (size_t atom = 0; atom < frame.atom_count; atom++) {
        const int32_t type = spec->type_of_element[frame.atomic_numbers[atom]];
        if (type != LS_NO_TYPE) ls_type_set_add(&outline.types, &type, 1);
    }
    return ls_device_admit(self->executor, &outline, self->feed->for_gradient);
}

/* The team makes the records. A failure leaves its message on the worker's thread, so that record is tried
 * again here. */
static ls_status add_records(ls_feeder *self, size_t count, size_t *blamed) {
    for (size_t index = self->first + self->ready; index < self->first + self->ready + count; index++) {
        const ls_status status = admit(self, index);
        if (status != LS_OK) *blamed = index;
        LS_CHECK(status);
    }

    ls_team_share(count, try_record, self);
    for (size_t k = 0; k < count; k++) {
        const size_t index = self->first + self->ready;
        slot *place = slot_of(self, index);
        const ls_status status = has_record(self, place) ? LS_OK : make_record(self, index, 0);
        if (status != LS_OK) *blamed = index;
        LS_CHECK(status);
        LS_CHECK(store(self, place));

        const ls_frame_record *record = self->records[self->ready++] = record_in(self, place);
        for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
            self->rows[kind] += record->rows[kind];
    }
    return LS_OK;
}

/* Waves */

static ls_status gather_wave(ls_feeder *self, size_t *blamed) {
    const bool for_gradient = self->feed->for_gradient;
    const size_t most = ls_min_size(self->feed->count - self->first, LS_MOST_WAVE_FRAMES);
    while (self->ready < most && (for_gradient || self->rows[LS_EDGE_ROWS] < ENOUGH_EDGES)) {
        size_t bytes;
        LS_CHECK(ls_device_wave_bytes(self->executor, self->rows, for_gradient, &bytes));
        if (self->ready > 0 && bytes >= self->options.budget.wave_bytes) break;
        LS_CHECK(
            add_records(self, ls_min_size(most - self->ready, RECORDS_PER_THREAD * ls_team_size()), blamed));
    }
    return LS_OK;
}

static void drop_frames(ls_feeder *self, size_t count) {
    for (size_t k = 0; k < count; k++) {
        for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
            self->rows[kind] -= self->records[k]->rows[kind];
        ls_record_release(&slot_of(self, self->first + k)->own);
    }

    self->first += count;
    self->ready -= count;
    for (size_t k = 0; k < self->ready; k++)
        self->records[k] = self->records[count + k];
}

/* Whether a frame alone is too large for a wave. Any other failure of a wave is the device's own fault. */
static bool is_too_large(ls_feeder *self, const ls_frame_record *record) {
    size_t bytes = 0;
    (void)ls_device_wave_bytes(self->executor, record->rows, self->feed->for_gradient, &bytes);
    return bytes > self->options.budget.wave_bytes;
}

static void begin_feed(ls_feeder *self, const ls_feed *feed) {
    self->feed = feed;
    self->first = self->ready = 0;
    memset(self->rows, 0, sizeof self->rows);
}

void ls_feeder_prepare(ls_feeder *self, const ls_feed *feed) {
    begin_feed(self, feed);
    (void)gather_wave(self, &(size_t){0});
}

ls_status ls_feeder_run(ls_feeder *self, const ls_feed *feed, size_t *blamed) {
    begin_feed(self, feed);
    if (!feed->for_gradient && feed->count > 0) LS_CHECK(ls_device_use_host_weights(self->executor));

    while (self->first < feed->count) {
        LS_CHECK(gather_wave(self, blamed));
        if (is_too_large(self, self->records[0])) *blamed = self->first;

        ls_wave wave;
        LS_CHECK(ls_device_evaluate(self->executor, self->records, self->ready, feed->for_gradient, &wave));
        LS_CHECK(feed->take_wave(feed->context, &wave, self->first, self->records));
        if (feed->keeps_last_wave && self->first + wave.frame_count == feed->count) break;
        drop_frames(self, wave.frame_count);
    }
    return LS_OK;
}

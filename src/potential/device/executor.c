#include "potential/device/executor.h"

#include "potential/device/pair_tables.h"
#include "potential/device/plan.h"
#include "potential/footprint.h"

typedef enum { FORCES, TABULATED, TRAINING, LEAN_FORCES, LEAN_TABULATED, MODES } mode;

struct ls_device_executor {
    const ls_model *model;
    ls_device_weights weights;
    ls_device_pair_tables pair_tables;
    ls_device_budget budget;
    ls_buffer *work, *store;
    size_t stored_bytes;
    size_t large_bytes; /* as in ls_wave_is_lean() */

    /* Each has the room of the largest wave so far. */
    ls_wave_plan plans[MODES];
    bool is_recorded[MODES];

    char *header; /* followed by the records that are not in the store */
    size_t header_capacity;
    size_t frame_count; /* of the last wave */
};

ls_status ls_device_executor_create(const ls_model *model, ls_device *device, ls_device_executor **out) {
    const ls_routine *routines[MODES] = {&model->routines.forces, &model->routines.tabulated,
                                         &model->routines.training, &model->routines.forces,
                                         &model->routines.tabulated};
    ls_device_executor *self = *out = NULL;
    ls_status status = LS_OK;
    LS_TRY(LS_ALLOC(self, 1));
    self->model = model;

    LS_TRY(ls_device_weights_start(&self->weights, model, device));
    LS_TRY(ls_device_pair_tables_start(&self->pair_tables, &self->weights));
    LS_TRY(ls_large_frame_bytes(SIZE_MAX, &self->large_bytes));

    for (mode which = 0; which < MODES; which++) {
        LS_TRY(ls_wave_plan_start(&self->plans[which], model, routines[which]));
        self->plans[which].is_lean = which >= LEAN_FORCES;
    }

    *out = self;
    self = NULL;
done:
    ls_device_executor_destroy(self);
    return status;
}

void ls_device_executor_destroy(ls_device_executor *self) {
    if (!self) return;
    for (mode which = 0; which < MODES; which++)
        ls_wave_plan_release(&self->plans[which]);
    ls_device_weights_release(&self->weights);
    ls_buffer_destroy(self->work);
    ls_buffer_destroy(self->store);
    free(self->header);
    free(self);
}

ls_status ls_device_use_host_weights(ls_device_executor *self) {
    return ls_device_weights_take_from_host(&self->weights);
}

ls_status ls_device_prepare(ls_device_executor *self, const ls_device_places *places) {
    return ls_device_weights_prepare(&self->weights, places);
}

ls_status ls_device_pull_back(ls_device_executor *self, const ls_device_places *places) {
    return ls_device_weights_pull_back(&self->weights, places);
}

/* Memory */

static mode mode_for(const ls_device_executor *self, bool for_gradient) {
    return for_gradient ? TRAINING : self->weights.has_two_body_tables ? TABULATED : FORCES;
}

/* Makes the plan anew if it is for other tables, so that it can tell what a row takes. */
static ls_status follow_tables(ls_device_executor *self, mode which) {
    ls_wave_plan *plan = &self->plans[which];
    bool is_stale = plan->arena.array_count == 0;
    for (size_t k = 0; k < self->model->routines.radial_count; k++) {
        is_stale |= plan->convolutions[k].most_level != ls_room_level(&self->weights, k);
        plan->convolutions[k].most_level = ls_room_level(&self->weights, k);
    }
    is_stale |= plan->is_lean && plan->has_pair_tables != ls_has_all_pair_tables(&self->pair_tables);
    if (!is_stale) return LS_OK;

    plan->has_pair_tables = ls_has_all_pair_tables(&self->pair_tables);
    plan->reads_only_tables = ls_wave_plan_reads_only_tables(plan, &self->weights.layout);
    self->is_recorded[which] = false;
    memset(plan->capacity, 0, sizeof plan->capacity);
    return ls_wave_plan_make(plan, &self->weights.layout);
}

size_t ls_device_model_bytes(const ls_device_executor *self) {
    return self->weights.layout.arena.used;
}

ls_status ls_device_wave_bytes(ls_device_executor *self, const size_t rows[LS_ROW_KINDS], bool for_gradient,
                               size_t *bytes) {
    const mode which = mode_for(self, for_gradient);
    LS_CHECK(follow_tables(self, which));
    *bytes = ls_wave_plan_bytes(&self->plans[which], rows);
    return LS_OK;
}

ls_status ls_device_most_wave_bytes(ls_device_executor *self, const size_t rows[LS_ROW_KINDS],
                                    bool for_gradient, size_t *bytes) {
    const size_t radials = self->model->routines.radial_count;
    ls_wave_plan *plan = &self->plans[mode_for(self, for_gradient)];
    LS_CHECK(ls_device_wave_bytes(self, rows, for_gradient, bytes));

    /* The layers add up, so each in turn takes the finest table or none, whichever needs more. */
    for (size_t k = 0; k < radials; k++) {
        if (!ls_has_table(self->model, k, LS_ONE_TABLE)) continue;
        size_t costliest = plan->convolutions[k].most_level;
        for (size_t level = LS_TABLE_LEVELS - 1; level <= LS_TABLE_LEVELS; level++) {
            plan->convolutions[k].most_level = level;
            LS_CHECK(ls_wave_plan_make(plan, &self->weights.layout));
            if (ls_wave_plan_bytes(plan, rows) <= *bytes) continue;
            *bytes = ls_wave_plan_bytes(plan, rows);
            costliest = level;
        }
        plan->convolutions[k].most_level = costliest;
    }

    plan->arena.array_count = 0; /* it is to be made anew */
    return LS_OK;
}

static ls_status grow_work(ls_device_executor *self, size_t bytes) {
    memset(self->is_recorded, 0, sizeof self->is_recorded);
    ls_buffer_destroy(self->work);
    self->work = NULL;
    return ls_buffer_create(self->weights.device, ls_max_size(ls_min_size(bytes, self->budget.wave_bytes), 1),
                            &self->work);
}

ls_status ls_device_executor_reserve(ls_device_executor *self, ls_device_budget budget,
                                     size_t first_wave_bytes) {
    const size_t most = ls_device_get_info(self->weights.device)->most_buffer_bytes;
    self->budget =
        (ls_device_budget){ls_min_size(budget.wave_bytes, most), ls_min_size(budget.store_bytes, most)};
    LS_CHECK(ls_buffer_create(self->weights.device, ls_max_size(self->budget.store_bytes, 1), &self->store));
    return grow_work(self, first_wave_bytes);
}

void ls_device_store(ls_device_executor *self, ls_frame_record *record) {
    if (record->stored || self->stored_bytes + record->byte_count > self->budget.store_bytes) return;
    ls_buffer_upload(self->store, self->stored_bytes, record->bytes, record->byte_count);
    record->stored = ls_address_in(LS_STORE_BUFFER, self->stored_bytes);
    self->stored_bytes += record->byte_count;

    free(record->bytes);
    record->bytes = NULL;
}

/* Waves */

/* How many of the records fit in the budget, if the plan keeps at least `room`. Sets `rows` to their sums. */
static size_t count_fitting(const ls_device_executor *self, const ls_wave_plan *plan,
                            const size_t room[LS_ROW_KINDS], const ls_frame_record *const *records,
                            size_t count, size_t rows[LS_ROW_KINDS]) {
    memset(rows, 0, LS_ROW_KINDS * sizeof *rows);
    for (size_t taken = 0; taken < count; taken++) {
        size_t needed[LS_ROW_KINDS];
        for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
            needed[kind] = ls_max_size(room[kind], rows[kind] + records[taken]->rows[kind]);
        if (ls_wave_plan_bytes(plan, needed) > self->budget.wave_bytes) return taken;

        for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
            rows[kind] += records[taken]->rows[kind];
    }
    return count;
}

/* Making a new plan costs as much as several steps. So once a plan has grown to the budget, its waves end
 * at the room that it has. It starts again from nothing only if that room holds less than half of the
 * records that could fit. */
static size_t fill_wave(const ls_device_executor *self, ls_wave_plan *plan,
                        const ls_frame_record *const *records, size_t count, size_t rows[LS_ROW_KINDS]) {
    const size_t none[LS_ROW_KINDS] = {0}, most = count_fitting(self, plan, none, records, count, rows);
    if (2 * count_fitting(self, plan, plan->capacity, records, count, rows) < most)
        memset(plan->capacity, 0, sizeof plan->capacity);
    return count_fitting(self, plan, plan->capacity, records, count, rows);
}

/* Idle threads cost little, so a plan grows with a margin if the budget allows. */
static ls_status make_room(ls_device_executor *self, mode which, const size_t rows[LS_ROW_KINDS]) {
    ls_wave_plan *plan = &self->plans[which];
    const size_t spare = plan->is_lean ? 64 : 8;
    size_t ample[LS_ROW_KINDS];
    bool fits = true;
    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++) {
        fits &= rows[kind] <= plan->capacity[kind];
        ample[kind] =
            ls_max_size(plan->capacity[kind], rows[kind] + (kind == LS_FRAME_ROWS ? 0 : rows[kind] / spare));
        plan->capacity[kind] = ls_max_size(plan->capacity[kind], rows[kind]);
    }

    if (!fits) {
        self->is_recorded[which] = false;
        if (ls_wave_plan_bytes(plan, ample) <= self->budget.wave_bytes)
            memcpy(plan->capacity, ample, sizeof ample);
        LS_CHECK(ls_wave_plan_make(plan, &self->weights.layout));
    }

    if (!self->work || plan->arena.used > ls_buffer_bytes(self->work))
        LS_CHECK(grow_work(self, plan->is_lean ? plan->arena.used : plan->arena.used / 4 * 5));
    if (self->is_recorded[which]) return LS_OK;

    const ls_buffer *const buffers[] = {self->weights.buffer, self->work, self->store, self->weights.buffer};
    ls_kernel *const *kernels;
    LS_CHECK(ls_device_weights_kernels(&self->weights, plan->is_lean, &kernels));
    LS_CHECK(ls_schedule_finish(&plan->schedule, self->weights.device, kernels, buffers));
    self->is_recorded[which] = true;
    return LS_OK;
}

static void list_frame(char *header, const ls_wave_plan *plan, const ls_frame_record *record, size_t index,
                       ls_address place) {
    ls_extent *extents = (ls_extent *)header;
    ls_wave_frame *frame = (ls_wave_frame *)(header + ls_offset_of(plan->arrays.graph.frames)) + index;
    *frame = (ls_wave_frame){place, .volume = record->volume};
    for (size_t kind = 0; kind < LS_KEYED_ROWS; kind++) {
        frame->rows[kind] = (ls_extent){extents[kind].count, (int32_t)record->rows[kind]};
        extents[kind].count += (int32_t)record->rows[kind];
    }
    extents[LS_OWNED_EXTENT].count += (int32_t)(record->rows[LS_ATOM_ROWS] - record->ghost_count);

    for (size_t kind = 0, k = 0; kind < LS_KEY_KINDS; kind++) {
        ls_frame_key *keys = (ls_frame_key *)(header + ls_offset_of(plan->arrays.frame_keys[kind]));
        for (const size_t end = k + record->rows[LS_KEYED_ROWS + kind]; k < end; k++)
            keys[extents[LS_KEYED_ROWS + kind].count++] = (ls_frame_key){(int32_t)index, record->keys[k]};
    }
}

/* The records that are not in the store lie right after the header, so one copy sends both. */
static ls_status send_header(ls_device_executor *self, const ls_wave_plan *plan,
                             const ls_frame_record *const *records) {
    size_t bytes = plan->header_bytes;
    for (size_t k = 0; k < self->frame_count; k++)
        bytes += records[k]->stored ? 0 : records[k]->byte_count;
    LS_CHECK(LS_RESERVE(self->header, self->header_capacity, bytes));
    memset(self->header, 0, plan->header_bytes);

    for (size_t k = 0, next = plan->header_bytes; k < self->frame_count; k++) {
        const ls_frame_record *record = records[k];
        list_frame(self->header, plan, record, k,
                   record->stored ? record->stored : ls_address_in(LS_WORK_BUFFER, next));
        if (record->stored) continue;
        memcpy(self->header + next, record->bytes, record->byte_count);
        next += record->byte_count;
    }
    ls_buffer_upload(self->work, 0, self->header, bytes);
    return LS_OK;
}

/* A lean wave is one frame, whose record is too large to be copied on the host. */
static ls_status send_lean_header(ls_device_executor *self, const ls_wave_plan *plan,
                                  const ls_frame_record *record) {
    LS_CHECK(LS_RESERVE(self->header, self->header_capacity, plan->header_bytes));
    memset(self->header, 0, plan->header_bytes);
    list_frame(self->header, plan, record, 0,
               record->stored ? record->stored : ls_address_in(LS_WORK_BUFFER, plan->records_offset));

    ls_buffer_upload(self->work, 0, self->header, plan->header_bytes);
    if (!record->stored)
        ls_buffer_upload(self->work, plan->records_offset, record->bytes, record->byte_count);
    return LS_OK;
}

/* How many of the first records can share their tables by pair, and the types that those have. */
static size_t count_sharing(const ls_device_executor *self, const ls_frame_record *const *records,
                            size_t count, ls_type_set *types) {
    size_t taken = 0;
    *types = (ls_type_set){0};
    while (taken < count &&
           ls_device_pair_tables_admit(&self->pair_tables, types, &records[taken]->types, !taken))
        taken++;
    return taken;
}

/* Chooses the plan for a wave that starts with such a frame, and refuses one that fits in none. */
static ls_status choose_mode(ls_device_executor *self, const size_t rows[LS_ROW_KINDS],
                             const ls_type_set *types, bool for_gradient, mode *which) {
    const size_t available = self->budget.wave_bytes;
    *which = mode_for(self, for_gradient);
    LS_CHECK(follow_tables(self, *which));
    if (!for_gradient &&
        ls_wave_is_lean(rows, ls_wave_plan_bytes(&self->plans[*which], rows), self->large_bytes, available)) {
        *which = *which == FORCES ? LEAN_FORCES : LEAN_TABULATED;
        LS_CHECK(ls_device_pair_tables_send(&self->pair_tables, types));
        LS_CHECK(follow_tables(self, *which));
    }

    if (ls_wave_plan_bytes(&self->plans[*which], rows) <= available) return LS_OK;
    return ls_wave_plan_refuse(&self->plans[*which], rows, self->weights.device, available);
}

ls_status ls_device_admit(ls_device_executor *self, const ls_frame_record *outline, bool for_gradient) {
    return choose_mode(self, outline->rows, &outline->types, for_gradient, &(mode){0});
}

ls_status ls_device_evaluate(ls_device_executor *self, const ls_frame_record *const *records, size_t count,
                             bool for_gradient, ls_wave *wave) {
    mode which;
    LS_CHECK(choose_mode(self, records[0]->rows, &records[0]->types, for_gradient, &which));
    ls_wave_plan *plan = &self->plans[which];

    size_t rows[LS_ROW_KINDS];
    ls_type_set types;
    if (!for_gradient) count = count_sharing(self, records, plan->is_lean ? 1 : count, &types);
    self->frame_count = fill_wave(self, plan, records, count, rows);

    LS_CHECK(make_room(self, which, rows));
    LS_CHECK(plan->is_lean ? send_lean_header(self, plan, records[0]) : send_header(self, plan, records));
    if (!for_gradient) {
        count_sharing(self, records, self->frame_count, &types);
        LS_CHECK(ls_device_pair_tables_send(&self->pair_tables, &types));
        ls_device_pair_tables_direct(&self->pair_tables, self->work, plan->arrays.rows[LS_PAIR_ROWS].extent);
    }

    ls_schedule_run(&plan->schedule, 0);
    *wave = ls_wave_of_plan(plan, self->work, rows);
    return LS_OK;
}

/* The derived tensor that some terms belong to. Those of a table belong to the tensor of its present
 * level. */
static size_t tensor_for(const ls_device_executor *self, size_t derived) {
    for (size_t k = 0; k < self->model->routines.radial_count; k++)
        if (ls_has_table(self->model, k, LS_ONE_TABLE) &&
            derived == self->model->routines.radials[k].first_table)
            return derived + self->weights.levels[k];
    return derived;
}

static void place_terms(const ls_device_executor *self, const ls_frame_record *const *records, size_t derived,
                        size_t *places, size_t stride) {
    const ls_term_rows *terms = &self->plans[TRAINING].arrays.terms[derived];
    size_t next = ls_offset_of(terms->at);
    places += tensor_for(self, derived);

    for (size_t frame = 0; frame < self->frame_count; frame++, places += stride) {
        const size_t *rows = records[frame]->rows;
        size_t first_key = 0;
        for (int kind = LS_KEYED_ROWS; terms->key && kind < ls_keyed_rows(terms->key); kind++)
            first_key += rows[kind];

        for (size_t k = 0; k < rows[terms->key ? ls_keyed_rows(terms->key) : LS_FRAME_ROWS];
             k++, next += terms->row_bytes)
            places[terms->key ? records[frame]->keys[first_key + k] : 0] = next;
    }
}

void ls_device_find_terms(ls_device_executor *self, const ls_frame_record *const *records, size_t *places,
                          size_t stride) {
    const ls_wave_plan *plan = &self->plans[TRAINING];
    const size_t count = self->model->weights.derived_count;
    ls_schedule_run(&plan->schedule, 1);

    for (size_t frame = 0; frame < self->frame_count; frame++)
        for (size_t derived = 0; derived < count; derived++)
            places[frame * stride + derived] = LS_NOT_PLACED;
    for (size_t derived = 0; derived < count; derived++)
        if (plan->arrays.terms[derived].at) place_terms(self, records, derived, places, stride);
}

#include "potential/device/members.h"

#include "base/device/cap.h"

static const ls_routine *routine_for(const ls_device_weights *weights, ls_purpose purpose) {
    const ls_routines *routines = &weights->layout.model->routines;
    if (purpose == LS_FOR_FEATURES) return &routines->features.routine;
    if (ls_runs_flux_routine(routines, purpose == LS_FOR_FLUX)) return &routines->flux;
    return weights->has_two_body_tables ? &routines->tabulated : &routines->forces;
}

static ls_status start_plan(ls_device_member *member, ls_purpose purpose) {
    const ls_device_weights *weights = &member->weights;
    const ls_model *model = weights->layout.model;
    ls_wave_plan *plan = &member->plans[purpose];
    LS_CHECK(ls_wave_plan_start(plan, model, routine_for(weights, purpose)));
    plan->is_given_graph = true;
    plan->has_flux = purpose == LS_FOR_FLUX;
    for (size_t k = 0; k < model->routines.radial_count; k++)
        plan->convolutions[k].most_level = ls_room_level(weights, k);
    return ls_wave_plan_make(plan, &weights->layout); /* so that it can tell what a row takes */
}

ls_status ls_device_members_start(ls_device_members *self, const ls_model *model, ls_device *device) {
    self->device = device;
    LS_CHECK(ls_device_memory_cap(&self->most_bytes));
    self->most_bytes = ls_min_size(self->most_bytes, ls_device_get_info(device)->most_buffer_bytes);
    LS_CHECK(LS_ALLOC(self->at, ls_model_member_count(model)));
    self->count = ls_model_member_count(model);

    for (size_t k = 0; k < self->count; k++) {
        ls_device_member *member = &self->at[k];
        LS_CHECK(ls_device_weights_start(&member->weights, ls_model_member(model, k), device));
        LS_CHECK(ls_device_weights_take_from_host(&member->weights));
        LS_CHECK(ls_device_pair_tables_start(&member->pair_tables, &member->weights));
        for (ls_purpose purpose = 0; purpose < LS_PURPOSES; purpose++)
            if (k < ls_members_for(self, purpose)) LS_CHECK(start_plan(member, purpose));
    }
    return LS_OK;
}

void ls_device_members_release(ls_device_members *self) {
    for (size_t k = 0; k < self->count; k++) {
        for (ls_purpose purpose = 0; purpose < LS_PURPOSES; purpose++)
            ls_wave_plan_release(&self->at[k].plans[purpose]);
        ls_device_weights_release(&self->at[k].weights);
    }
    free(self->at);
    ls_buffer_destroy(self->work);
}

/* Room */

bool ls_device_members_have_room(const ls_device_members *self, ls_purpose purpose,
                                 const size_t rows[LS_ROW_KINDS]) {
    bool fits = true;
    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
        fits &= rows[kind] <= self->at->plans[purpose].capacity[kind];
    return fits;
}

/* A tenth of what is free is left for the drivers. */
static size_t available_bytes(const ls_device_members *self) {
    const size_t held = self->work ? ls_buffer_bytes(self->work) : 0;
    return ls_min_size(self->most_bytes, held + ls_device_free_bytes(self->device) / 10 * 9);
}

static size_t bytes_for(const ls_device_members *self, ls_purpose purpose, const size_t rows[LS_ROW_KINDS]) {
    size_t most = 0;
    for (size_t k = 0; k < ls_members_for(self, purpose); k++)
        most = ls_max_size(most, ls_wave_plan_bytes(&self->at[k].plans[purpose], rows));
    return most;
}

static ls_status refuse(const ls_device_members *self, size_t atoms, size_t bytes) {
    const char *title = ls_device_get_info(self->device)->title;
    if (bytes == SIZE_MAX)
        return ls_fail(LS_ERR_MEMORY, "%zu atoms are more than %s can take at once; use the CPU", atoms,
                       title);
    return ls_fail(LS_ERR_MEMORY, "%zu atoms need %.1f MB on %s, which has %.1f MB for them; use the CPU",
                   atoms, (double)bytes / 1e6, title, (double)available_bytes(self) / 1e6);
}

ls_status ls_device_members_make_room(ls_device_members *self, ls_purpose purpose,
                                      const size_t rows[LS_ROW_KINDS]) {
    const size_t available = available_bytes(self), least = bytes_for(self, purpose, rows);
    if (least > available) return refuse(self, rows[LS_ATOM_ROWS], least);

    size_t ample[LS_ROW_KINDS], lasting[LS_ROW_KINDS];
    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++) {
        ample[kind] = ls_with_margin(rows[kind]);
        lasting[kind] = ls_max_size(ample[kind], self->at->plans[purpose].capacity[kind]);
    }
    const size_t *chosen = bytes_for(self, purpose, lasting) <= available ? lasting
                           : bytes_for(self, purpose, ample) <= available ? ample
                                                                          : rows;

    self->is_recorded[purpose] = false;
    for (size_t k = 0; k < ls_members_for(self, purpose); k++) {
        ls_wave_plan *plan = &self->at[k].plans[purpose];
        memcpy(plan->capacity, chosen, sizeof plan->capacity);
        LS_CHECK(ls_wave_plan_make(plan, &self->at[k].weights.layout));
    }
    return LS_OK;
}

void ls_device_members_drop_room(ls_device_members *self) {
    for (ls_purpose purpose = 0; purpose < LS_PURPOSES; purpose++)
        memset(self->at->plans[purpose].capacity, 0, sizeof self->at->plans->capacity);
}

ls_status ls_device_members_reserve(ls_device_members *self, size_t bytes) {
    if (self->work && bytes <= ls_buffer_bytes(self->work)) return LS_OK;
    memset(self->is_recorded, 0, sizeof self->is_recorded);
    ls_buffer_destroy(self->work);
    return ls_buffer_create(self->device, bytes, &self->work);
}

ls_status ls_device_members_record(ls_device_members *self, ls_purpose purpose, size_t scratch_bytes) {
    size_t bytes = self->at->plans[purpose].graph_bytes + scratch_bytes;
    for (size_t k = 0; k < ls_members_for(self, purpose); k++)
        bytes = ls_max_size(bytes, self->at[k].plans[purpose].arena.used);
    LS_CHECK(ls_device_members_reserve(self, bytes));

    for (size_t k = 0; k < ls_members_for(self, purpose) && !self->is_recorded[purpose]; k++) {
        const ls_device_weights *weights = &self->at[k].weights;
        const ls_buffer *const buffers[] = {weights->buffer, self->work, self->work, weights->buffer};
        LS_CHECK(ls_schedule_finish(&self->at[k].plans[purpose].schedule, self->device, weights->kernels,
                                    buffers));
    }
    self->is_recorded[purpose] = true;
    return LS_OK;
}

#include "potential/device/members.h"

#include "base/device/cap.h"
#include "potential/footprint.h"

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
    LS_CHECK(ls_large_frame_bytes(SIZE_MAX, &self->large_bytes));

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

ls_status ls_device_members_send_tables(ls_device_members *self, ls_purpose purpose,
                                        const ls_type_set *types) {
    for (size_t k = 0; k < ls_members_for(self, purpose); k++)
        LS_CHECK(ls_device_pair_tables_send(&self->at[k].pair_tables, types));
    return LS_OK;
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
        ls_device_weights *weights = &self->at[k].weights;
        ls_wave_plan *plan = &self->at[k].plans[purpose];
        ls_kernel *const *kernels;
        LS_CHECK(ls_device_weights_kernels(weights, plan->is_lean, &kernels));
        const ls_buffer *const buffers[] = {weights->buffer, self->work, self->work, weights->buffer};
        LS_CHECK(ls_schedule_finish(&plan->schedule, self->device, kernels, buffers));
    }

    self->is_recorded[purpose] = true;
    return LS_OK;
}

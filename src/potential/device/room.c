#include "potential/device/room.h"

#include "base/quota.h"
#include "potential/footprint.h"

bool ls_device_members_have_room(const ls_device_members *self, ls_purpose purpose,
                                 const size_t rows[LS_ROW_KINDS]) {
    bool fits = true;
    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
        fits &= rows[kind] <= self->at->plans[purpose].capacity[kind];

    for (size_t k = 0; k < ls_members_for(self, purpose); k++) {
        const ls_wave_plan *plan = &self->at[k].plans[purpose];
        fits &= !plan->is_lean || plan->has_pair_tables == ls_has_all_pair_tables(&self->at[k].pair_tables);
    }
    return fits;
}

void ls_device_members_drop_room(ls_device_members *self) {
    for (ls_purpose purpose = 0; purpose < LS_PURPOSES; purpose++)
        memset(self->at->plans[purpose].capacity, 0, sizeof self->at->plans->capacity);
}

/* A tenth of what is free is left for the lists and the drivers. A device that is no GPU uses the memory of
 * the process. */
static size_t available_bytes(const ls_device_members *self) {
    const size_t held = self->work ? ls_buffer_bytes(self->work) : 0;
    size_t left = ls_device_free_bytes(self->device);
    if (!ls_device_get_info(self->device)->is_gpu) left = ls_min_size(left, ls_memory_left(""));
    return ls_min_size(self->most_bytes, held + left / 10 * 9);
}

static const ls_wave_plan *largest_plan(const ls_device_members *self, ls_purpose purpose,
                                        const size_t rows[LS_ROW_KINDS]) {
    const ls_wave_plan *largest = &self->at->plans[purpose];
    for (size_t k = 1; k < ls_members_for(self, purpose); k++)
        if (ls_wave_plan_bytes(&self->at[k].plans[purpose], rows) > ls_wave_plan_bytes(largest, rows))
            largest = &self->at[k].plans[purpose];
    return largest;
}

static size_t bytes_for(const ls_device_members *self, ls_purpose purpose, const size_t rows[LS_ROW_KINDS]) {
    return ls_wave_plan_bytes(largest_plan(self, purpose, rows), rows);
}

/* The members share their graph, so it has the pairs' lengths and keys if any member needs them. */
static ls_status make_plans(ls_device_members *self, ls_purpose purpose, bool is_lean,
                            const size_t capacity[LS_ROW_KINDS]) {
    const size_t count = ls_members_for(self, purpose);
    bool reads_only_tables = true;
    for (size_t k = 0; k < count; k++) {
        ls_wave_plan *plan = &self->at[k].plans[purpose];
        plan->has_pair_tables = ls_has_all_pair_tables(&self->at[k].pair_tables);
        reads_only_tables &= ls_wave_plan_reads_only_tables(plan, &self->at[k].weights.layout);
    }

    self->is_recorded[purpose] = false;
    for (size_t k = 0; k < count; k++) {
        ls_wave_plan *plan = &self->at[k].plans[purpose];
        plan->is_lean = is_lean;
        plan->reads_only_tables = reads_only_tables;
        memcpy(plan->capacity, capacity, sizeof plan->capacity);
        LS_CHECK(ls_wave_plan_make(plan, &self->at[k].weights.layout));
    }
    return LS_OK;
}

/* Makes the plans ordinary or lean, with no room yet, and refuses rows that fit in neither. */
static ls_status choose_plans(ls_device_members *self, ls_purpose purpose, const size_t rows[LS_ROW_KINDS],
                              size_t available) {
    static const size_t none[LS_ROW_KINDS];
    LS_CHECK(make_plans(self, purpose, false, none));
    if (purpose != LS_FOR_FLUX &&
        ls_wave_is_lean(rows, bytes_for(self, purpose, rows), self->large_bytes, available))
        LS_CHECK(make_plans(self, purpose, true, none));

    if (bytes_for(self, purpose, rows) <= available) return LS_OK;
    return ls_wave_plan_refuse(largest_plan(self, purpose, rows), rows, self->device, available);
}

ls_status ls_device_members_admit(ls_device_members *self, ls_purpose purpose,
                                  const size_t rows[LS_ROW_KINDS]) {
    return choose_plans(self, purpose, rows, available_bytes(self));
}

/* It takes the most generous room that fits: the margin and all the earlier room, the margin alone, or
 * just the rows. A lean wave is large, so its counts vary little and its margin is small. */
ls_status ls_device_members_make_room(ls_device_members *self, ls_purpose purpose,
                                      const size_t rows[LS_ROW_KINDS]) {
    const ls_wave_plan *first = &self->at->plans[purpose];
    const size_t available = available_bytes(self);
    const bool was_lean = first->is_lean;
    size_t ample[LS_ROW_KINDS], lasting[LS_ROW_KINDS];
    memcpy(lasting, first->capacity, sizeof lasting);
    LS_CHECK(choose_plans(self, purpose, rows, available));

    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++) {
        ample[kind] = first->is_lean ? rows[kind] + rows[kind] / 64 : ls_with_margin(rows[kind]);
        lasting[kind] = ls_max_size(ample[kind], first->is_lean == was_lean ? lasting[kind] : 0);
    }

    const size_t *chosen = bytes_for(self, purpose, lasting) <= available ? lasting
                           : bytes_for(self, purpose, ample) <= available ? ample
                                                                          : rows;
    return make_plans(self, purpose, first->is_lean, chosen);
}

#include "potential/device/pair_tables.h"

#include "base/team.h"

ls_status ls_device_pair_tables_start(ls_device_pair_tables *self, ls_device_weights *weights) {
    const ls_model *model = weights->layout.model;
    self->weights = weights;
    LS_CHECK(ls_pair_tables_create(&weights->pool, &model->cpu, &self->made));
    return LS_POOL_ALLOC(&weights->pool, self->places,
                         self->made ? model->spec.type_count * model->spec.type_count : 0);
}

bool ls_device_pair_tables_admit(const ls_device_pair_tables *self, ls_type_set *wave,
                                 const ls_type_set *frame, bool is_first) {
    if (!self->made) return true;

    ls_type_set both = *wave;
    ls_type_set_add(&both, frame->at, frame->count);
    const bool all_have_many = !ls_types_are_few(frame) && (is_first || !ls_types_are_few(wave));
    if (!ls_types_are_few(&both) && !all_have_many) return false;
    *wave = both;
    return true;
}

/* Sends one radial network's new tables, and their places. Returns whether every pair of the types has a
 * table. */
static bool send_network(const ls_device_pair_tables *self, size_t radial, const ls_type_set *types) {
    const ls_model_layout *layout = &self->weights->layout;
    const ls_radial_layout *placed = &layout->radials[radial];
    const size_t row_bytes = layout->model->routines.radials[radial].width * layout->element_size;
    for (size_t k = 0; k < LS_PAIR_SLOTS; k++) {
        const ls_pair_slot *slot = &self->made->slots[k];
        if (slot->version && slot->version != self->sent_versions[k] && slot->by_radial[radial].intervals)
            ls_buffer_upload(
                self->weights->buffer, ls_offset_of(placed->tables) + k * ls_pair_slot_rows() * row_bytes,
                slot->by_radial[radial].rows, ls_spline_rows(slot->by_radial[radial].intervals) * row_bytes);
    }

    const size_t type_count = layout->model->spec.type_count;
    bool has_all = true;
    for (size_t k = 0; k < types->count * types->count; k++) {
        const size_t to = (size_t)types->at[k / types->count], from = (size_t)types->at[k % types->count];
        const size_t intervals = ls_pair_table_of(self->made, radial, to, from)->intervals;
        self->places[ls_key_of(LS_BY_BOTH, to, from, type_count)] = (ls_table_place){
            (int32_t)(self->made->slot_of[to][from] * ls_pair_slot_rows()), (int32_t)intervals};
        has_all &= intervals > 0;
    }
    ls_buffer_upload(self->weights->buffer, ls_offset_of(placed->pair_places), self->places,
                     type_count * type_count * sizeof *self->places);
    return has_all;
}

static bool has_places(const ls_device_pair_tables *self, const ls_type_set *types) {
    bool found = self->placed_version == self->made->last_version && self->placed.count == types->count;
    for (size_t k = 0; k < types->count; k++)
        found &= ls_type_set_has(&self->placed, (size_t)types->at[k]);
    return found;
}

ls_status ls_device_pair_tables_send(ls_device_pair_tables *self, const ls_type_set *wave) {
    self->reads_tables = ls_types_are_few(wave);
    if (!self->made || !self->reads_tables) return LS_OK;

    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = ls_pair_tables_hold(self->made, wave);
    ls_float_modes_leave(&modes);
    if (status != LS_OK || has_places(self, wave)) return status;

    const ls_model *model = self->weights->layout.model;
    self->has_all = true;
    for (size_t k = 0; k < model->routines.radial_count; k++)
        if (ls_has_table(model, k, LS_TABLES_BY_PAIR)) self->has_all &= send_network(self, k, wave);
    for (size_t k = 0; k < LS_PAIR_SLOTS; k++)
        self->sent_versions[k] = self->made->slots[k].version;
    self->placed = *wave;
    self->placed_version = self->made->last_version;
    return LS_OK;
}

void ls_device_pair_tables_direct(const ls_device_pair_tables *self, const ls_buffer *work,
                                  ls_address extent) {
    const bool is_used[] = {!ls_has_all_pair_tables(self), self->reads_tables};
    for (size_t k = 0; k < LS_COUNT(is_used) && self->made; k++) {
        const size_t offset = ls_offset_of(self->weights->layout.pair_extents) + k * sizeof(ls_extent);
        if (is_used[k])
            ls_buffer_copy(self->weights->buffer, offset, work, ls_offset_of(extent), sizeof(ls_extent));
        else
            ls_buffer_clear(self->weights->buffer, offset, sizeof(ls_extent));
    }
}

#include "potential/device/pair_tables.h"

#include "base/team.h"

ls_status ls_device_pair_tables_start(ls_device_pair_tables *self, ls_device_weights *weights) {
    const ls_model *model = weights->layout.model;
    self->weights = weights;
    LS_CHECK(ls_pair_tables_create(&weights->pool, &model->cpu, &self->made));
    return LS_POOL_ALLOC(&weights->pool, self->places,
                         self->made ? model->spec.type_count * model->spec.type_count : 0);
}

size_t ls_device_pair_tables_limit(const ls_device_pair_tables *self, const ls_frame_record *const *records,
                                   size_t count) {
    ls_type_set all = {0};
    for (size_t k = 0; k < count && self->made; k++) {
        const ls_type_set *own = &records[k]->types;
        if (ls_types_are_few(own) != ls_types_are_few(&records[0]->types)) return k;
        if (ls_types_are_few(own)) ls_type_set_add(&all, own->at, own->count);
        if (!ls_types_are_few(&all)) return k;
    }
    return count;
}

/* Returns whether every pair of the types has a table. */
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

static ls_status send_tables(ls_device_pair_tables *self, const ls_frame_record *const *records, size_t count,
                             bool *has_all) {
    ls_type_set types = {0};
    for (size_t k = 0; k < count; k++)
        ls_type_set_add(&types, records[k]->types.at, records[k]->types.count);

    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = ls_pair_tables_hold(self->made, &types);
    ls_float_modes_leave(&modes);
    LS_CHECK(status);

    const ls_model *model = self->weights->layout.model;
    for (size_t k = 0; k < model->routines.radial_count; k++)
        if (ls_has_table(model, k, LS_TABLES_BY_PAIR)) *has_all &= send_network(self, k, &types);
    for (size_t k = 0; k < LS_PAIR_SLOTS; k++)
        self->sent_versions[k] = self->made->slots[k].version;
    return LS_OK;
}

ls_status ls_device_pair_tables_send(ls_device_pair_tables *self, const ls_frame_record *const *records,
                                     size_t count) {
    if (!self->made) return LS_OK;
    const bool reads_tables = ls_types_are_few(&records[0]->types);
    bool has_all = reads_tables;
    if (reads_tables) LS_CHECK(send_tables(self, records, count, &has_all));

    int32_t pairs = 0;
    for (size_t k = 0; k < count; k++)
        pairs += (int32_t)records[k]->rows[LS_PAIR_ROWS];
    const ls_extent extents[] = {{0, has_all ? 0 : pairs}, {0, reads_tables ? pairs : 0}};
    ls_buffer_upload(self->weights->buffer, ls_offset_of(self->weights->layout.pair_extents), extents,
                     sizeof extents);
    return LS_OK;
}

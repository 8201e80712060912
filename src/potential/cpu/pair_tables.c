#include "potential/cpu/pair_tables.h"

ls_status ls_pair_tables_create(ls_pool *pool, const ls_cpu_model *model, ls_pair_tables **out) {
    const ls_routines *routines = model->routines;
    *out = NULL;
    if (!ls_radials_have_pair_tables(routines->radials, routines->radial_count, model->cpu.kernels.dtype))
        return LS_OK;

    LS_CHECK(LS_POOL_ALLOC(pool, *out, 1));
    (*out)->model = model;
    (*out)->pool = pool;
    (*out)->is_directed = ls_radials_are_directed(routines->radials, routines->radial_count);
    return LS_POOL_ALLOC(pool, (*out)->fitting, routines->radial_count);
}

/* The table is fitted in the slot's own rows. */
static ls_status make_table(ls_pair_tables *self, ls_pair_slot *slot, size_t radial) {
    ls_table *table = &self->fitting[radial];
    struct ls_slot_table *made = &slot->by_radial[radial];
    if (!table->jumps)
        LS_CHECK(ls_table_create(self->pool, &self->model->cpu,
                                 &self->model->radials[radial].network->on_grid, table));

    if (!made->rows)
        made->rows =
            ls_pool_alloc(self->pool, 1, ls_table_bytes(table, ls_level_intervals(LS_PAIR_TABLE_LEVELS - 1)));
    if (!made->rows) return LS_ERR_MEMORY;

    table->level_count = LS_PAIR_TABLE_LEVELS;
    table->receiver_type = slot->receiver;
    table->sender_type = slot->sender;
    table->rows = made->rows;
    ls_table_fit(table);
    made->intervals = ls_table_intervals(table);
    return LS_OK;
}

static ls_status fill_slot(ls_pair_tables *self, ls_pair_slot *slot, size_t receiver, size_t sender) {
    const ls_routines *routines = self->model->routines;
    *slot = (ls_pair_slot){receiver, sender, .by_radial = slot->by_radial};
    if (!slot->by_radial) LS_CHECK(LS_POOL_ALLOC(self->pool, slot->by_radial, routines->radial_count));
    for (size_t k = 0; k < routines->radial_count; k++)
        if (routines->radials[k].tabulation == LS_TABLES_BY_PAIR) LS_CHECK(make_table(self, slot, k));

    slot->version = ++self->last_version;
    return LS_OK;
}

/* The slot that has the pair, or else the first that none of `types` needs. So only as many slots get
 * memory as one frame has needed at once. */
static ls_pair_slot *find_slot(ls_pair_tables *self, const ls_type_set *types, size_t receiver,
                               size_t sender) {
    ls_pair_slot *spare = NULL;
    for (ls_pair_slot *slot = self->slots + LS_PAIR_SLOTS; slot-- > self->slots;) {
        if (slot->version && slot->receiver == receiver && slot->sender == sender) return slot;
        if (!slot->version || !ls_type_set_has(types, slot->receiver) ||
            !ls_type_set_has(types, slot->sender))
            spare = slot;
    }
    return spare;
}

static ls_status hold_pair(ls_pair_tables *self, const ls_type_set *types, size_t to, size_t from) {
    const bool swaps = !self->is_directed && to > from;
    const size_t receiver = swaps ? from : to, sender = swaps ? to : from;
    ls_pair_slot *slot = find_slot(self, types, receiver, sender);
    if (!slot->version || slot->receiver != receiver || slot->sender != sender)
        LS_CHECK(fill_slot(self, slot, receiver, sender));

    self->slot_of[to][from] = (uint8_t)(slot - self->slots);
    return LS_OK;
}

ls_status ls_pair_tables_hold(ls_pair_tables *self, const ls_type_set *types) {
    for (size_t k = 0; k < LS_PAIR_SLOTS && self->made_for != self->model->preparations; k++)
        self->slots[k].version = 0;
    self->made_for = self->model->preparations;

    for (size_t i = 0; i < types->count; i++)
        for (size_t j = 0; j < types->count; j++)
            LS_CHECK(hold_pair(self, types, (size_t)types->at[i], (size_t)types->at[j]));
    return LS_OK;
}

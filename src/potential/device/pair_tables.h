/* Keeps a device's copy of the tables by pair of types, which the host makes. cpu/pair_tables.h has the
 * rules. */
#ifndef LS_POTENTIAL_DEVICE_PAIR_TABLES_H
#define LS_POTENTIAL_DEVICE_PAIR_TABLES_H

#include "potential/device/weights.h"

typedef struct {
    ls_device_weights *weights;
    ls_pair_tables *made; /* NULL if the model has none */
    size_t sent_versions[LS_PAIR_SLOTS];
    ls_table_place *places; /* by LS_BY_BOTH, for one network at a time */

    ls_type_set placed;         /* the types whose places the device has */
    size_t placed_version;      /* the `last_version` of `made` when those were sent */
    bool has_all, reads_tables; /* each pair of those types has a table; the wave has few enough types */
} ls_device_pair_tables;

/* It lives in the weights' pool. */
ls_status ls_device_pair_tables_start(ls_device_pair_tables *self, ls_device_weights *weights);

/* Adds a frame's types to those of a wave that no gradient follows, if it can join: either the frames have
 * few types together, or each has many. */
bool ls_device_pair_tables_admit(const ls_device_pair_tables *self, ls_type_set *wave,
                                 const ls_type_set *frame, bool is_first);

/* Before such a wave: sends the tables that the device lacks. */
ls_status ls_device_pair_tables_send(ls_device_pair_tables *self, const ls_type_set *wave);

/* After that: whether each pair of the wave has its tables. */
static inline bool ls_has_all_pair_tables(const ls_device_pair_tables *self) {
    return self->reads_tables && self->has_all;
}

/* After that, and once the extent of the wave's pairs is in `work`: tells them whether to read the tables. */
void ls_device_pair_tables_direct(const ls_device_pair_tables *self, const ls_buffer *work,
                                  ls_address extent);

#endif

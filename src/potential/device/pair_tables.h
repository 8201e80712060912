/* Keeps a device's copy of the tables by pair of types, which the host makes. cpu/pair_tables.h has the
 * rules. */
#ifndef LS_POTENTIAL_DEVICE_PAIR_TABLES_H
#define LS_POTENTIAL_DEVICE_PAIR_TABLES_H

#include "potential/device/record.h"
#include "potential/device/weights.h"

typedef struct {
    ls_device_weights *weights;
    ls_pair_tables *made; /* NULL if the model has none */
    size_t sent_versions[LS_PAIR_SLOTS];
    ls_table_place *places; /* by LS_BY_BOTH, for one network at a time */
} ls_device_pair_tables;

/* It lives in the weights' pool. */
ls_status ls_device_pair_tables_start(ls_device_pair_tables *self, ls_device_weights *weights);

/* How many of the first frames can share a wave that no gradient follows: either they have few types
 * together, or each has many. */
size_t ls_device_pair_tables_limit(const ls_device_pair_tables *self, const ls_frame_record *const *records,
                                   size_t count);

/* Before such a wave: sends the tables that it lacks, and tells it whether to read them. */
ls_status ls_device_pair_tables_send(ls_device_pair_tables *self, const ls_frame_record *const *records,
                                     size_t count);

#endif

/* A model, or a committee's members, on a device for inference. Each has its weights, which are sent once,
 * and its plans. The members take turns in one work buffer, and share the graph at its start. */
#ifndef LS_POTENTIAL_DEVICE_MEMBERS_H
#define LS_POTENTIAL_DEVICE_MEMBERS_H

#include "potential/device/pair_tables.h"
#include "potential/device/plan.h"

typedef enum { LS_FOR_FORCES, LS_FOR_FLUX, LS_FOR_FEATURES, LS_PURPOSES } ls_purpose;

typedef struct {
    ls_device_weights weights;
    ls_device_pair_tables pair_tables;
    ls_wave_plan plans[LS_PURPOSES]; /* all members' have the same capacities */
} ls_device_member;

/* A zeroed one may be released, and so may one that has failed. */
typedef struct {
    ls_device *device;
    size_t count;
    ls_device_member *at;
    ls_buffer *work;
    size_t most_bytes;  /* that `work` may take */
    size_t large_bytes; /* as in ls_wave_is_lean() */
    bool is_recorded[LS_PURPOSES];
} ls_device_members;

ls_status ls_device_members_start(ls_device_members *self, const ls_model *model, ls_device *device);
void ls_device_members_release(ls_device_members *self);

/* How many take part. A committee has the features of its first. */
static inline size_t ls_members_for(const ls_device_members *self, ls_purpose purpose) {
    return purpose == LS_FOR_FEATURES ? 1 : self->count;
}

/* Comes first in each wave: the tables by pair for its types. */
ls_status ls_device_members_send_tables(ls_device_members *self, ls_purpose purpose,
                                        const ls_type_set *types);

/* Gives the work buffer at least so many bytes. */
ls_status ls_device_members_reserve(ls_device_members *self, size_t bytes);

/* Gets plans that have room ready to run, with `scratch_bytes` past their graph. */
ls_status ls_device_members_record(ls_device_members *self, ls_purpose purpose, size_t scratch_bytes);

#endif

/* A model's working weights on a device: taken from the host, or made there from a trainer's parameters. */
#ifndef LS_POTENTIAL_DEVICE_WEIGHTS_H
#define LS_POTENTIAL_DEVICE_WEIGHTS_H

#include "potential/device/binding.h"

typedef struct {
    ls_device *device;
    ls_pool pool;
    ls_model_layout layout;
    ls_kernel *kernels[LS_KERNELS];
    ls_kernel *lean_kernels[LS_KERNELS]; /* from the first lean wave on */
    ls_buffer *buffer;

    bool is_from_host;
    size_t host_preparations; /* of what was last taken from there */
    bool has_two_body_tables;

    /* By radial network. A table's level follows from the weights alone. The finest level so far only
     * saves work: all levels up to it are fitted at once, and a wave has room for it. */
    size_t *levels, *finest_levels;
    ls_table_state *states;
    float *measures; /* [radial networks, rows of the grids, 2] */

    ls_schedule preparing, pulling_back;
    size_t *scheduled_levels; /* [2, radial networks]: what those two were made for */
    ls_address *sums;
} ls_device_weights;

/* A zeroed one may be released, and so may one that has failed. */
ls_status ls_device_weights_start(ls_device_weights *self, const ls_model *model, ls_device *device);
void ls_device_weights_release(ls_device_weights *self);

/* Sets *kernels to those of a plan, which it may first have to compile. */
ls_status ls_device_weights_kernels(ls_device_weights *self, bool is_lean, ls_kernel *const **kernels);

/* The level that a radial network's arrays need room for, or LS_TABLE_LEVELS if it has no table. */
static inline size_t ls_room_level(const ls_device_weights *self, size_t radial) {
    return ls_max_size(self->levels[radial], self->finest_levels[radial]);
}

/* These three are those of executor.h. */
ls_status ls_device_weights_take_from_host(ls_device_weights *self);
ls_status ls_device_weights_prepare(ls_device_weights *self, const ls_device_places *places);
ls_status ls_device_weights_pull_back(ls_device_weights *self, const ls_device_places *places);

#endif

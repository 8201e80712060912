/* The jobs of convolutions and look-ups, with those of the tables or curves that they read. */
#ifndef LS_POTENTIAL_DEVICE_CONVOLUTION_H
#define LS_POTENTIAL_DEVICE_CONVOLUTION_H

#include "potential/device/binding.h"

/* What one convolution's passes share. */
typedef struct {
    size_t most_level; /* of its table, that there must be room for; LS_TABLE_LEVELS if it runs the network */
    bool is_interpolated; /* by the convolution itself, in a lean wave, and not kept for each pair */
    ls_job_view located, values, slopes;
    ls_address panels;
    size_t node_panels;
} ls_convolution_arrays;

/* Comes before the passes, and fills all of `arrays` but its first two members. */
void ls_prepare_convolution(const ls_binding *binding, const ls_convolution_shape *shape,
                            ls_convolution_arrays *arrays);

void ls_add_convolution(const ls_binding *binding, const ls_call *call, ls_convolution_arrays *arrays);

void ls_add_look_up(const ls_binding *binding, const ls_call *call);

#endif

/* The jobs of convolutions and look-ups, with those of the tables or curves that they read. */
#ifndef LS_POTENTIAL_DEVICE_CONVOLUTION_H
#define LS_POTENTIAL_DEVICE_CONVOLUTION_H

#include "potential/device/binding.h"

/* What one convolution's passes share. */
typedef struct {
    size_t most_level;    /* the finest table to make room for; LS_TABLE_LEVELS if the network runs instead */
    bool is_interpolated; /* in a lean wave: the convolution reads the table, and no pair keeps R or R' */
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

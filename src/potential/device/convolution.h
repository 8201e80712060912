/* The jobs of convolutions and look-ups, with those of the tables or curves that they read. */
#ifndef LS_POTENTIAL_DEVICE_CONVOLUTION_H
#define LS_POTENTIAL_DEVICE_CONVOLUTION_H

#include "potential/device/binding.h"

/* What one convolution's passes share. */
typedef struct {
    size_t most_level; /* of its table, that there must be room for; LS_TABLE_LEVELS if it runs the network */
    ls_job_view located, values, slopes;
    ls_address panels;
    size_t node_panels;
} ls_convolution_arrays;

/* The VALUE pass comes first, and fills all of `arrays` but the level. */
void ls_add_convolution(const ls_binding *binding, const ls_call *call, ls_convolution_arrays *arrays);

void ls_add_look_up(const ls_binding *binding, const ls_call *call);

#endif

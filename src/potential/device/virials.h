/* The atoms' virials, as ls_evaluator_atom_virials() gives them, for a graph that device/neighbours.h has
 * written. */
#ifndef LS_POTENTIAL_DEVICE_VIRIALS_H
#define LS_POTENTIAL_DEVICE_VIRIALS_H

#include "potential/device/members.h"
#include "potential/device/neighbours.h"

/* A zeroed one is empty. */
typedef struct {
    ls_buffer *buffer; /* the virials, and a committee's mean gradients */
    double *values;    /* [atoms, 3, 3] */
    size_t capacity;
} ls_device_virials;

ls_status ls_device_virials_reserve(ls_device_virials *self, const ls_device_members *members,
                                    ls_purpose purpose);
void ls_device_virials_release(ls_device_virials *self);

/* Call it after each member's forces, from the last member to the first. The values are there after the
 * device's next wait. */
void ls_device_virials_add(ls_device_virials *self, const ls_device_neighbours *neighbours,
                           const ls_device_members *members, size_t member, ls_purpose purpose);

#endif

/* One float64 number for each atom type, fixed or trained: the energy's scales or its shifts. */
#ifndef LS_POTENTIAL_TYPE_VALUES_H
#define LS_POTENTIAL_TYPE_VALUES_H

#include "potential/weights.h"

#define LS_SCALE_SHIFT_MODULE "per_type_energy_scale_shift"

typedef struct {
    double values[LS_MAX_TYPES]; /* the working copy */
    size_t type_count;
    bool trainable;
    size_t derived;
} ls_type_values;

/* `given` may be empty, and then every type has `otherwise`. */
ls_status ls_type_values_declare(ls_weights *weights, const char *name, size_t type_count,
                                 const ls_per_type *given, double otherwise, bool trainable,
                                 ls_type_values *out);

#endif

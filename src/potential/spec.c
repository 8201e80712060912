#include "potential/spec.h"

#include <math.h>

const char *const ls_nonlinearity_names[LS_NONLINEARITY_COUNT] = {"silu", "tanh", "none"};

bool ls_per_type_equal(const ls_per_type *a, const ls_per_type *b) {
    bool equal = !a->count == !b->count;
    for (size_t type = 0; equal && (type < a->count || type < b->count); type++)
        equal = ls_per_type_get(a, type) == ls_per_type_get(b, type);
    return equal;
}

void ls_model_spec_neighbour_scales(const ls_model_spec *spec, double *scales) {
    for (size_t type = 0; type < spec->type_count; type++)
        scales[type] = 1 / sqrt(ls_per_type_get(&spec->avg_num_neighbors, type));
}

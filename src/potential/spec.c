#include "potential/spec.h"

#include <math.h>
#include <string.h>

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

int ls_model_spec_element(const ls_model_spec *spec, size_t type) {
    if (spec->zbl.units != LS_ZBL_NONE) return spec->zbl.atomic_numbers[type];
    const int named = ls_element_number(spec->type_names[type], strlen(spec->type_names[type]));
    if (named > 0) return named;

    for (int element = 1; element < LS_ELEMENT_COUNT; element++)
        if (spec->type_of_element[element] == (int)type) return element;
    return 0;
}

double ls_model_spec_radius(const ls_model_spec *spec, size_t type) {
    const double unknown = 2, radius = ls_covalent_radius(ls_model_spec_element(spec, type));
    return ls_mace_constant(spec, radius > 0 ? radius : unknown);
}

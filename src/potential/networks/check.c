/* Whether a spec describes a model that can be built. */
#include <math.h>
#include <string.h>

#include "potential/networks/table.h"

static ls_status check_count(const char *key, double value, double least, double most) {
    if (value >= least && value <= most) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s is %.0f; expected %.0f to %.0f", key, value, least, most);
}

static ls_status check_number(const char *key, double value, double least) {
    if (value >= least && isfinite(value)) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s is %g; expected %g or more", key, value, least);
}

static ls_status check_per_type(const ls_model_spec *spec, const char *key, const ls_per_type *given,
                                bool positive) {
    if (given->count > 1 && given->count != spec->type_count)
        return ls_fail(LS_ERR_INPUT, "%s has %zu values for %zu types", key, given->count, spec->type_count);
    for (size_t type = 0; type < given->count; type++)
        if (!isfinite(given->values[type]) || (positive && given->values[type] <= 0))
            return ls_fail(LS_ERR_INPUT, "%s%s%s is %g; expected a %s number", key,
                           given->count > 1 ? " of " : "", given->count > 1 ? spec->type_names[type] : "",
                           given->values[type], positive ? "positive" : "finite");
    return LS_OK;
}

static ls_status check_types(const ls_model_spec *spec) {
    LS_CHECK(check_count("the number of type_names", (double)spec->type_count, 1, LS_MAX_TYPES));
    for (size_t type = 0; type < spec->type_count; type++) {
        const char *name = spec->type_names[type];
        if (!*name) return ls_fail(LS_ERR_INPUT, "type_names has an empty name");
        for (size_t other = 0; other < type; other++)
            if (strcmp(name, spec->type_names[other]) == 0)
                return ls_fail(LS_ERR_INPUT, "type_names has %s twice", name);
    }

    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        if (spec->type_of_element[element] < LS_NO_TYPE ||
            spec->type_of_element[element] >= (int)spec->type_count)
            return ls_fail(LS_ERR_INPUT, "the element %s maps to a type that does not exist",
                           ls_element_symbol(element));
    return LS_OK;
}

static ls_status check_cutoffs(const ls_model_spec *spec) {
    if (!(spec->r_max > 0 && isfinite(spec->r_max)))
        return ls_fail(LS_ERR_INPUT, "r_max is %g; expected a positive number", spec->r_max);
    for (size_t centre = 0; centre < spec->type_count; centre++)
        for (size_t neighbour = 0; neighbour < spec->type_count; neighbour++) {
            const double cutoff = ls_model_spec_cutoff(spec, centre, neighbour);
            if (!(cutoff > 0 && cutoff <= spec->r_max))
                return ls_fail(
                    LS_ERR_INPUT,
                    "per_edge_type_cutoff of %s and %s is %g; expected more than 0, and at most r_max, %g",
                    spec->type_names[centre], spec->type_names[neighbour], cutoff, spec->r_max);
        }
    return LS_OK;
}

static ls_status check_zbl(const ls_model_spec *spec) {
    if (spec->zbl.units == LS_ZBL_NONE) return LS_OK;
    for (size_t type = 0; type < spec->type_count; type++)
        if (spec->zbl.atomic_numbers[type] < 1 || spec->zbl.atomic_numbers[type] >= LS_ELEMENT_COUNT)
            return ls_fail(LS_ERR_INPUT, "pair_potential.chemical_species has no element for %s",
                           spec->type_names[type]);

    if (spec->zbl.kind == LS_ZBL_OF_MACE && spec->scales_trainable)
        return ls_fail(
            LS_ERR_INPUT,
            "per_type_energy_scales_trainable does not go with MACE's ZBL, which the scales multiply");
    return check_number("pair_potential.polynomial_cutoff_p", spec->zbl.polynomial_cutoff_p, 2);
}

static ls_status check_key(const ls_model_spec *spec, const ls_network_key *key) {
    if (key->kind == LS_HOLDS_NUMBER) return check_number(key->name, ls_key_get(spec, key, 0), key->least);
    if (key->kind != LS_HOLDS_COUNT && key->kind != LS_HOLDS_COUNTS_BY_L) return LS_OK;

    const double least = ls_key_is_idle(spec, key) ? 0 : key->least;
    for (size_t i = 0; i < ls_key_length(spec, key); i++)
        LS_CHECK(check_count(key->name, ls_key_get(spec, key, i), least, key->most));
    return LS_OK;
}

/* l_max comes before the keys whose length it sets. */
static ls_status check_network(const ls_model_spec *spec) {
    LS_EACH_NETWORK_KEY(key, spec) {
        if (ls_model_has_key(spec, key)) LS_CHECK(check_key(spec, key));
    }
    return ls_network_of(spec)->check ? ls_network_of(spec)->check(spec) : LS_OK;
}

ls_status ls_model_spec_check(const ls_model_spec *spec) {
    if (spec->dtype != LS_F32 && spec->dtype != LS_F64)
        return ls_fail(LS_ERR_INPUT, "model_dtype is %s; expected float32 or float64",
                       ls_dtype_name(spec->dtype));
    LS_CHECK(check_types(spec));
    LS_CHECK(check_cutoffs(spec));

    if (!spec->avg_num_neighbors.count) return ls_fail(LS_ERR_INPUT, "avg_num_neighbors is missing");
    LS_CHECK(check_per_type(spec, "avg_num_neighbors", &spec->avg_num_neighbors, true));
    LS_CHECK(check_per_type(spec, "per_type_energy_scales", &spec->scales, false));
    LS_CHECK(check_per_type(spec, "per_type_energy_shifts", &spec->shifts, false));
    LS_CHECK(check_zbl(spec));
    return check_network(spec);
}

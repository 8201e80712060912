#include "potential/spec.h"

#include <math.h>
#include <string.h>

const char *const ls_nonlinearity_names[LS_NONLINEARITY_COUNT] = {"silu", "tanh", "none"};

static ls_status check_count(const char *key, size_t value, size_t least, size_t most) {
    if (value >= least && value <= most) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s is %zu; expected %zu to %zu", key, value, least, most);
}

static ls_status check_power(const char *key, double p) {
    if (p >= 2 && isfinite(p)) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s is %g; expected 2 or more", key, p);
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
    LS_CHECK(check_count("the number of type_names", spec->type_count, 1, LS_MAX_TYPES));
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
    return check_power("pair_potential.polynomial_cutoff_p", spec->zbl.polynomial_cutoff_p);
}

static ls_status check_mlp(const char *prefix, ls_mlp_spec mlp) {
    if (mlp.depth <= LS_MAX_HIDDEN_LAYERS && mlp.width <= LS_MAX_WIDTH && (mlp.width || !mlp.depth))
        return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "%s has %zu hidden layers of width %zu; expected at most %d, of width 1 to %d", prefix,
                   mlp.depth, mlp.width, LS_MAX_HIDDEN_LAYERS, LS_MAX_WIDTH);
}

static ls_status check_nequip(const ls_nequip_spec *spec) {
    for (size_t l = 0; l <= spec->l_max; l++)
        LS_CHECK(check_count("num_features", spec->num_features[l], 1, LS_MAX_WIDTH));
    LS_CHECK(check_count("type_embed_num_features", spec->type_embed_num_features, 1, LS_MAX_WIDTH));
    LS_CHECK(check_mlp("radial_mlp", spec->radial_mlp));
    return check_mlp("readout_mlp", spec->readout_mlp);
}

static ls_status check_allegro(const ls_allegro_spec *spec) {
    LS_CHECK(check_count("num_scalar_features", spec->num_scalar_features, 1, LS_MAX_WIDTH));
    LS_CHECK(check_count("num_tensor_features", spec->num_tensor_features, 1, LS_MAX_WIDTH));
    LS_CHECK(check_count("radial_chemical_embed_dim", spec->radial_chemical_embed_dim, 1, LS_MAX_WIDTH));
    if (spec->embedding == LS_EMBED_SPLINE) {
        LS_CHECK(check_count("num_splines", spec->num_splines, 1, LS_MAX_WIDTH));
        LS_CHECK(check_count("spline_span", spec->spline_span, 1, spec->num_splines));
    } else if (spec->radial_chemical_embed_dim % 2) {
        return ls_fail(LS_ERR_INPUT,
                       "radial_chemical_embed_dim, which defaults to num_scalar_features, is %zu; a Bessel "
                       "embedding needs an even number",
                       spec->radial_chemical_embed_dim);
    }
    LS_CHECK(check_mlp("scalar_embed_mlp", spec->scalar_embed_mlp));
    LS_CHECK(check_mlp("allegro_mlp", spec->allegro_mlp));
    return check_mlp("readout_mlp", spec->readout_mlp);
}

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

ls_status ls_model_spec_check(const ls_model_spec *spec) {
    if (spec->dtype != LS_F32 && spec->dtype != LS_F64)
        return ls_fail(LS_ERR_INPUT, "model_dtype is %s; expected float32 or float64",
                       ls_dtype_name(spec->dtype));
    LS_CHECK(check_types(spec));
    LS_CHECK(check_cutoffs(spec));
    if (ls_model_spec_has_bessels(spec)) {
        LS_CHECK(check_power("polynomial_cutoff_p", spec->polynomial_cutoff_p));
        LS_CHECK(check_count("num_bessels", spec->num_bessels, 1, LS_MAX_WIDTH));
    }
    if (!spec->avg_num_neighbors.count) return ls_fail(LS_ERR_INPUT, "avg_num_neighbors is missing");
    LS_CHECK(check_per_type(spec, "avg_num_neighbors", &spec->avg_num_neighbors, true));
    LS_CHECK(check_per_type(spec, "per_type_energy_scales", &spec->scales, false));
    LS_CHECK(check_per_type(spec, "per_type_energy_shifts", &spec->shifts, false));
    LS_CHECK(check_zbl(spec));
    LS_CHECK(check_count("num_layers", ls_model_spec_layers(spec), 1, LS_MAX_LAYERS));
    LS_CHECK(check_count("l_max", ls_model_spec_l_max(spec), 0, LS_MAX_L));
    return spec->architecture == LS_ALLEGRO ? check_allegro(&spec->allegro) : check_nequip(&spec->nequip);
}

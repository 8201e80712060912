#include "potential/file/description.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static const char *const architectures[] = {[LS_NEQUIP] = "nequip", [LS_ALLEGRO] = "allegro"};
static const char *const embeddings[] = {[LS_EMBED_BESSEL] = "bessel", [LS_EMBED_SPLINE] = "spline"};
static const char *const zbl_units[] = {[LS_ZBL_METAL] = "metal", [LS_ZBL_REAL] = "real"};

typedef enum { COUNT, FLAG, NUMBER, NAME, NONLINEARITY, EMBEDDING } field_kind;

/* Which models have a key. */
typedef enum { ALL, NEQUIP, ALLEGRO, BESSELS, SPLINES } field_scope;

#define FIELD(scope, key, kind, member)                                                                      \
    { key, scope, kind, offsetof(ls_model_spec, member) }
#define MLP_FIELDS(scope, prefix, member)                                                                    \
    FIELD(scope, prefix "_hidden_layers_depth", COUNT, member.depth),                                        \
        FIELD(scope, prefix "_hidden_layers_width", COUNT, member.width),                                    \
        FIELD(scope, prefix "_nonlinearity", NONLINEARITY, member.nonlinearity)

/* The keys that hold one value. Those that decide a scope come first. */
static const struct {
    const char *key;
    field_scope scope;
    field_kind kind;
    size_t offset;
} fields[] = {
    FIELD(ALL, "energy_unit", NAME, energy_unit),
    FIELD(ALL, "r_max", NUMBER, r_max),
    FIELD(ALL, "per_type_energy_scales_trainable", FLAG, scales_trainable),
    FIELD(ALL, "per_type_energy_shifts_trainable", FLAG, shifts_trainable),
    FIELD(NEQUIP, "num_layers", COUNT, nequip.num_layers),
    FIELD(NEQUIP, "l_max", COUNT, nequip.l_max),
    FIELD(NEQUIP, "parity", FLAG, nequip.parity),
    FIELD(NEQUIP, "type_embed_num_features", COUNT, nequip.type_embed_num_features),
    FIELD(NEQUIP, "radial_mlp_depth", COUNT, nequip.radial_mlp.depth),
    FIELD(NEQUIP, "radial_mlp_width", COUNT, nequip.radial_mlp.width),
    MLP_FIELDS(NEQUIP, "readout_mlp", nequip.readout_mlp),
    FIELD(ALLEGRO, "num_layers", COUNT, allegro.num_layers),
    FIELD(ALLEGRO, "l_max", COUNT, allegro.l_max),
    FIELD(ALLEGRO, "parity", FLAG, allegro.parity),
    FIELD(ALLEGRO, "tp_path_channel_coupling", FLAG, allegro.tp_path_channel_coupling),
    FIELD(ALLEGRO, "num_scalar_features", COUNT, allegro.num_scalar_features),
    FIELD(ALLEGRO, "num_tensor_features", COUNT, allegro.num_tensor_features),
    FIELD(ALLEGRO, "radial_chemical_embed", EMBEDDING, allegro.embedding),
    FIELD(ALLEGRO, "radial_chemical_embed_dim", COUNT, allegro.radial_chemical_embed_dim),
    MLP_FIELDS(ALLEGRO, "scalar_embed_mlp", allegro.scalar_embed_mlp),
    MLP_FIELDS(ALLEGRO, "allegro_mlp", allegro.allegro_mlp),
    MLP_FIELDS(ALLEGRO, "readout_mlp", allegro.readout_mlp),
    FIELD(BESSELS, "num_bessels", COUNT, num_bessels),
    FIELD(BESSELS, "bessel_trainable", FLAG, bessel_trainable),
    FIELD(BESSELS, "polynomial_cutoff_p", NUMBER, polynomial_cutoff_p),
    FIELD(SPLINES, "num_splines", COUNT, allegro.num_splines),
    FIELD(SPLINES, "spline_span", COUNT, allegro.spline_span),
};

static bool is_in_scope(const ls_model_spec *spec, field_scope scope) {
    switch (scope) {
    case NEQUIP: return spec->architecture == LS_NEQUIP;
    case ALLEGRO: return spec->architecture == LS_ALLEGRO;
    case BESSELS: return ls_model_spec_has_bessels(spec);
    case SPLINES: return !ls_model_spec_has_bessels(spec);
    default: return true;
    }
}

const char *ls_usual_energy_unit(const ls_model_spec *spec) {
    return spec->zbl.units == LS_ZBL_REAL ? "kcal/mol" : "eV";
}

/* Writing. These two take over both arguments, and pass a failure on as NULL. */

static json_t *appended(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0) return list;
    json_decref(list);
    return NULL;
}

static json_t *with(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0) return object;
    json_decref(object);
    return NULL;
}

static json_t *describe_field(field_kind kind, const void *field) {
    switch (kind) {
    case COUNT: return json_integer((json_int_t) * (const size_t *)field);
    case FLAG: return json_boolean(*(const bool *)field);
    case NUMBER: return json_real(*(const double *)field);
    case NONLINEARITY: return json_string(ls_nonlinearity_names[*(const ls_nonlinearity *)field]);
    case EMBEDDING: return json_string(embeddings[*(const ls_embedding_kind *)field]);
    default: return json_string(field);
    }
}

static json_t *describe_numbers(const double *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = appended(list, json_real(values[i]));
    return list;
}

static json_t *describe_features(const ls_nequip_spec *nequip) {
    json_t *list = json_array();
    for (size_t l = 0; l <= nequip->l_max; l++)
        list = appended(list, describe_field(COUNT, &nequip->num_features[l]));
    return list;
}

static json_t *describe_cutoffs(const ls_model_spec *spec) {
    if (!spec->has_pair_cutoffs) return json_null();
    json_t *rows = json_array();
    for (size_t type = 0; type < spec->type_count; type++)
        rows = appended(rows, describe_numbers(spec->pair_cutoffs[type], spec->type_count));
    return rows;
}

static json_t *describe_zbl(const ls_model_spec *spec) {
    if (spec->zbl.units == LS_ZBL_NONE) return json_null();
    json_t *species = json_array();
    for (size_t type = 0; type < spec->type_count; type++)
        species = appended(species, json_string(ls_element_symbol(spec->zbl.atomic_numbers[type])));
    return json_pack("{s:s, s:s, s:f, s:o}", "kind", "ZBL", "units", zbl_units[spec->zbl.units],
                     "polynomial_cutoff_p", spec->zbl.polynomial_cutoff_p, "chemical_species", species);
}

json_t *ls_describe(const ls_model_spec *spec) {
    json_t *names = json_array(), *elements = json_object();
    for (size_t type = 0; type < spec->type_count; type++)
        names = appended(names, json_string(spec->type_names[type]));
    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        if (spec->type_of_element[element] != LS_NO_TYPE)
            elements = with(elements, ls_element_symbol(element),
                            json_string(spec->type_names[spec->type_of_element[element]]));

    json_t *description = json_pack("{s:s, s:s}", "architecture", architectures[spec->architecture],
                                    "model_dtype", ls_dtype_name(spec->dtype));
    description = with(description, "type_names", names);
    description = with(description, "chemical_species_to_atom_type_map", elements);
    for (size_t i = 0; i < LS_COUNT(fields); i++)
        if (is_in_scope(spec, fields[i].scope))
            description = with(description, fields[i].key,
                               describe_field(fields[i].kind, (const char *)spec + fields[i].offset));
    if (is_in_scope(spec, NEQUIP))
        description = with(description, "num_features", describe_features(&spec->nequip));
    description = with(description, "avg_num_neighbors",
                       describe_numbers(spec->avg_num_neighbors.values, spec->avg_num_neighbors.count));
    description = with(description, "per_edge_type_cutoff", describe_cutoffs(spec));
    description = with(description, "pair_potential", describe_zbl(spec));
    if (!description) ls_set_error("cannot describe the model: a name is not UTF-8, or memory ran out");
    return description;
}

/* Reading. Each of these says whether the value had the right form. */

static bool is_text(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

/* `choice` is an enum. */
static bool read_choice(const json_t *value, const char *const *names, size_t count, unsigned *choice) {
    for (*choice = 0; *choice < count; ++*choice)
        if (is_text(value, names[*choice])) return true;
    return false;
}

static bool read_field(const json_t *value, field_kind kind, void *field) {
    switch (kind) {
    case NONLINEARITY: return read_choice(value, ls_nonlinearity_names, LS_NONLINEARITY_COUNT, field);
    case EMBEDDING: return read_choice(value, embeddings, LS_COUNT(embeddings), field);
    case COUNT: *(size_t *)field = (size_t)json_integer_value(value); return json_is_integer(value);
    case FLAG: *(bool *)field = json_is_true(value); return json_is_boolean(value);
    case NUMBER: *(double *)field = json_number_value(value); return json_is_number(value);
    default:
        return json_is_string(value) &&
               snprintf(field, LS_NAME_CAPACITY, "%s", json_string_value(value)) < LS_NAME_CAPACITY;
    }
}

static bool read_list(const json_t *list, size_t count, size_t capacity, field_kind kind, void *items,
                      size_t item_size) {
    bool good = json_array_size(list) == count && count > 0 && count <= capacity;
    for (size_t i = 0; good && i < count; i++)
        good = read_field(json_array_get(list, i), kind, (char *)items + i * item_size);
    return good;
}

static bool read_dtype(json_t *value, ls_model_spec *spec) {
    spec->dtype = is_text(value, ls_dtype_name(LS_F64)) ? LS_F64 : LS_F32;
    return is_text(value, ls_dtype_name(spec->dtype));
}

static bool read_names(json_t *list, ls_model_spec *spec) {
    spec->type_count = json_array_size(list);
    return read_list(list, spec->type_count, LS_MAX_TYPES, NAME, spec->type_names, sizeof *spec->type_names);
}

static bool read_elements(json_t *map, ls_model_spec *spec) {
    size_t found = 0;
    for (int element = 0; element < LS_ELEMENT_COUNT; element++) {
        const json_t *name = json_object_get(map, ls_element_symbol(element));
        spec->type_of_element[element] = LS_NO_TYPE;
        for (size_t type = 0; type < spec->type_count; type++)
            if (is_text(name, spec->type_names[type])) spec->type_of_element[element] = (int)type;
        found += spec->type_of_element[element] != LS_NO_TYPE;
    }
    return json_is_object(map) && found == json_object_size(map);
}

static bool read_features(json_t *list, ls_model_spec *spec) {
    return !is_in_scope(spec, NEQUIP) || read_list(list, spec->nequip.l_max + 1, LS_MAX_L + 1, COUNT,
                                                   spec->nequip.num_features, sizeof(size_t));
}

static bool read_neighbours(json_t *list, ls_model_spec *spec) {
    spec->avg_num_neighbors.count = json_array_size(list);
    return read_list(list, json_array_size(list), LS_MAX_TYPES, NUMBER, spec->avg_num_neighbors.values,
                     sizeof(double));
}

static bool read_cutoffs(json_t *rows, ls_model_spec *spec) {
    spec->has_pair_cutoffs = !json_is_null(rows);
    bool good = json_is_null(rows) || json_array_size(rows) == spec->type_count;
    for (size_t type = 0; good && type < json_array_size(rows); type++)
        good = read_list(json_array_get(rows, type), spec->type_count, LS_MAX_TYPES, NUMBER,
                         spec->pair_cutoffs[type], sizeof(double));
    return good;
}

static bool read_zbl(json_t *object, ls_model_spec *spec) {
    if (json_is_null(object)) return true;
    const json_t *units = json_object_get(object, "units"),
                 *species = json_object_get(object, "chemical_species");
    spec->zbl.units = is_text(units, zbl_units[LS_ZBL_REAL]) ? LS_ZBL_REAL : LS_ZBL_METAL;
    for (size_t type = 0; type < spec->type_count; type++) {
        const json_t *symbol = json_array_get(species, type);
        if (!json_is_string(symbol)) return false;
        spec->zbl.atomic_numbers[type] =
            ls_element_number(json_string_value(symbol), json_string_length(symbol));
    }
    return is_text(json_object_get(object, "kind"), "ZBL") && is_text(units, zbl_units[spec->zbl.units]) &&
           read_field(json_object_get(object, "polynomial_cutoff_p"), NUMBER, &spec->zbl.polynomial_cutoff_p);
}

static ls_status malformed(const char *key) {
    return ls_fail(LS_ERR_INPUT, "the model's %s is missing or malformed", key);
}

ls_status ls_read_description(json_t *description, ls_model_spec *spec) {
    static const struct {
        const char *key;
        bool (*read)(json_t *value, ls_model_spec *spec);
    } compound[] = {
        {"model_dtype", read_dtype},
        {"type_names", read_names},
        {"chemical_species_to_atom_type_map", read_elements},
        {"num_features", read_features},
        {"avg_num_neighbors", read_neighbours},
        {"per_edge_type_cutoff", read_cutoffs},
        {"pair_potential", read_zbl},
    };
    const char *architecture = json_string_value(json_object_get(description, "architecture"));
    if (!architecture) return malformed("architecture");
    if (!read_choice(json_object_get(description, "architecture"), architectures, LS_COUNT(architectures),
                     &spec->architecture))
        return ls_fail(LS_ERR_INPUT, "the model's architecture is %s, which this release does not have",
                       architecture);
    for (size_t i = 0; i < LS_COUNT(fields); i++)
        if (is_in_scope(spec, fields[i].scope) &&
            !read_field(json_object_get(description, fields[i].key), fields[i].kind,
                        (char *)spec + fields[i].offset))
            return malformed(fields[i].key);
    for (size_t i = 0; i < LS_COUNT(compound); i++)
        if (!compound[i].read(json_object_get(description, compound[i].key), spec))
            return malformed(compound[i].key);
    return ls_model_spec_check(spec);
}

#include "potential/file/description.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "potential/irreps_list.h"
#include "potential/networks/table.h"

static const char *const zbl_units[] = {[LS_ZBL_METAL] = "metal", [LS_ZBL_REAL] = "real"};
static const char *const zbl_kinds[] = {[LS_ZBL_OF_NEQUIP] = "ZBL", [LS_ZBL_OF_MACE] = "MACEZBL"};

typedef enum { FLAG, NUMBER, NAME } field_kind;

/* The keys of every network that hold one value. */
static const struct {
    const char *key;
    field_kind kind;
    size_t offset;
} fields[] = {
    {"energy_unit", NAME, offsetof(ls_model_spec, energy_unit)},
    {"r_max", NUMBER, offsetof(ls_model_spec, r_max)},
    {"per_type_energy_scales_trainable", FLAG, offsetof(ls_model_spec, scales_trainable)},
    {"per_type_energy_shifts_trainable", FLAG, offsetof(ls_model_spec, shifts_trainable)},
};

/* How many names a key can hold, which is 0 if it holds numbers. */
static size_t name_count(const ls_network_key *key) {
    return key->kind == LS_HOLDS_NONLINEARITY ? LS_NONLINEARITY_COUNT : ls_variant_count(key);
}

static const char *name_at(const ls_network_key *key, size_t index) {
    return key->kind == LS_HOLDS_NONLINEARITY ? ls_nonlinearity_names[index] : key->variants[index].name;
}

const char *ls_usual_energy_unit(const ls_model_spec *spec) {
    return spec->zbl.units == LS_ZBL_REAL ? "kcal/mol" : "eV";
}

/* Writing. A failure is passed on as NULL. */

static json_t *describe_field(field_kind kind, const void *field) {
    switch (kind) {
    case FLAG: return json_boolean(*(const bool *)field);
    case NUMBER: return json_real(*(const double *)field);
    default: return json_string(field);
    }
}

static json_t *describe_numbers(const double *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = ls_json_with_item(list, json_real(values[i]));
    return list;
}

static json_t *describe_irreps(const ls_irreps *layers, size_t count) {
    json_t *list = json_array();
    for (size_t k = 0; k < count; k++)
        list = ls_json_with_item(list, json_string(ls_irreps_spell(&layers[k]).text));
    return list;
}

static json_t *describe_key(const ls_model_spec *spec, const ls_network_key *key) {
    if (key->kind == LS_HOLDS_IRREPS)
        return describe_irreps(ls_key_irreps(spec, key), ls_model_spec_layers(spec));

    const double value = ls_key_get(spec, key, 0);
    if (name_count(key)) return json_string(name_at(key, (size_t)value));
    if (key->kind == LS_HOLDS_FLAG) return json_boolean(value != 0);
    if (key->kind == LS_HOLDS_NUMBER) return json_real(value);
    if (key->kind == LS_HOLDS_COUNT) return json_integer((json_int_t)value);

    json_t *list = json_array();
    for (size_t l = 0; l < ls_key_length(spec, key); l++)
        list = ls_json_with_item(list, json_integer((json_int_t)ls_key_get(spec, key, l)));
    return list;
}

static json_t *describe_cutoffs(const ls_model_spec *spec) {
    if (!spec->has_pair_cutoffs) return json_null();
    json_t *rows = json_array();
    for (size_t type = 0; type < spec->type_count; type++)
        rows = ls_json_with_item(rows, describe_numbers(spec->pair_cutoffs[type], spec->type_count));
    return rows;
}

static json_t *describe_zbl(const ls_model_spec *spec) {
    if (spec->zbl.units == LS_ZBL_NONE) return json_null();
    json_t *species = json_array();
    for (size_t type = 0; type < spec->type_count; type++)
        species = ls_json_with_item(species, json_string(ls_element_symbol(spec->zbl.atomic_numbers[type])));
    return json_pack("{s:s, s:s, s:f, s:o}", "kind", zbl_kinds[spec->zbl.kind], "units",
                     zbl_units[spec->zbl.units], "polynomial_cutoff_p", spec->zbl.polynomial_cutoff_p,
                     "chemical_species", species);
}

json_t *ls_describe(const ls_model_spec *spec) {
    json_t *names = json_array(), *elements = json_object();
    for (size_t type = 0; type < spec->type_count; type++)
        names = ls_json_with_item(names, json_string(spec->type_names[type]));
    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        if (spec->type_of_element[element] != LS_NO_TYPE)
            elements = ls_json_with_entry(elements, ls_element_symbol(element),
                                          json_string(spec->type_names[spec->type_of_element[element]]));

    json_t *description = json_pack("{s:s, s:s}", "architecture", ls_network_of(spec)->name, "model_dtype",
                                    ls_dtype_name(spec->dtype));
    if (spec->members > 1)
        description = ls_json_with_entry(description, "committee", json_integer((json_int_t)spec->members));
    description = ls_json_with_entry(description, "type_names", names);
    description = ls_json_with_entry(description, "chemical_species_to_atom_type_map", elements);
    if (spec->fan_in_types)
        description =
            ls_json_with_entry(description, "fan_in_types", json_integer((json_int_t)spec->fan_in_types));

    for (size_t i = 0; i < LS_COUNT(fields); i++)
        description =
            ls_json_with_entry(description, fields[i].key,
                               describe_field(fields[i].kind, (const char *)spec + fields[i].offset));
    LS_EACH_NETWORK_KEY(key, spec) {
        if (ls_model_has_key(spec, key))
            description = ls_json_with_entry(description, key->name, describe_key(spec, key));
    }

    description =
        ls_json_with_entry(description, "avg_num_neighbors",
                           describe_numbers(spec->avg_num_neighbors.values, spec->avg_num_neighbors.count));
    description = ls_json_with_entry(description, "per_edge_type_cutoff", describe_cutoffs(spec));
    description = ls_json_with_entry(description, "pair_potential", describe_zbl(spec));

    if (!description) ls_set_error("cannot describe the model: a name is not UTF-8, or memory ran out");
    return description;
}

/* Reading. Each of these says whether the value had the right form. */

static bool is_text(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static bool read_field(const json_t *value, field_kind kind, void *field) {
    switch (kind) {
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

/* Only a committee has this key. */
static bool read_members(json_t *value, ls_model_spec *spec) {
    spec->members = value ? (size_t)json_integer_value(value) : 1;
    return spec->members >= 1 && spec->members <= LS_MAX_MEMBERS;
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

/* Only a part of a model has this key. */
static bool read_fan_in_types(json_t *value, ls_model_spec *spec) {
    spec->fan_in_types = (size_t)json_integer_value(value);
    return !value || (spec->fan_in_types >= 1 && spec->fan_in_types <= LS_MAX_TYPES);
}

static bool read_value(const json_t *value, const ls_network_key *key, size_t index, ls_model_spec *spec) {
    double number = json_number_value(value);
    bool good = json_is_integer(value) && number >= 0;
    if (key->kind == LS_HOLDS_NUMBER) {
        good = json_is_number(value);
    } else if (key->kind == LS_HOLDS_FLAG) {
        good = json_is_boolean(value);
        number = json_is_true(value);
    } else if (name_count(key)) {
        size_t choice = 0;
        while (choice < name_count(key) && !is_text(value, name_at(key, choice)))
            choice++;
        good = choice < name_count(key);
        number = (double)choice;
    }

    if (good) ls_key_set(spec, key, index, number);
    return good;
}

static bool read_irreps(const json_t *list, const ls_network_key *key, ls_model_spec *spec) {
    const size_t layers = ls_model_spec_layers(spec);
    if (json_array_size(list) != layers || layers > LS_MAX_LAYERS) return false;

    for (size_t k = 0; k < layers; k++) {
        const char *text = json_string_value(json_array_get(list, k));
        ls_irreps irreps;
        if (!text || !ls_irreps_parse(text, &irreps)) return false;
        ls_key_set_irreps(spec, key, k, &irreps);
    }
    return true;
}

static bool read_key(const json_t *value, const ls_network_key *key, ls_model_spec *spec) {
    if (key->kind == LS_HOLDS_IRREPS) return read_irreps(value, key, spec);
    if (key->kind != LS_HOLDS_COUNTS_BY_L) return read_value(value, key, 0, spec);

    const size_t length = ls_key_length(spec, key);
    bool good = json_array_size(value) == length && length <= LS_MAX_L + 1;
    for (size_t l = 0; good && l < length; l++)
        good = read_value(json_array_get(value, l), key, l, spec);
    return good;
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
    const json_t *kind = json_object_get(object, "kind"), *units = json_object_get(object, "units"),
                 *species = json_object_get(object, "chemical_species");
    spec->zbl.kind = is_text(kind, zbl_kinds[LS_ZBL_OF_MACE]) ? LS_ZBL_OF_MACE : LS_ZBL_OF_NEQUIP;
    spec->zbl.units = is_text(units, zbl_units[LS_ZBL_REAL]) ? LS_ZBL_REAL : LS_ZBL_METAL;

    for (size_t type = 0; type < spec->type_count; type++) {
        const json_t *symbol = json_array_get(species, type);
        if (!json_is_string(symbol)) return false;
        spec->zbl.atomic_numbers[type] =
            ls_element_number(json_string_value(symbol), json_string_length(symbol));
    }

    return is_text(kind, zbl_kinds[spec->zbl.kind]) && is_text(units, zbl_units[spec->zbl.units]) &&
           read_field(json_object_get(object, "polynomial_cutoff_p"), NUMBER, &spec->zbl.polynomial_cutoff_p);
}

static ls_status malformed(const char *key) {
    return ls_fail(LS_ERR_INPUT, "the model's %s is missing or malformed", key);
}

static ls_status read_network(json_t *description, ls_model_spec *spec) {
    const char *name = json_string_value(json_object_get(description, "architecture"));
    if (!name) return malformed("architecture");

    size_t row = 0;
    while (row < LS_ARCHITECTURE_COUNT && strcmp(name, ls_networks[row]->name) != 0)
        row++;
    if (row == LS_ARCHITECTURE_COUNT)
        return ls_fail(LS_ERR_INPUT, "the model's architecture is %s, which this release does not have",
                       name);
    spec->architecture = (ls_architecture)row;

    LS_EACH_NETWORK_KEY(key, spec) {
        if (ls_model_has_key(spec, key) && !read_key(json_object_get(description, key->name), key, spec))
            return malformed(key->name);
    }
    return LS_OK;
}

ls_status ls_read_description(json_t *description, ls_model_spec *spec) {
    static const struct {
        const char *key;
        bool (*read)(json_t *value, ls_model_spec *spec);
    } compound[] = {
        {"model_dtype", read_dtype},
        {"committee", read_members},
        {"type_names", read_names},
        {"chemical_species_to_atom_type_map", read_elements},
        {"fan_in_types", read_fan_in_types},
        {"avg_num_neighbors", read_neighbours},
        {"per_edge_type_cutoff", read_cutoffs},
        {"pair_potential", read_zbl},
    };

    LS_CHECK(read_network(description, spec));
    for (size_t i = 0; i < LS_COUNT(fields); i++)
        if (!read_field(json_object_get(description, fields[i].key), fields[i].kind,
                        (char *)spec + fields[i].offset))
            return malformed(fields[i].key);
    for (size_t i = 0; i < LS_COUNT(compound); i++)
        if (!compound[i].read(json_object_get(description, compound[i].key), spec))
            return malformed(compound[i].key);
    return ls_model_spec_check(spec);
}

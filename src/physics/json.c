#include "physics/json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "data/json_text.h"

/* One table for each object serves both directions. */
typedef enum { FLAG, COUNT, NUMBER, TEXT, CURVE, MATRIX } field_kind;

typedef struct {
    const char *key;
    field_kind kind;
    size_t offset, size;
    /* For a curve, the offset of its count. For a matrix, its rows. For a number, 0 or what WHEN() gives. */
    size_t extra;
} field;

#define FIELD(type, key, kind, member, extra)                                                                \
    { key, kind, offsetof(type, member), sizeof((type *)0)->member, extra }

/* A number that is null unless a flag beside it is set. */
#define WHEN(type, flag) (offsetof(type, flag) + 1)

static const field structure_fields[] = {
    FIELD(ls_physics, "formula", TEXT, formula, 0),
    FIELD(ls_physics, "atoms", COUNT, atoms, 0),
    FIELD(ls_physics, "path", TEXT, path, 0),
    FIELD(ls_physics, "frame", COUNT, frame, 0),
    FIELD(ls_physics, "temperature", NUMBER, temperature, WHEN(ls_physics, has_relaxed)),
    FIELD(ls_physics, "cohesive_energy", NUMBER, cohesion, WHEN(ls_physics, has_relaxed)),
    FIELD(ls_physics, "usual_cohesive_energy", NUMBER, usual_cohesion, WHEN(ls_physics, has_relaxed)),
    {0},
};

static const field relaxed_fields[] = {
    FIELD(ls_relaxed, "converged", FLAG, is_converged, 0),
    FIELD(ls_relaxed, "cell_relaxed", FLAG, is_cell_relaxed, 0),
    FIELD(ls_relaxed, "steps", COUNT, steps, 0),
    FIELD(ls_relaxed, "energy", NUMBER, energy, 0),
    FIELD(ls_relaxed, "largest_force", NUMBER, largest_force, 0),
    FIELD(ls_relaxed, "pressure", NUMBER, pressure, 0),
    FIELD(ls_relaxed, "volume_change", NUMBER, volume_change, 0),
    FIELD(ls_relaxed, "cell", MATRIX, cell, 3),
    {0},
};

static const field eos_fields[] = {
    FIELD(ls_eos, "volume", NUMBER, volume, WHEN(ls_eos, has_fit)),
    FIELD(ls_eos, "energy", NUMBER, energy, WHEN(ls_eos, has_fit)),
    FIELD(ls_eos, "bulk_modulus", NUMBER, bulk_modulus, WHEN(ls_eos, has_fit)),
    FIELD(ls_eos, "bulk_modulus_slope", NUMBER, bulk_modulus_slope, WHEN(ls_eos, has_fit)),
    FIELD(ls_eos, "volumes", CURVE, volumes, offsetof(ls_eos, count)),
    FIELD(ls_eos, "energies", CURVE, energies, offsetof(ls_eos, count)),
    {0},
};

static const field elastic_fields[] = {
    FIELD(ls_elastic, "stable", FLAG, is_stable, 0),
    FIELD(ls_elastic, "bulk_modulus", NUMBER, bulk_modulus, WHEN(ls_elastic, is_stable)),
    FIELD(ls_elastic, "shear_modulus", NUMBER, shear_modulus, WHEN(ls_elastic, is_stable)),
    FIELD(ls_elastic, "constants", MATRIX, constants, 6),
    {0},
};

static const field approach_fields[] = {
    FIELD(ls_approach, "pair", TEXT, pair, 0),
    FIELD(ls_approach, "wall", NUMBER, wall, 0),
    FIELD(ls_approach, "hole", NUMBER, hole, WHEN(ls_approach, has_hole)),
    FIELD(ls_approach, "distances", CURVE, distances, offsetof(ls_approach, count)),
    FIELD(ls_approach, "energies", CURVE, energies, offsetof(ls_approach, count)),
    {0},
};

static const field hot_run_fields[] = {
    FIELD(ls_hot_run, "completed", FLAG, is_complete, 0),
    FIELD(ls_hot_run, "atoms", COUNT, atoms, 0),
    FIELD(ls_hot_run, "steps", COUNT, steps, 0),
    FIELD(ls_hot_run, "time_step", NUMBER, time_step, 0),
    FIELD(ls_hot_run, "mean_temperature", NUMBER, mean_temperature, WHEN(ls_hot_run, is_complete)),
    FIELD(ls_hot_run, "drift", NUMBER, drift, WHEN(ls_hot_run, is_complete)),
    FIELD(ls_hot_run, "lost_atoms", COUNT, lost_atoms, 0),
    FIELD(ls_hot_run, "times", CURVE, times, offsetof(ls_hot_run, count)),
    FIELD(ls_hot_run, "total_energies", CURVE, totals, offsetof(ls_hot_run, count)),
    FIELD(ls_hot_run, "potential_energies", CURVE, potentials, offsetof(ls_hot_run, count)),
    {0},
};

static const char *const severity_keys[] = {[LS_DOUBT] = "doubts", [LS_FAILURE] = "failures"};

static json_t *numbers(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = ls_json_with_item(array, ls_json_number(values[i]));
    return array;
}

static json_t *matrix(const double *values, size_t rows) {
    json_t *array = json_array();
    for (size_t row = 0; row < rows; row++)
        array = ls_json_with_item(array, numbers(values + row * rows, rows));
    return array;
}

static json_t *write_field(const field *f, const char *record) {
    const void *value = record + f->offset;
    switch (f->kind) {
    case FLAG: return json_boolean(*(const bool *)value);
    case COUNT: return json_integer((json_int_t) * (const size_t *)value);
    case NUMBER:
        return ls_json_number(!f->extra || *(const bool *)(record + f->extra - 1) ? *(const double *)value
                                                                                  : NAN);
    case TEXT: return ls_json_text(value);
    case CURVE: return numbers(value, *(const size_t *)(const void *)(record + f->extra));
    default: return matrix(value, f->extra);
    }
}

static json_t *with_fields(json_t *object, const field *fields, const void *record) {
    for (const field *f = fields; f->key; f++)
        object = ls_json_with_entry(object, f->key, write_field(f, record));
    return object;
}

static json_t *part(bool is_known, const field *fields, const void *record) {
    return is_known ? with_fields(json_object(), fields, record) : json_null();
}

static json_t *flaws(const ls_physics *result, ls_severity severity) {
    json_t *array = json_array();
    for (const ls_flaw *flaw = result->flaws; flaw < result->flaws + result->flaw_count; flaw++)
        if (flaw->severity == severity)
            array = ls_json_with_item(
                array, json_pack("{ssss}", "kind", ls_flaw_names[flaw->kind], "text", flaw->text));
    return array;
}

json_t *ls_physics_to_json(const ls_physics *result) {
    json_t *approaches = json_array();
    for (size_t i = 0; i < result->approach_count; i++)
        approaches = ls_json_with_item(approaches, part(true, approach_fields, &result->approaches[i]));

    json_t *json = json_pack("{sb so so ss}", "passed", ls_count_flaws(result, LS_FAILURE) == 0,
                             severity_keys[LS_FAILURE], flaws(result, LS_FAILURE), severity_keys[LS_DOUBT],
                             flaws(result, LS_DOUBT), "kind", ls_matter_names[result->matter]);
    json = with_fields(json, structure_fields, result);
    json = ls_json_with_entry(json, "relaxed", part(result->has_relaxed, relaxed_fields, &result->relaxed));
    json =
        ls_json_with_entry(json, "equation_of_state", part(result->eos.count > 0, eos_fields, &result->eos));
    json =
        ls_json_with_entry(json, "elastic", part(result->elastic.is_known, elastic_fields, &result->elastic));
    json = ls_json_with_entry(json, "approaches", approaches);
    return ls_json_with_entry(json, "hot_run",
                              part(result->hot_run.steps > 0, hot_run_fields, &result->hot_run));
}

static size_t read_numbers(const json_t *array, double *values, size_t most) {
    const size_t count = ls_min_size(json_array_size(array), most);
    for (size_t i = 0; i < count; i++)
        values[i] = json_number_value(json_array_get(array, i));
    return count;
}

static const char *text_of(const json_t *json) {
    return json_is_string(json) ? json_string_value(json) : "";
}

static void read_field(const field *f, const json_t *json, char *record) {
    void *value = record + f->offset, *extra = record + f->extra;
    switch (f->kind) {
    case FLAG: *(bool *)value = json_is_true(json); break;
    case COUNT: *(size_t *)value = (size_t)json_integer_value(json); break;
    case TEXT: snprintf(value, f->size, "%s", text_of(json)); break;
    case CURVE: *(size_t *)extra = read_numbers(json, value, f->size / sizeof(double)); break;
    case NUMBER:
        *(double *)value = json_number_value(json);
        if (f->extra) *(bool *)(record + f->extra - 1) = json_is_number(json);
        break;
    case MATRIX:
        for (size_t row = 0; row < f->extra; row++)
            read_numbers(json_array_get(json, row), (double *)value + row * f->extra, f->extra);
        break;
    }
}

/* Says whether there is such an object. */
static bool read_fields(const json_t *object, const field *fields, void *record) {
    for (const field *f = fields; f->key; f++)
        read_field(f, json_object_get(object, f->key), record);
    return json_is_object(object);
}

/* The last name stands for any other. */
static size_t read_name(const json_t *object, const char *const *names, size_t count) {
    size_t index = 0;
    while (index + 1 < count && strcmp(names[index], text_of(json_object_get(object, "kind"))) != 0)
        index++;
    return index;
}

void ls_physics_from_json(const json_t *json, ls_physics *result) {
    *result = (ls_physics){.matter = (ls_matter)read_name(json, ls_matter_names, LS_MATTER_COUNT)};
    read_fields(json, structure_fields, result);
    result->has_relaxed = read_fields(json_object_get(json, "relaxed"), relaxed_fields, &result->relaxed);
    read_fields(json_object_get(json, "equation_of_state"), eos_fields, &result->eos);
    result->elastic.is_known =
        read_fields(json_object_get(json, "elastic"), elastic_fields, &result->elastic);
    read_fields(json_object_get(json, "hot_run"), hot_run_fields, &result->hot_run);

    const json_t *approaches = json_object_get(json, "approaches");
    result->approach_count = ls_min_size(json_array_size(approaches), LS_MOST_APPROACHES);
    for (size_t i = 0; i < result->approach_count; i++)
        read_fields(json_array_get(approaches, i), approach_fields, &result->approaches[i]);

    for (ls_severity severity = LS_DOUBT; severity <= LS_FAILURE; severity++) {
        const json_t *list = json_object_get(json, severity_keys[severity]);
        for (size_t i = 0; i < json_array_size(list); i++) {
            const json_t *flaw = json_array_get(list, i);
            ls_add_flaw(result, (ls_flaw_kind)read_name(flaw, ls_flaw_names, LS_FLAW_KIND_COUNT), severity,
                        "%s", text_of(json_object_get(flaw, "text")));
        }
    }
}

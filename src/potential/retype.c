#include "potential/retype.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/dtype.h"
#include "potential/file/model_file.h"
#include "potential/model_parts.h"

/* Types */

int ls_type_named(const ls_model_spec *spec, const char *name) {
    for (size_t type = 0; type < spec->type_count; type++)
        if (strcmp(spec->type_names[type], name) == 0) return (int)type;
    return LS_NO_TYPE;
}

typedef struct {
    double period, group;
} table_place;

/* Hydrogen counts as a halogen, and the f-block lies close together beside group 3. */
static table_place place_of(int element) {
    static const int noble_gases[] = {0, 2, 10, 18, 36, 54, 86, 118};
    size_t period = 1;
    while (noble_gases[period] < element)
        period++;

    const int from_start = element - noble_gases[period - 1], from_end = noble_gases[period] - element;
    const double group = period > 1 && from_start <= 2 ? from_start
                         : from_end <= 15              ? 18 - from_end
                                                       : 3 - (from_end - 15) / 64.0;
    return (table_place){(double)period, group};
}

/* Of two that are as near, the heavier is the more alike. */
size_t ls_type_or_stand_in(const ls_model_spec *spec, const char *name) {
    if (ls_type_named(spec, name) != LS_NO_TYPE) return (size_t)ls_type_named(spec, name);

    const table_place wanted = place_of(ls_element_number(name, strlen(name)));
    size_t nearest = 0;
    double least = INFINITY;
    for (int element = 1; element < LS_ELEMENT_COUNT; element++) {
        const table_place place = place_of(element);
        const double distance = 2 * fabs(place.group - wanted.group) + fabs(place.period - wanted.period);
        if (spec->type_of_element[element] == LS_NO_TYPE || distance > least) continue;
        nearest = (size_t)spec->type_of_element[element];
        least = distance;
    }
    return nearest;
}

/* For each type of one model, the type of another that it takes its values from, or LS_NO_TYPE. */
typedef struct {
    size_t count;
    int of[LS_MAX_TYPES];
} origins;

static origins find_origins(const ls_model_spec *to, const ls_model_spec *from, bool takes_stand_ins) {
    origins found = {.count = to->type_count};
    for (size_t type = 0; type < found.count; type++)
        found.of[type] = takes_stand_ins ? (int)ls_type_or_stand_in(from, to->type_names[type])
                                         : ls_type_named(from, to->type_names[type]);
    return found;
}

/* Specs */

/* `unset` is what a spec with no values means. What `from` shares among its types stays shared if it can. */
static void take_values(ls_per_type *to, const ls_per_type *from, double unset, const origins *origin) {
    ls_per_type taken = {.count = origin->count};
    bool are_alike = true;
    for (size_t type = 0; type < taken.count; type++) {
        const bool is_kept = origin->of[type] == LS_NO_TYPE;
        const ls_per_type *values = is_kept ? to : from;
        taken.values[type] =
            values->count ? ls_per_type_get(values, is_kept ? type : (size_t)origin->of[type]) : unset;
        are_alike &= taken.values[type] == taken.values[0];
    }

    if (are_alike && from->count <= 1) taken.count = from->count;
    *to = taken;
}

static void take_types(ls_model_spec *to, const ls_model_spec *from, bool takes_stand_ins) {
    const origins origin = find_origins(to, from, takes_stand_ins);
    take_values(&to->avg_num_neighbors, &from->avg_num_neighbors, 1, &origin);
    take_values(&to->scales, &from->scales, 1, &origin);
    take_values(&to->shifts, &from->shifts, 0, &origin);

    for (size_t type = 0; type < origin.count; type++) {
        const int own = ls_type_named(from, to->type_names[type]);
        if (own != LS_NO_TYPE) to->zbl.atomic_numbers[type] = from->zbl.atomic_numbers[own];
        for (size_t other = 0; other < origin.count; other++)
            if (origin.of[type] != LS_NO_TYPE && origin.of[other] != LS_NO_TYPE)
                to->pair_cutoffs[type][other] =
                    ls_model_spec_cutoff(from, (size_t)origin.of[type], (size_t)origin.of[other]);
    }

    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        if (from->type_of_element[element] != LS_NO_TYPE)
            to->type_of_element[element] =
                ls_type_named(to, from->type_names[from->type_of_element[element]]);
}

static void clear_types(ls_model_spec *spec) {
    spec->type_count = 0;
    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        spec->type_of_element[element] = LS_NO_TYPE;
}

static ls_status append_type(ls_model_spec *spec, const char *name) {
    if (spec->type_count == LS_MAX_TYPES)
        return ls_fail(LS_ERR_INPUT, "%s would be one more than the limit of %d types", name, LS_MAX_TYPES);
    snprintf(spec->type_names[spec->type_count++], LS_NAME_CAPACITY, "%s", name);
    return LS_OK;
}

static ls_status add_element(ls_model_spec *spec, const ls_model_spec *former, const char *symbol) {
    const int element = ls_element_number(symbol, strlen(symbol));
    if (element < 1)
        return ls_fail(LS_ERR_INPUT, "'%s' is neither a type of the model nor an element to add", symbol);
    if (former->type_of_element[element] != LS_NO_TYPE)
        return ls_fail(LS_ERR_INPUT, "the model's type for %s is called %s", symbol,
                       former->type_names[former->type_of_element[element]]);

    spec->type_of_element[element] = (int)spec->type_count;
    spec->zbl.atomic_numbers[spec->type_count] = element;
    return append_type(spec, symbol);
}

ls_status ls_spec_retype(ls_model_spec *spec, const char *const *names, size_t count) {
    ls_model_spec *former;
    LS_CHECK(LS_ALLOC(former, 1));
    *former = *spec;
    clear_types(spec);

    ls_status status = LS_OK;
    for (size_t type = 0; type < count; type++)
        LS_TRY(ls_type_named(former, names[type]) == LS_NO_TYPE ? add_element(spec, former, names[type])
                                                                : append_type(spec, names[type]));
    take_types(spec, former, true);
    if (!spec->fan_in_types) spec->fan_in_types = former->type_count;
done:
    if (status != LS_OK) *spec = *former;
    free(former);
    return status;
}

/* Tensors */

typedef struct {
    const ls_named_array *to, *from;
    double factor;
} transfer;

static void copy_run(transfer t, size_t to, size_t from, size_t count) {
    for (size_t i = 0; i < count; i++)
        ls_real_set(t.to->dtype, t.to->values, to + i,
                    t.factor * ls_real_get(t.from->dtype, t.from->values, from + i));
}

/* Copies the rows [type, width] that start at `to` and at `from`. */
static void copy_rows(transfer t, size_t to, size_t from, size_t width, const origins *origin) {
    for (size_t type = 0; type < origin->count; type++)
        if (origin->of[type] != LS_NO_TYPE)
            copy_run(t, to + type * width, from + (size_t)origin->of[type] * width, width);
}

/* The entries of a tensor for each type, or for each pair of types. If it has no such axis, that is all of
 * them. */
static size_t entries_per_type(const ls_named_array *tensor, ls_type_axis axis, size_t types) {
    const size_t rows = axis == LS_NO_TYPE_AXIS ? 1 : axis == LS_TYPE_PAIRS_FIRST ? types * types : types;
    return rows ? tensor->count / rows : 0;
}

static void copy_tensor(transfer t, const ls_tensor_request *request, const origins *origin,
                        size_t from_types) {
    const size_t types = origin->count, width = entries_per_type(t.to, request->type_axis, types);
    switch (request->type_axis) {
    case LS_NO_TYPE_AXIS: copy_run(t, 0, 0, width); break;
    case LS_TYPES_FIRST: copy_rows(t, 0, 0, width, origin); break;
    case LS_TYPE_PAIRS_FIRST:
        for (size_t type = 0; type < types; type++)
            if (origin->of[type] != LS_NO_TYPE)
                copy_rows(t, type * types * width, (size_t)origin->of[type] * from_types * width, width,
                          origin);
        break;
    case LS_TYPES_IN_BLOCKS:
        for (size_t b = 0, before = 0; b < request->block_count; b++)
            for (size_t input = 0; input < request->blocks[b].inputs; input++) {
                copy_rows(t, before * types, before * from_types, request->blocks[b].outputs, origin);
                before += request->blocks[b].outputs;
            }
    }
}

/* Scales and shifts come from the spec. */
static ls_status take_tensors(ls_model *model, const ls_model *source, bool takes_stand_ins) {
    const ls_weights *own = &model->weights;
    const origins origin = find_origins(&model->spec, &source->spec, takes_stand_ins);
    const double fan_in_factor = sqrt((double)own->fan_in_types / (double)source->weights.fan_in_types);

    for (size_t i = 0; i < own->parameter_count + own->constant_count; i++) {
        const bool is_parameter = i < own->parameter_count;
        const size_t k = is_parameter ? i : i - own->parameter_count;
        const ls_tensor_request *request = is_parameter ? &own->requests[k] : &own->constant_requests[k];
        const ls_named_array *to = is_parameter ? &own->parameters[k] : &own->constants[k];
        if (strstr(to->name, LS_SCALE_SHIFT_MODULE)) continue;

        const ls_named_array *from = ls_model_find_tensor(source, to->name);
        if (!from || entries_per_type(to, request->type_axis, origin.count) !=
                         entries_per_type(from, request->type_axis, source->spec.type_count))
            return ls_fail(LS_ERR_INPUT, "%s has another shape in the model to start from", to->name);
        copy_tensor((transfer){to, from, request->has_types_in_fan_in ? fan_in_factor : 1}, request, &origin,
                    source->spec.type_count);
    }
    return LS_OK;
}

/* Models */

/* `backing` has every type, or a stand-in for it. `source` has the last word, and may be the same. */
typedef struct assembly {
    const ls_model *backing, *source;
    const ls_model_spec *like;
    ls_status (*describe)(const struct assembly *job, ls_model_spec *spec);
} assembly;

static ls_status assemble_member(const void *context, size_t member, ls_model_spec *spec, ls_model **out) {
    assembly own = *(const assembly *)context;
    own.backing = ls_model_member(own.backing, member % ls_model_member_count(own.backing));
    own.source = ls_model_member(own.source, member);
    LS_CHECK(own.describe(&own, spec));
    LS_CHECK(ls_model_create(spec, out));

    LS_CHECK(take_tensors(*out, own.backing, true));
    return own.source == own.backing ? LS_OK : take_tensors(*out, own.source, false);
}

static void take_training(ls_model *model, const ls_model *source) {
    const origins origin = find_origins(&model->spec, &source->spec, false);
    for (size_t type = 0; type < origin.count; type++)
        if (origin.of[type] != LS_NO_TYPE)
            model->history.is_untrained[type] = source->history.is_untrained[origin.of[type]];
}

static ls_status assemble(assembly job, ls_model **out) {
    *out = NULL;
    ls_status status;
    ls_model *model = NULL;
    ls_model_spec *spec = NULL;
    LS_TRY(LS_ALLOC(spec, 1));
    LS_TRY(job.describe(&job, spec));
    LS_TRY(spec->members > 1 ? ls_model_create_committee(spec, assemble_member, &job, &model)
                             : assemble_member(&job, 0, spec, &model));

    model->calibration = job.source->calibration;
    LS_TRY(ls_history_copy(&job.source->history, &model->history));
    for (size_t type = 0; type < LS_MAX_TYPES; type++)
        model->history.is_untrained[type] = type < spec->type_count;
    take_training(model, job.backing);
    take_training(model, job.source);

    *out = model;
    model = NULL;
done:
    ls_model_destroy(model);
    free(spec);
    return status;
}

static ls_status describe_part(const assembly *job, ls_model_spec *spec) {
    const char *names[LS_MAX_TYPES];
    for (size_t type = 0; type < job->like->type_count; type++)
        names[type] = job->like->type_names[type];

    *spec = job->source->spec;
    LS_CHECK(ls_spec_retype(spec, names, job->like->type_count));
    spec->fan_in_types = job->like->fan_in_types;
    return LS_OK;
}

ls_status ls_model_retype(const ls_model *source, const ls_model_spec *like, ls_model **out) {
    return assemble((assembly){source, source, like, describe_part}, out);
}

/* Where they are trained, the spec has only their first values. */
static void note_trained(const ls_model *model, const char *name, ls_per_type *values) {
    const ls_named_array *tensor = ls_model_find_tensor(model, name);
    values->count = tensor->count;
    memcpy(values->values, tensor->values, tensor->count * sizeof *values->values);
}

static ls_status describe_whole(const assembly *job, ls_model_spec *spec) {
    const ls_model_spec *whole = &job->backing->spec;
    ls_model_spec *part;
    LS_CHECK(LS_ALLOC(part, 1));
    *part = job->source->spec;
    note_trained(job->source, "model.func." LS_SCALE_SHIFT_MODULE ".scales", &part->scales);
    note_trained(job->source, LS_SHIFTS_TENSOR, &part->shifts);

    ls_status status = LS_OK;
    *spec = *part;
    spec->fan_in_types = 0;
    clear_types(spec);
    for (size_t type = 0; type < whole->type_count; type++)
        LS_TRY(append_type(spec, whole->type_names[type]));
    for (size_t type = 0; type < part->type_count; type++)
        if (ls_type_named(whole, part->type_names[type]) == LS_NO_TYPE)
            LS_TRY(append_type(spec, part->type_names[type]));

    take_types(spec, whole, true);
    take_types(spec, part, false);
done:
    free(part);
    return status;
}

ls_status ls_model_rejoin(const ls_model *part, const ls_model *whole, ls_model **out) {
    return assemble((assembly){whole, part, .describe = describe_whole}, out);
}

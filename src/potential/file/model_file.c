#include "potential/file/model_file.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/log.h"
#include "base/text.h"
#include "potential/committee.h"
#include "potential/file/calibration.h"
#include "potential/file/description.h"
#include "potential/model_parts.h"
#include "potential/networks/table.h"

#define FORMAT "lockstep-model"
#define SCALE_SHIFT_PREFIX "model.func." LS_SCALE_SHIFT_MODULE "."

/* The parameters, then the constants. */
static size_t tensor_count(const ls_model *model) {
    return model->weights.parameter_count + model->weights.constant_count;
}

static const ls_named_array *tensor_at(const ls_model *model, size_t i) {
    const ls_weights *weights = &model->weights;
    return i < weights->parameter_count ? &weights->parameters[i]
                                        : &weights->constants[i - weights->parameter_count];
}

const ls_named_array *ls_model_constants(const ls_model *model, size_t *count) {
    *count = model->weights.constant_count;
    return model->weights.constants;
}

const ls_named_array *ls_find_array(const ls_named_array *arrays, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(arrays[i].name, name) == 0) return &arrays[i];
    return NULL;
}

const ls_named_array *ls_model_find_tensor(const ls_model *model, const char *name) {
    const ls_weights *weights = &model->weights;
    const ls_named_array *parameter = ls_find_array(weights->parameters, weights->parameter_count, name);
    return parameter ? parameter : ls_find_array(weights->constants, weights->constant_count, name);
}

bool ls_same_shape(const ls_named_array *a, const ls_named_array *b) {
    return a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

ls_status ls_model_describe(const ls_model *model, char **text) {
    return ls_spec_describe(&model->spec, text);
}

ls_status ls_spec_describe(const ls_model_spec *spec, char **text) {
    *text = NULL;
    json_t *description = ls_describe(spec);
    if (!description) return LS_ERR_INPUT;
    *text = json_dumps(description, JSON_COMPACT);
    json_decref(description);
    return *text ? LS_OK : ls_fail(LS_ERR_MEMORY, "the model could not be described");
}

ls_status ls_model_save(const ls_model *model, const char *path) {
    ls_status status;
    ls_named_array *tensors = NULL;
    char version[16];
    const bool is_committee = ls_model_member_count(model) > 1;
    snprintf(version, sizeof version, "%d",
             is_committee ? LS_COMMITTEE_FORMAT_VERSION : LS_PLAIN_FORMAT_VERSION);

    char *text = NULL, *history = NULL, *calibration = NULL;
    if (is_committee) LS_TRY(ls_calibration_write(model->calibration, &calibration));
    LS_TRY(ls_model_describe(model, &text));
    LS_TRY(ls_history_write(&model->history, &model->spec, &history));
    LS_TRY(LS_ALLOC(tensors, tensor_count(model)));
    for (size_t i = 0; i < tensor_count(model); i++)
        tensors[i] = *tensor_at(model, i);

    ls_metadata metadata[5] = {{"format", FORMAT}, {"format_version", version}, {"model", text}};
    size_t count = 3;
    if (history) metadata[count++] = (ls_metadata){"history", history};
    if (calibration) metadata[count++] = (ls_metadata){"calibration", calibration};
    status = ls_safetensors_write(path, tensors, tensor_count(model), metadata, count);
done:
    free(calibration);
    free(tensors);
    free(history);
    free(text);
    return status;
}

static const ls_named_array *find(const ls_stored_model *file, const char *name) {
    return file->find(file->context, name);
}

static bool is_ours(const ls_stored_model *file) {
    return file->description != NULL;
}

/* One member's tensors, under a plain model's names. */
typedef struct {
    const ls_stored_model *whole;
    size_t member;
} member_view;

static const ls_named_array *find_in_member(const void *context, const char *name) {
    const member_view *view = context;
    char full[512];
    snprintf(full, sizeof full, "%s%s", ls_prefix_of_member(view->member).text, name);
    return find(view->whole, full);
}

static size_t count_members(const ls_stored_model *file) {
    member_view next = {file, 1};
    while (next.member < LS_MAX_MEMBERS && find_in_member(&next, LS_SHIFTS_TENSOR))
        next.member++;
    return next.member;
}

static ls_status missing(const char *name) {
    return ls_fail(LS_ERR_INPUT, "the model needs %s, which is not in the file", name);
}

static ls_status check_numbers(const ls_named_array *array) {
    if (array->dtype != LS_F32 && array->dtype != LS_F64)
        return ls_fail(LS_ERR_INPUT, "%s is %s; expected float32 or float64", array->name,
                       ls_dtype_name(array->dtype));
    for (size_t i = 0; i < array->count; i++)
        if (!isfinite(ls_real_get(array->dtype, array->values, i)))
            return ls_fail(LS_ERR_INPUT, "%s holds a value that is not finite", array->name);
    return LS_OK;
}

static ls_status read_per_type(const ls_stored_model *file, const char *name, ls_per_type *out) {
    const ls_named_array *array = find(file, name);
    if (!array && is_ours(file)) return missing(name);
    out->count = array ? array->count : 0;
    if (!out->count) return LS_OK;

    if (out->count > LS_MAX_TYPES)
        return ls_fail(LS_ERR_INPUT, "%s has more than %d values", name, LS_MAX_TYPES);
    LS_CHECK(check_numbers(array));
    ls_real_convert(LS_F64, out->values, array->dtype, array->values, array->count);
    return LS_OK;
}

static ls_status read_scales_and_shifts(const ls_stored_model *file, ls_per_type *scales,
                                        ls_per_type *shifts) {
    LS_CHECK(read_per_type(file, SCALE_SHIFT_PREFIX "scales", scales));
    return read_per_type(file, SCALE_SHIFT_PREFIX "shifts", shifts);
}

static ls_status read_spec(const ls_stored_model *file, ls_model_spec *spec) {
    if (!is_ours(file))
        return ls_fail(LS_ERR_INPUT, "not a Lockstep model: it has weights, but nothing that describes them");
    json_t *description = json_loads(file->description, JSON_REJECT_DUPLICATES, NULL);
    if (!description) return ls_fail(LS_ERR_INPUT, "the model's description is missing or damaged");
    const ls_status status = ls_read_description(description, spec);
    json_decref(description);
    LS_CHECK(status);

    if (spec->members != count_members(file))
        return ls_fail(LS_ERR_INPUT, "the file describes %zu members, and has the weights of %zu",
                       spec->members, count_members(file));
    return read_scales_and_shifts(file, &spec->scales, &spec->shifts);
}

static void print_shape(ls_text *text, const ls_named_array *array) {
    for (size_t axis = 0; axis < array->rank; axis++)
        ls_text_printf(text, "%s%zu", axis ? ", " : "", array->shape[axis]);
}

/* Scales and shifts come from the spec. */
static bool is_copied(const ls_named_array *tensor) {
    return strncmp(tensor->name, SCALE_SHIFT_PREFIX, strlen(SCALE_SHIFT_PREFIX)) != 0;
}

static ls_status check_stored(const void *context, const ls_named_array *tensor) {
    if (!is_copied(tensor)) return LS_OK;
    const ls_stored_model *file = context;
    const ls_named_array *stored = find(file, tensor->name);
    if (!stored) return missing(tensor->name);

    if (!ls_same_shape(stored, tensor) &&
        !(file->may_be_flat && stored->rank == 1 && stored->count == tensor->count)) {
        ls_text found = {0}, needed = {0};
        print_shape(&found, stored);
        print_shape(&needed, tensor);
        ls_set_error("%s has shape [%s], and the model needs [%s]", tensor->name, ls_text_string(&found),
                     ls_text_string(&needed));
        ls_text_release(&found);
        ls_text_release(&needed);
        return LS_ERR_INPUT;
    }
    return check_numbers(stored);
}

static ls_status create_plain(const ls_model_spec *spec, const ls_stored_model *file, ls_model **out) {
    LS_CHECK(ls_model_create_gated(spec, (ls_tensor_gate){check_stored, file}, out));

    for (size_t i = 0; i < tensor_count(*out); i++) {
        const ls_named_array *tensor = tensor_at(*out, i), *stored = find(file, tensor->name);
        if (is_copied(tensor))
            ls_real_convert(tensor->dtype, tensor->values, stored->dtype, stored->values, tensor->count);
    }
    if (!file->caller_prepares) ls_model_prepare_all(*out);
    return LS_OK;
}

/* Committees */

/* Members that have trained their scales or shifts differ in them. Each keeps its distance from the first. */
static void follow_first(const ls_per_type *first, const ls_per_type *own, ls_per_type *wanted) {
    if (ls_per_type_equal(first, own) || !first->count || !own->count || !wanted->count) return;
    const ls_per_type given = *wanted;
    wanted->count = ls_max_size(given.count, own->count);
    for (size_t type = 0; type < wanted->count; type++)
        wanted->values[type] =
            ls_per_type_get(own, type) + (ls_per_type_get(&given, type) - ls_per_type_get(first, type));
}

static ls_status create_member(const void *context, size_t member, ls_model_spec *spec, ls_model **out) {
    const ls_stored_model *whole = context;
    ls_stored_model own = *whole;
    own.context = &(member_view){whole, member};
    own.find = find_in_member;

    ls_per_type first[2] = {0}, its[2] = {0};
    LS_CHECK(read_scales_and_shifts(whole, &first[0], &first[1]));
    ls_status status = read_scales_and_shifts(&own, &its[0], &its[1]);
    follow_first(&first[0], &its[0], &spec->scales);
    follow_first(&first[1], &its[1], &spec->shifts);
    if (status == LS_OK) status = create_plain(spec, &own, out);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "member %zu", member + 1);
}

static ls_status copy_member(const void *file, size_t member, ls_model_spec *spec, ls_model **out) {
    (void)member;
    return create_plain(spec, file, out);
}

/* Where a committee is asked of one model's weights, every member gets those. */
static ls_status create_with_weights(const ls_model_spec *spec, const ls_stored_model *file, ls_model **out) {
    *out = NULL;
    const size_t stored = count_members(file), members = spec->members ? spec->members : stored;
    if (stored > 1 && members != stored)
        return ls_fail(LS_ERR_INPUT, "the weights are those of a committee of %zu, not of %zu", stored,
                       members);
    if (members == 1) return create_plain(spec, file, out);

    ls_model_spec *whole;
    LS_CHECK(LS_ALLOC(whole, 1));
    *whole = *spec;
    whole->members = members;
    const ls_status status =
        ls_model_create_committee(whole, stored > 1 ? create_member : copy_member, file, out);
    if (status == LS_OK) (*out)->calibration = file->calibration;
    free(whole);
    return status;
}

/* Whole models */

static const ls_named_array *find_in_model(const void *model, const char *name) {
    return ls_model_find_tensor(model, name);
}

static ls_status keep_if_whole(ls_status status, ls_model **model) {
    if (status == LS_OK) return LS_OK;
    ls_model_destroy(*model);
    *model = NULL;
    return status;
}

ls_status ls_model_create_like(const ls_model_spec *spec, const ls_model *source, ls_model **out) {
    LS_CHECK(create_with_weights(
        spec,
        &(ls_stored_model){.calibration = source->calibration, .context = source, .find = find_in_model},
        out));
    return keep_if_whole(ls_history_copy(&source->history, &(*out)->history), out);
}

static bool is_one_of(const char *key, const char *const *keys, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(key, keys[i]) == 0) return true;
    return false;
}

/* Says how a key of the config differs from that of the model it starts from. */
static ls_status report_difference(const char *key, const json_t *stored, const json_t *wanted) {
    static const char *const free_to_change[] = {
        "committee", /* its tensors tell */
        "model_dtype",
        "energy_unit",
        "avg_num_neighbors",
        "bessel_trainable",
        "per_type_energy_scales_trainable",
        "per_type_energy_shifts_trainable",
    };
    static const char *const worth_a_warning[] = {
        "pair_potential",
        "polynomial_cutoff_p",
        "chemical_species_to_atom_type_map",
    };
    if (json_equal(stored, wanted) || is_one_of(key, free_to_change, LS_COUNT(free_to_change))) return LS_OK;

    const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    char *before = json_dumps(stored, flags), *after = json_dumps(wanted, flags);
    ls_set_error("%s is %s in the model to start from, and %s in the config", key, before ? before : "?",
                 after ? after : "?");
    free(before);
    free(after);

    if (!is_one_of(key, worth_a_warning, LS_COUNT(worth_a_warning))) return LS_ERR_INPUT;
    ls_log(LS_LOG_WARNING, "%s; the config's is used", ls_last_error());
    return LS_OK;
}

static void keep_stored(const char *key, const ls_per_type *stored, ls_per_type *given) {
    if (!ls_per_type_equal(stored, given))
        ls_log(LS_LOG_NOTICE, "the model to start from keeps its own %s, in place of this run's", key);
    *given = *stored;
}

static ls_status inherit_from_ours(const ls_stored_model *file, ls_model_spec *spec) {
    ls_status status;
    ls_model_spec *stored = NULL;
    json_t *before = NULL, *after = NULL;

    LS_TRY(LS_ALLOC(stored, 1));
    LS_TRY(read_spec(file, stored));
    ls_copy_idle_values(spec, stored); /* a package of nequip's does not keep them */

    before = ls_describe(stored);
    after = ls_describe(spec);
    if (!before || !after) LS_TRY(LS_ERR_MEMORY);
    for (void *at = json_object_iter(before); at; at = json_object_iter_next(before, at)) {
        const char *key = json_object_iter_key(at);
        LS_TRY(report_difference(key, json_object_iter_value(at), json_object_get(after, key)));
    }

    keep_stored("avg_num_neighbors", &stored->avg_num_neighbors, &spec->avg_num_neighbors);
    keep_stored("per_type_energy_scales", &stored->scales, &spec->scales);
    keep_stored("per_type_energy_shifts", &stored->shifts, &spec->shifts);
done:
    json_decref(before);
    json_decref(after);
    free(stored);
    return status;
}

/* In a bare file of weights, scales or shifts count as weights only if they are to be trained. */
static void inherit_if_trainable(const char *name, const ls_per_type *stored, bool trainable,
                                 ls_per_type *given) {
    if (!stored->count) return;
    if (trainable) *given = *stored;
    if (!ls_per_type_equal(stored, given))
        ls_log(
            LS_LOG_NOTICE,
            "the weights to start from have other per_type_energy_%s than the config; the config's are used",
            name);
}

static ls_status inherit(const ls_stored_model *file, ls_model_spec *spec) {
    if (is_ours(file)) return inherit_from_ours(file, spec);

    ls_per_type scales = {0}, shifts = {0};
    LS_CHECK(read_scales_and_shifts(file, &scales, &shifts));
    inherit_if_trainable("scales", &scales, spec->scales_trainable, &spec->scales);
    inherit_if_trainable("shifts", &shifts, spec->shifts_trainable, &spec->shifts);
    return LS_OK;
}

ls_status ls_model_from_stored(const ls_stored_model *stored, const ls_model_spec *wanted, ls_model **out) {
    *out = NULL;
    ls_model_spec *spec;
    LS_CHECK(LS_ALLOC(spec, 1));
    if (wanted) *spec = *wanted;

    ls_status status = wanted ? inherit(stored, spec) : read_spec(stored, spec);
    if (status == LS_OK) status = create_with_weights(spec, stored, out);
    if (status == LS_OK) status = ls_history_read(stored->history, spec, &(*out)->history);
    free(spec);
    return keep_if_whole(status, out);
}

static const ls_named_array *find_in_file(const void *file, const char *name) {
    return ls_safetensors_find(file, name);
}

static ls_status read_metadata(const ls_safetensors *file, const char **description) {
    const char *format = ls_safetensors_metadata(file, "format"),
               *version = ls_safetensors_metadata(file, "format_version"),
               *text = ls_safetensors_metadata(file, "model");
    if (!format || strcmp(format, FORMAT) != 0) return LS_OK;

    const long number = version ? strtol(version, NULL, 10) : 0;
    if (number < 1 || number > LS_MODEL_FORMAT_VERSION)
        return ls_fail(LS_ERR_INPUT,
                       "the model's format version is %s, and this release reads versions 1 to %d",
                       version ? version : "missing", LS_MODEL_FORMAT_VERSION);
    *description = text ? text : "";
    return LS_OK;
}

static ls_status open_model(const char *path, const ls_model_spec *wanted, ls_model **out) {
    *out = NULL;
    ls_safetensors *file = NULL;
    LS_CHECK(ls_safetensors_read(path, &file));

    ls_stored_model stored = {.caller_prepares = true, .context = file, .find = find_in_file};
    ls_status status = read_metadata(file, &stored.description);
    if (is_ours(&stored)) stored.history = ls_safetensors_metadata(file, "history");
    if (status == LS_OK && is_ours(&stored))
        status = ls_calibration_read(ls_safetensors_metadata(file, "calibration"), &stored.calibration);
    if (status == LS_OK) status = ls_model_from_stored(&stored, wanted, out);
    if (status != LS_OK) ls_prefix_error("%s", path);

    ls_safetensors_destroy(file);
    if (status == LS_OK) ls_model_prepare_all(*out);
    return status;
}

ls_status ls_model_load(const char *path, ls_model **out) {
    return open_model(path, NULL, out);
}

ls_status ls_model_create_from(const ls_model_spec *spec, const char *weights_path, ls_model **out) {
    *out = NULL;
    LS_CHECK(ls_model_spec_check(spec));
    return open_model(weights_path, spec, out);
}

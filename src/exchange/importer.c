#include "exchange/importer.h"

#include <stdio.h>
#include <string.h>

#include "potential/file/model_file.h"

#define SCALES_TENSOR "model.func.per_type_energy_scale_shift.scales"

static ls_status list_heads(ls_origin *origin, const char *const *names, size_t count) {
    if (count == 0 || count > LS_MAX_HEADS)
        return ls_fail(LS_ERR_INPUT, "it has %zu heads, and the limits are 1 and %d", count, LS_MAX_HEADS);
    for (size_t i = 0; i < count; i++) {
        if (!*names[i] || strlen(names[i]) >= LS_HEAD_CAPACITY)
            return ls_fail(LS_ERR_INPUT, "the name of a head must have 1 to %d bytes", LS_HEAD_CAPACITY - 1);
        snprintf(origin->heads[i], LS_HEAD_CAPACITY, "%s", names[i]);
    }

    origin->head_count = count;
    return LS_OK;
}

ls_status ls_import_choose_head(ls_import *import, const char *const *names, size_t count,
                                size_t default_head) {
    ls_origin *origin = &import->origin;
    const char *asked = import->how.head;
    LS_CHECK(list_heads(origin, names, count));
    origin->default_head = count == 1 ? 0 : default_head;

    if (asked) {
        for (origin->head = 0; origin->head < count; origin->head++)
            if (strcmp(names[origin->head], asked) == 0) return LS_OK;
        return ls_fail(LS_ERR_INPUT, "it has no head '%.100s': it has %s", asked,
                       ls_phrase_list(names, count, "and").text);
    }

    const bool has_default = origin->default_head < count;
    origin->head = has_default ? origin->default_head : 0;
    if (has_default || import->how.takes_any_head) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "it has several heads, and no default: choose %s, as with --head NAME",
                   ls_phrase_list(names, count, "or").text);
}

ls_status ls_refuse_head(const char *head) {
    if (!head) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "it has no heads to choose from, so it has no head '%.100s'", head);
}

typedef struct {
    const ls_named_array *tensors;
    size_t count;
    ls_per_type scales, shifts;
    ls_named_array of_spec[2];
} tensor_list;

static const ls_named_array *find_tensor(const void *context, const char *name) {
    const tensor_list *list = context;
    const ls_named_array *own = ls_find_array(list->of_spec, LS_COUNT(list->of_spec), name);
    return own ? own : ls_find_array(list->tensors, list->count, name);
}

static ls_named_array as_array(const char *name, ls_per_type *values) {
    return (ls_named_array){name, LS_F64, 1, {values->count}, values->count, values->values};
}

static ls_status check_all_taken(const ls_model *model, const tensor_list *list) {
    for (size_t i = 0; i < list->count; i++)
        if (!ls_model_find_tensor(model, list->tensors[i].name))
            return ls_fail(LS_ERR_INPUT, "it has the tensor %.300s, which is no part of such a model here",
                           list->tensors[i].name);
    return LS_OK;
}

ls_status ls_import_finish(ls_import *import, const ls_model_spec *spec, const ls_named_array *tensors,
                           size_t count, ls_model **out) {
    *out = NULL;
    LS_CHECK(ls_model_spec_check(spec));
    tensor_list list = {tensors, count, .scales = spec->scales, .shifts = spec->shifts};
    list.of_spec[0] = as_array(SCALES_TENSOR, &list.scales);
    list.of_spec[1] = as_array(LS_SHIFTS_TENSOR, &list.shifts);

    ls_status status;
    char *description = NULL;
    ls_model *model = NULL;
    LS_TRY(ls_spec_describe(spec, &description));
    const ls_stored_model stored = {
        .description = description, .may_be_flat = true, .context = &list, .find = find_tensor};
    LS_TRY(ls_model_from_stored(&stored, import->how.spec, &model));
    LS_TRY(check_all_taken(model, &list));
    *out = model;
    model = NULL;
done:
    ls_model_destroy(model);
    free(description);
    return status;
}

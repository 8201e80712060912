#include "engine/trainer/values.h"

#include <string.h>

#include "base/text.h"

void ls_values_release(ls_values *values) {
    free(values->entries);
    ls_pool_release(&values->pool);
}

size_t ls_values_find(const ls_values *values, const char *name) {
    for (size_t i = 0; i < values->count; i++) {
        const size_t index = (values->cursor + i) % values->count;
        if (strcmp(values->entries[index].name, name) == 0) return index;
    }
    return values->count;
}

ls_status ls_values_require(const ls_values *values, size_t count, const char *name, const char *user,
                            size_t *index) {
    if (!name) return ls_fail(LS_ERR_ARG, "%s needs the name of a value to monitor", user);
    *index = ls_values_find(values, name);
    if (*index < count) return LS_OK;

    const char **names;
    LS_CHECK(LS_ALLOC(names, count));
    for (size_t i = 0; i < count; i++)
        names[i] = values->entries[i].name;
    const char *nearest = ls_nearest_name(name, names, count);

    ls_text message = {0};
    ls_text_printf(&message, "%s monitors '%s', which neither training nor validation reports", user, name);
    if (nearest) ls_text_printf(&message, " (did you mean '%s'?)", nearest);
    for (size_t i = 0; i < count; i++)
        ls_text_printf(&message, "%s%s", i ? ", " : "; the names are ", names[i]);

    ls_set_error("%s", ls_text_string(&message));
    ls_text_release(&message);
    free(names);
    return LS_ERR_INPUT;
}

static ls_status learn_name(ls_values *values, const char *name) {
    if (values->closed)
        return ls_fail(LS_ERR_ARG, "the model reports '%s', which it did not when the trainer was made",
                       name);

    LS_CHECK(LS_RESERVE(values->entries, values->capacity, values->count + 1));
    const char *copy = ls_pool_format(&values->pool, "%s", name);
    if (!copy) return LS_ERR_MEMORY;
    values->entries[values->count++] = (ls_value){.name = copy};
    return LS_OK;
}

void ls_values_set(ls_values *values, const char *name, double value) {
    const size_t index = ls_values_find(values, name);
    if (index == values->count) {
        if (values->status == LS_OK) values->status = learn_name(values, name);
    } else if (values->closed) {
        ls_value *entry = &values->entries[index];
        *entry = (ls_value){.name = entry->name, .value = value, .known = true, .fresh = true};
        values->cursor = index + 1;
    }
}

size_t ls_values_count(const ls_values *values) {
    return values->count;
}

const char *ls_values_name(const ls_values *values, size_t index) {
    return index < values->count ? values->entries[index].name : NULL;
}

bool ls_values_get(const ls_values *values, const char *name, double *value) {
    const size_t index = ls_values_find(values, name);
    if (index == values->count || !values->entries[index].known) return false;
    *value = values->entries[index].value;
    return true;
}

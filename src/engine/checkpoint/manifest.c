#include "engine/checkpoint/manifest.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *ls_manifest_alloc(ls_manifest *manifest, size_t count, size_t size) {
    void *memory = manifest->status == LS_OK ? ls_pool_alloc(&manifest->pool, count, size) : NULL;
    if (!memory && manifest->status == LS_OK) manifest->status = LS_ERR_MEMORY;
    return memory;
}

void ls_manifest_add(ls_manifest *manifest, ls_entry entry, const char *format, ...) {
    va_list measured, printed;
    va_start(measured, format);
    va_copy(printed, measured);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, measured) + 1;
    char *name = ls_manifest_alloc(manifest, size, 1);
    if (name) vsnprintf(name, size, format, printed);
    va_end(printed);
    va_end(measured);

    entry.array.name = name;
    if (name) manifest->status = LS_RESERVE(manifest->entries, manifest->capacity, manifest->count + 1);
    if (manifest->status == LS_OK) manifest->entries[manifest->count++] = entry;
}

void ls_manifest_release(ls_manifest *manifest) {
    free(manifest->entries);
    ls_pool_release(&manifest->pool);
}

ls_entry ls_entry_setting(ls_manifest *manifest, uint64_t value) {
    uint64_t *copy = ls_manifest_alloc(manifest, 1, sizeof value);
    if (copy) *copy = value;
    return ls_entry_scalar(LS_ENTRY_SETTING, LS_I64, copy);
}

ls_entry ls_entry_names(ls_manifest *manifest, const char *const *names, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(names[i]) + 1;

    char *joined = ls_manifest_alloc(manifest, size, 1), *end = joined;
    for (size_t i = 0; joined && i < count; i++)
        end = stpcpy(end, names[i]) + 1;
    return ls_entry_list(LS_ENTRY_OPTIONAL, LS_U8, size, joined);
}

static void describe(const ls_named_array *array, ls_text *text) {
    ls_text_printf(text, "%s [", ls_dtype_name(array->dtype));
    for (size_t axis = 0; axis < array->rank; axis++)
        ls_text_printf(text, "%s%zu", axis ? ", " : "", array->shape[axis]);
    ls_text_printf(text, "]");
}

static ls_status check_shape(const ls_named_array *saved, const ls_named_array *wanted) {
    if (saved->dtype == wanted->dtype && saved->rank == wanted->rank &&
        memcmp(saved->shape, wanted->shape, saved->rank * sizeof *saved->shape) == 0)
        return LS_OK;

    ls_text text = {0};
    describe(saved, &text);
    ls_text_printf(&text, ", but this run's is ");
    describe(wanted, &text);
    ls_set_error("its %s is %s", saved->name, ls_text_string(&text));
    ls_text_release(&text);
    return LS_ERR_INPUT;
}

static ls_status check_entry(const ls_entry *entry, const ls_checkpoint *checkpoint) {
    const ls_named_array *wanted = &entry->array;
    const ls_named_array *saved = ls_safetensors_find(checkpoint->file, wanted->name);
    if (!saved)
        return entry->kind == LS_ENTRY_OPTIONAL ? LS_OK : ls_fail(LS_ERR_INPUT, "it has no %s", wanted->name);
    LS_CHECK(check_shape(saved, wanted));

    const void *values = ls_checkpoint_values(checkpoint, saved);
    if (entry->kind == LS_ENTRY_FLAG && *(const uint8_t *)values > 1)
        return ls_fail(LS_ERR_INPUT, "its %s is neither 0 nor 1", wanted->name);
    if (entry->kind == LS_ENTRY_AMOUNT &&
        !(isfinite(*(const double *)values) && *(const double *)values >= 0))
        return ls_fail(LS_ERR_INPUT, "its %s is %g", wanted->name, *(const double *)values);
    if (entry->kind == LS_ENTRY_SETTING && memcmp(values, wanted->values, sizeof(uint64_t)) != 0)
        return ls_fail(LS_ERR_INPUT, "its %s is %" PRIu64 ", but this run's is %" PRIu64, wanted->name,
                       *(const uint64_t *)values, *(const uint64_t *)wanted->values);
    return LS_OK;
}

ls_status ls_manifest_check(const ls_manifest *manifest, const ls_checkpoint *checkpoint) {
    LS_CHECK(manifest->status);
    for (size_t i = 0; i < manifest->count; i++)
        LS_CHECK(check_entry(&manifest->entries[i], checkpoint));
    return LS_OK;
}

void ls_manifest_restore(const ls_manifest *manifest, const ls_checkpoint *checkpoint) {
    for (size_t i = 0; i < manifest->count; i++) {
        const ls_entry *entry = &manifest->entries[i];
        if (entry->kind == LS_ENTRY_SHARDED || entry->kind == LS_ENTRY_SETTING) continue;
        const ls_named_array *saved = ls_safetensors_find(checkpoint->file, entry->array.name);
        if (saved)
            memcpy(entry->array.values, ls_checkpoint_values(checkpoint, saved), ls_array_bytes(saved));
    }
}

/* The list of what a checkpoint holds, and of where each array lives in memory. Saving and loading walk the
 * same list, so nothing can be saved that is not restored. */
#ifndef LS_ENGINE_CHECKPOINT_MANIFEST_H
#define LS_ENGINE_CHECKPOINT_MANIFEST_H

#include <stdint.h>

#include "base/memory.h"
#include "engine/checkpoint/reader.h"

_Static_assert(sizeof(size_t) == sizeof(int64_t) && sizeof(bool) == 1, "they are saved as I64 and U8");

typedef enum {
    LS_ENTRY_REQUIRED,
    LS_ENTRY_FLAG,     /* the same, for a bool */
    LS_ENTRY_AMOUNT,   /* the same, for a double that is finite and not negative */
    LS_ENTRY_OPTIONAL, /* loading leaves it alone if the checkpoint lacks it */
    LS_ENTRY_SETTING,  /* loading only checks that it is the same */
    LS_ENTRY_SHARDED,  /* in a parameter's shape; its values are this rank's owned elements */
} ls_entry_kind;

typedef struct {
    ls_named_array array;
    ls_entry_kind kind;
    size_t parameter; /* of a sharded one */
} ls_entry;

/* A zeroed one is empty. Adding cannot fail: look at `status` once, at the end. */
typedef struct {
    ls_pool pool;
    ls_entry *entries;
    size_t count, capacity;
    ls_status status;
} ls_manifest;

/* The entry's name comes from the format. */
void ls_manifest_add(ls_manifest *manifest, ls_entry entry, const char *format, ...) LS_PRINTF(3);

/* Zeroed memory that lasts as long as the manifest, or NULL if it has failed. */
void *ls_manifest_alloc(ls_manifest *manifest, size_t count, size_t size);

void ls_manifest_release(ls_manifest *manifest);

static inline ls_entry ls_entry_list(ls_entry_kind kind, ls_dtype dtype, size_t count, const void *values) {
    return (ls_entry){
        {.dtype = dtype, .rank = 1, .shape = {count}, .count = count, .values = (void *)values}, kind, 0};
}

static inline ls_entry ls_entry_scalar(ls_entry_kind kind, ls_dtype dtype, void *value) {
    return (ls_entry){{.dtype = dtype, .count = 1, .values = value}, kind, 0};
}

static inline ls_entry ls_entry_count(size_t *value) {
    return ls_entry_scalar(LS_ENTRY_REQUIRED, LS_I64, value);
}

static inline ls_entry ls_entry_real(double *value) {
    return ls_entry_scalar(LS_ENTRY_REQUIRED, LS_F64, value);
}

static inline ls_entry ls_entry_amount(double *value) {
    return ls_entry_scalar(LS_ENTRY_AMOUNT, LS_F64, value);
}

static inline ls_entry ls_entry_flag(bool *value) {
    return ls_entry_scalar(LS_ENTRY_FLAG, LS_U8, value);
}

/* These two copy their values into the manifest. The names are put end to end, each with its NUL. */
ls_entry ls_entry_setting(ls_manifest *manifest, uint64_t value);
ls_entry ls_entry_names(ls_manifest *manifest, const char *const *names, size_t count);

/* Local. LS_ERR_INPUT, with the first difference, unless the checkpoint has what the entries need. */
ls_status ls_manifest_check(const ls_manifest *manifest, const ls_checkpoint *checkpoint);

/* Local, after the check. Copies all but the sharded entries out of the checkpoint. */
void ls_manifest_restore(const ls_manifest *manifest, const ls_checkpoint *checkpoint);

#endif

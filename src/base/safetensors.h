/* The safetensors file format: named arrays and a map of strings. */
#ifndef LS_BASE_SAFETENSORS_H
#define LS_BASE_SAFETENSORS_H

#include <stddef.h>

#include "base/text.h"
#include "lockstep/dtype.h"

enum { LS_MAX_RANK = 8 };

typedef struct {
    const char *name;
    ls_dtype dtype;
    size_t rank, shape[LS_MAX_RANK];
    size_t count; /* the product of the shape */
    void *values;
} ls_named_array;

typedef struct {
    const char *key, *value;
} ls_metadata;

typedef struct ls_safetensors ls_safetensors;

/* Reads and checks a whole file. Anything wrong with it is LS_ERR_INPUT. */
ls_status ls_safetensors_read(const char *path, ls_safetensors **out);
void ls_safetensors_destroy(ls_safetensors *file);

/* What these return lives as long as the file. The look-ups give NULL for a name that is not there. */
const ls_named_array *ls_safetensors_arrays(const ls_safetensors *file, size_t *count);
const ls_named_array *ls_safetensors_find(const ls_safetensors *file, const char *name);
const char *ls_safetensors_metadata(const ls_safetensors *file, const char *key);

/* Writes atomically. The same arguments give the same bytes. */
ls_status ls_safetensors_write(const char *path, const ls_named_array *arrays, size_t array_count,
                               const ls_metadata *metadata, size_t metadata_count);

/* For files that are not held whole. The head is all that comes before the arrays. */

/* Appends the head of a file whose arrays follow in this order, which should have the widest dtypes first. */
ls_status ls_safetensors_make_head(const ls_named_array *const *arrays, size_t array_count,
                                   const ls_metadata *metadata, size_t metadata_count, ls_text *head);

/* From the first LS_SAFETENSORS_START bytes of a file of `file_size`, or as many as it has. */
enum { LS_SAFETENSORS_START = 9 };
ls_status ls_safetensors_head_size(const char *start, size_t file_size, size_t *head_size);

/* Checks a head. The arrays' `values` are NULL. */
ls_status ls_safetensors_parse_head(const char *head, size_t file_size, ls_safetensors **out);

/* Where in the file one of its arrays starts. */
size_t ls_safetensors_offset(const ls_safetensors *file, const ls_named_array *array);

static inline size_t ls_array_bytes(const ls_named_array *array) {
    return array->count * ls_dtype_size(array->dtype);
}

#endif

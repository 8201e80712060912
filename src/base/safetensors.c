#include "base/safetensors.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

#define METADATA_KEY "__metadata__"
enum { MAX_HEADER_BYTES = 16 << 20 };
static const size_t max_file_bytes = (size_t)1 << 36; /* of one that is read whole */
static const size_t max_elements = (size_t)1 << 40;

static const char *const dtype_codes[] = {
    [LS_F32] = "F32", [LS_F64] = "F64", [LS_I32] = "I32", [LS_I64] = "I64", [LS_U8] = "U8",
};

struct ls_safetensors {
    json_t *header; /* owns the names and the metadata */
    ls_pool pool;
    ls_named_array *arrays;
    size_t *begins; /* of each array, after the head */
    size_t count, head_size;
};

static bool read_size(const json_t *number, size_t *size) {
    *size = (size_t)json_integer_value(number);
    return json_is_integer(number) && json_integer_value(number) >= 0;
}

static ls_status read_dtype(const char *code, ls_dtype *dtype) {
    if (!code) return ls_fail(LS_ERR_INPUT, "it has no dtype");
    for (size_t i = 0; i < LS_COUNT(dtype_codes); i++) {
        *dtype = (ls_dtype)i;
        if (strcmp(code, dtype_codes[i]) == 0) return LS_OK;
    }
    return ls_fail(LS_ERR_INPUT, "its dtype is %s, and we read F32, F64, I32, I64 and U8", code);
}

static ls_status read_shape(const json_t *shape, ls_named_array *array) {
    array->rank = json_array_size(shape);
    if (!json_is_array(shape) || array->rank > LS_MAX_RANK)
        return ls_fail(LS_ERR_INPUT, "its shape is not a list of at most %d sizes", LS_MAX_RANK);

    array->count = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        if (!read_size(json_array_get(shape, axis), &array->shape[axis]) ||
            __builtin_mul_overflow(array->count, array->shape[axis], &array->count) ||
            array->count > max_elements)
            return ls_fail(LS_ERR_INPUT, "its shape holds an impossible size");
    return LS_OK;
}

/* Reads one entry of the header. *unclaimed counts the bytes that earlier arrays have not taken, so that
 * arrays which overlap cannot multiply the memory that is used. */
static ls_status read_array(const json_t *entry, size_t data_size, size_t *unclaimed, ls_named_array *array,
                            size_t *begin) {
    LS_CHECK(read_dtype(json_string_value(json_object_get(entry, "dtype")), &array->dtype));
    LS_CHECK(read_shape(json_object_get(entry, "shape"), array));

    const json_t *offsets = json_object_get(entry, "data_offsets");
    const size_t size = ls_array_bytes(array);
    size_t end;
    if (!read_size(json_array_get(offsets, 0), begin) || !read_size(json_array_get(offsets, 1), &end) ||
        end < *begin || end - *begin != size)
        return ls_fail(LS_ERR_INPUT, "its offsets do not fit its shape");

    if (end > data_size)
        return ls_fail(LS_ERR_INPUT, "the file is cut off: the data has %zu bytes, not %zu", data_size, end);
    if (size > *unclaimed) return ls_fail(LS_ERR_INPUT, "it overlaps another array");
    *unclaimed -= size;
    return LS_OK;
}

ls_status ls_safetensors_head_size(const char *start, size_t file_size, size_t *head_size) {
    uint64_t header_size;
    if (file_size < LS_SAFETENSORS_START || start[sizeof header_size] != '{')
        return ls_fail(LS_ERR_INPUT, "not a safetensors file, so it holds no model or checkpoint");

    memcpy(&header_size, start, sizeof header_size);
    if (header_size == 0) return ls_fail(LS_ERR_INPUT, "the header is empty");
    if (header_size > MAX_HEADER_BYTES)
        return ls_fail(LS_ERR_INPUT, "the header is longer than %d bytes", MAX_HEADER_BYTES);

    *head_size = sizeof header_size + header_size;
    return *head_size <= file_size ? LS_OK : ls_fail(LS_ERR_INPUT, "the file is cut off inside its header");
}

static ls_status parse(const char *head, size_t file_size, ls_safetensors *file) {
    LS_CHECK(ls_safetensors_head_size(head, file_size, &file->head_size));

    json_error_t error;
    file->header = json_loadb(head + sizeof(uint64_t), file->head_size - sizeof(uint64_t),
                              JSON_REJECT_DUPLICATES, &error);
    if (!file->header) return ls_fail(LS_ERR_INPUT, "the header is damaged: %s", error.text);
    LS_CHECK(LS_POOL_ALLOC(&file->pool, file->arrays, json_object_size(file->header)));
    LS_CHECK(LS_POOL_ALLOC(&file->pool, file->begins, json_object_size(file->header)));

    const size_t data_size = file_size - file->head_size;
    size_t unclaimed = data_size;
    for (void *at = json_object_iter(file->header); at; at = json_object_iter_next(file->header, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, METADATA_KEY) == 0) continue;

        const size_t index = file->count++;
        file->arrays[index].name = name;

        const ls_status status = read_array(json_object_iter_value(at), data_size, &unclaimed,
                                            &file->arrays[index], &file->begins[index]);
        if (status != LS_OK) return ls_fail_within(status, "array %s", name);
    }
    return LS_OK;
}

ls_status ls_safetensors_parse_head(const char *head, size_t file_size, ls_safetensors **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    const ls_status status = parse(head, file_size, *out);
    if (status != LS_OK) {
        ls_safetensors_destroy(*out);
        *out = NULL;
    }
    return status;
}

size_t ls_safetensors_offset(const ls_safetensors *file, const ls_named_array *array) {
    return file->head_size + file->begins[array - file->arrays];
}

ls_status ls_safetensors_read(const char *path, ls_safetensors **out) {
    *out = NULL;
    ls_status status;
    ls_safetensors *file = NULL;
    char *bytes = NULL;
    size_t size;
    LS_TRY(ls_file_read(path, max_file_bytes, &bytes, &size));

    status = ls_safetensors_parse_head(bytes, size, &file);
    if (status != LS_OK) LS_TRY(ls_fail_within(status, "%s", path));

    for (ls_named_array *array = file->arrays; array < file->arrays + file->count; array++) {
        array->values = ls_pool_alloc(&file->pool, ls_array_bytes(array), 1);
        if (!array->values) LS_TRY(LS_ERR_MEMORY);
        memcpy(array->values, bytes + ls_safetensors_offset(file, array), ls_array_bytes(array));
    }

    *out = file;
    file = NULL;
done:
    ls_safetensors_destroy(file);
    free(bytes);
    return status;
}

void ls_safetensors_destroy(ls_safetensors *file) {
    if (!file) return;
    json_decref(file->header);
    ls_pool_release(&file->pool);
    free(file);
}

const ls_named_array *ls_safetensors_arrays(const ls_safetensors *file, size_t *count) {
    *count = file->count;
    return file->arrays;
}

const ls_named_array *ls_safetensors_find(const ls_safetensors *file, const char *name) {
    for (size_t i = 0; i < file->count; i++)
        if (strcmp(file->arrays[i].name, name) == 0) return &file->arrays[i];
    return NULL;
}

const char *ls_safetensors_metadata(const ls_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, METADATA_KEY), key));
}

static json_t *describe(const ls_named_array *array, size_t begin, size_t end) {
    json_t *shape = json_array();
    for (size_t axis = 0; axis < array->rank; axis++)
        if (json_array_append_new(shape, json_integer((json_int_t)array->shape[axis])) != 0) {
            json_decref(shape);
            return NULL;
        }

    return json_pack("{s:s, s:o, s:[I,I]}", "dtype", dtype_codes[array->dtype], "shape", shape,
                     "data_offsets", (json_int_t)begin, (json_int_t)end);
}

ls_status ls_safetensors_make_head(const ls_named_array *const *arrays, size_t array_count,
                                   const ls_metadata *metadata, size_t metadata_count, ls_text *head) {
    json_t *header = json_object();
    const char *repeated = NULL;
    int failed = metadata_count ? json_object_set_new(header, METADATA_KEY, json_object()) : 0;

    for (size_t i = 0; i < metadata_count; i++)
        failed |= json_object_set_new(json_object_get(header, METADATA_KEY), metadata[i].key,
                                      json_string(metadata[i].value));

    for (size_t i = 0, begin = 0; i < array_count; i++) {
        const size_t end = begin + ls_array_bytes(arrays[i]);
        if (json_object_get(header, arrays[i]->name)) repeated = arrays[i]->name;
        failed |= json_object_set_new(header, arrays[i]->name, describe(arrays[i], begin, end));
        begin = end;
    }

    char *text = failed || repeated ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    if (repeated) return ls_fail(LS_ERR_ARG, "two arrays are named %s", repeated);
    if (!text) return ls_fail(LS_ERR_ARG, "a name is not UTF-8, or memory ran out");

    const uint64_t header_size = ls_round_up(strlen(text), 8);
    ls_text_append(head, (const char *)&header_size, sizeof header_size);
    ls_text_printf(head, "%-*s", (int)header_size, text);
    free(text);
    if (header_size > MAX_HEADER_BYTES)
        return ls_fail(LS_ERR_ARG, "the header would be longer than %d bytes", MAX_HEADER_BYTES);
    return ls_text_status(head);
}

ls_status ls_safetensors_write(const char *path, const ls_named_array *arrays, size_t array_count,
                               const ls_metadata *metadata, size_t metadata_count) {
    ls_status status;
    ls_draft draft = {0};
    ls_text head = {0};
    const ls_named_array **sorted = ls_alloc(array_count, sizeof(const ls_named_array *));
    if (!sorted) return LS_ERR_MEMORY;

    /* Widest elements first: the format allows no gaps, and readers that map the file want alignment. */
    size_t placed = 0;
    for (size_t width = 8; width; width /= 2)
        for (size_t i = 0; i < array_count; i++)
            if (ls_dtype_size(arrays[i].dtype) == width) sorted[placed++] = &arrays[i];

    status = ls_safetensors_make_head(sorted, placed, metadata, metadata_count, &head);
    if (status != LS_OK) LS_TRY(ls_fail_within(status, "cannot write %s", path));

    LS_TRY(ls_draft_open(path, &draft));
    fwrite(head.bytes, 1, head.length, draft.stream);
    for (size_t i = 0; i < placed; i++)
        if (sorted[i]->count)
            fwrite(sorted[i]->values, ls_dtype_size(sorted[i]->dtype), sorted[i]->count, draft.stream);
done:
    ls_text_release(&head);
    free((void *)sorted);
    return ls_draft_close(&draft, status);
}

/* An open checkpoint. Every rank has its head and its small arrays, and only the first rank has the file
 * open. */
#ifndef LS_ENGINE_CHECKPOINT_READER_H
#define LS_ENGINE_CHECKPOINT_READER_H

#include "base/memory.h"
#include "base/safetensors.h"
#include "lockstep/checkpoint.h"

#define LS_CHECKPOINT_FORMAT "lockstep-checkpoint"
#define LS_CHECKSUM_NAME "checksum"

enum { LS_RUN_NAME_CAPACITY = 17 };

struct ls_checkpoint {
    char *path;
    int descriptor; /* or -1 */
    size_t ranks;   /* that opened it */
    bool is_too_new;
    ls_text excerpt; /* what the ranks share: the file's size, its head, and then the small arrays */
    ls_safetensors *file;
    size_t *places; /* [arrays]: where in the excerpt each small one starts */
    ls_checkpoint_position position;
};

/* The values of one of the file's arrays, followed by a NUL; or NULL for one in a parameter's shape. */
const void *ls_checkpoint_values(const ls_checkpoint *checkpoint, const ls_named_array *array);

/* The same by name, which is `prefix` and then `name`. NULL if there is none of that dtype. */
const void *ls_checkpoint_find(const ls_checkpoint *checkpoint, const char *prefix, const char *name,
                               ls_dtype dtype, size_t *count);

/* A scalar, or 0 if there is none. */
size_t ls_checkpoint_count(const ls_checkpoint *checkpoint, const char *prefix, const char *name);

/* On the first rank. */
ls_status ls_checkpoint_read(const ls_checkpoint *checkpoint, size_t offset, void *bytes, size_t size);

/* Whether the file is a checkpoint, judging by its head alone. Unless `run` is NULL, it must also be one
 * of that run. */
bool ls_is_checkpoint(const char *path, const char *run);

#endif

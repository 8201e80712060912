/* What a model, and the models that it was fine-tuned from, have trained on. docs/model-file.md has the
 * format. */
#ifndef LS_POTENTIAL_FILE_HISTORY_H
#define LS_POTENTIAL_FILE_HISTORY_H

#include <stdint.h>

#include "potential/spec.h"

enum {
    LS_ORIGIN_CAPACITY = 192,
    LS_MARK_BITS = 48,             /* among a million marks, one frame in 280 million is found by chance */
    LS_MOST_STORED_MARKS = 1000000 /* a safetensors header is small */
};

/* A set of frames, each known by a mark, which is a hash of its geometry. A zeroed one is empty. */
typedef struct {
    uint64_t *marks; /* ascending and distinct, for free() */
    size_t count;
} ls_mark_set;

/* Adds marks[count], which may come in any order. */
ls_status ls_mark_set_add(ls_mark_set *set, const uint64_t *marks, size_t count);
bool ls_mark_set_has(const ls_mark_set *set, uint64_t mark);

/* A zeroed one is that of a model whose past is not known. Such a model refuses no type. */
typedef struct {
    bool is_untrained[LS_MAX_TYPES];
    ls_mark_set frames;
    bool is_complete;                /* there were no other frames */
    bool is_of_free_energy;          /* and so is tested against that, where a frame has the energy too */
    char origin[LS_ORIGIN_CAPACITY]; /* the other program's file that its line began as, in ASCII; or "" */
} ls_history;

/* These two fill a zeroed history, which the caller releases even if they fail. A NULL text adds nothing. */
ls_status ls_history_copy(const ls_history *from, ls_history *to);
ls_status ls_history_read(const char *text, const ls_model_spec *spec, ls_history *history);

/* JSON for free(), or NULL if nothing is known. */
ls_status ls_history_write(const ls_history *history, const ls_model_spec *spec, char **text);

void ls_history_set_origin(ls_history *history, const char *origin);
void ls_history_release(ls_history *history);

/* LS_ERR_INPUT if the model has never trained on the type of that atom, which counts from 0. */
ls_status ls_history_check_type(const ls_history *history, const ls_model_spec *spec, size_t type,
                                size_t atom);

#endif

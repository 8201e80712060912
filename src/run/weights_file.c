#include "run/weights_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "potential/file/model_file.h"

#define HISTORY_NOTE "history"

enum { NAME_CAPACITY = 256, HEAD_BYTES = 512 };

ls_status ls_note_model(ls_engine *engine, const ls_model *model) {
    size_t count = 0;
    const ls_named_array *constants = ls_model_constants(model, &count);
    for (const ls_named_array *c = constants; c < constants + count; c++)
        LS_CHECK(ls_engine_declare_state(engine, c->name, c->dtype, c->count, c->values));

    ls_status status = LS_OK;
    char *description = NULL, *history = NULL;
    LS_TRY(ls_model_describe(model, &description));
    LS_TRY(ls_engine_set_note(engine, LS_MODEL_NOTE, description));
    LS_TRY(ls_history_write(ls_model_history(model), ls_model_get_spec(model), &history));
    if (history) status = ls_engine_set_note(engine, HISTORY_NOTE, history);
done:
    free(description);
    free(history);
    return status;
}

/* The average if there is one, else the weights themselves, else a constant. */
static const ls_named_array *find_tensor(const void *file, const char *name) {
    static const char *const prefixes[] = {"average", "weights", "state"};
    const ls_named_array *found = NULL;
    for (size_t i = 0; i < LS_COUNT(prefixes) && !found; i++) {
        char full[NAME_CAPACITY];
        snprintf(full, sizeof full, "%s/%s", prefixes[i], name);
        found = ls_safetensors_find(file, full);
    }
    return found;
}

ls_status ls_open_checkpoint_model(const char *path, const ls_model_spec *spec, ls_model **out) {
    *out = NULL;
    ls_status status;
    ls_checkpoint *checkpoint = NULL;
    ls_safetensors *file = NULL;
    LS_TRY(ls_checkpoint_open(NULL, path, &checkpoint)); /* checks that it is whole */
    LS_TRY(ls_safetensors_read(path, &file));

    const ls_stored_model stored = {.description = ls_checkpoint_note(checkpoint, LS_MODEL_NOTE),
                                    .history = ls_checkpoint_note(checkpoint, HISTORY_NOTE),
                                    .may_be_flat = true,
                                    .context = file,
                                    .find = find_tensor};
    status = stored.description ? ls_model_from_stored(&stored, spec, out)
                                : ls_fail(LS_ERR_INPUT, "this checkpoint is not of a potential");
    if (status != LS_OK) ls_prefix_error("%s", path);
done:
    ls_safetensors_destroy(file);
    ls_checkpoint_close(checkpoint);
    return status;
}

/* A pipe is not looked into, since it can be read only once. */
bool ls_is_checkpoint_file(const char *path) {
    static const char MARK[] = "\"format\":\"lockstep-checkpoint\"";
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file) return false;

    char head[HEAD_BYTES] = ""; /* the header's length, and its start, where the metadata are */
    const size_t length = fread(head, 1, sizeof head - 1, file);
    fclose(file);
    return length > sizeof(uint64_t) && strstr(head + sizeof(uint64_t), MARK);
}

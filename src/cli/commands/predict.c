/* lockstep predict */
#include "fit/predict.h"

#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/terminal.h"
#include "run/folder/folder.h"
#include "run/weights_file.h"

typedef struct {
    ls_pool pool;
    ls_model *model;
    ls_dataset *frames;
    ls_draft draft; /* the first rank's */
} files;

static ls_status open_files(const ls_world *world, const ls_arguments *arguments, files *f) {
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (ls_same_file(arguments->out, arguments->operands[i]))
            return ls_fail(LS_ERR_INPUT, "the output would overwrite the input %s", arguments->operands[i]);
    ls_read_options options = {.keys_may_be_absent = true, .for_prediction = true};
    if (arguments->keys) LS_CHECK(ls_label_keys_parse(arguments->keys, &f->pool, &options.keys));
    LS_CHECK(ls_open_model(arguments->operands[0], NULL, &f->model));
    LS_CHECK(ls_dataset_check_readers(arguments->operands[1], ls_world_size(world)));
    LS_CHECK(ls_dataset_read(arguments->operands[1], &options, &f->frames));
    const bool writes = ls_world_rank(world) == 0;
    return !writes || ls_draft_open(arguments->out, &f->draft) == LS_OK ? LS_OK : LS_ERR_INPUT;
}

static void draw_bar(size_t done, size_t total) {
    ls_bar_draw("predicting", done, total, "");
}

ls_status ls_command_predict(ls_world *world, const ls_arguments *arguments) {
    files f = {0};
    ls_status status = ls_world_agree(world, open_files(world, arguments, &f));
    const bool is_file = f.draft.draft_path != NULL; /* otherwise it may be standard output itself */
    if (status == LS_OK) {
        const ls_subset frames = ls_dataset_whole(f.frames);
        status = ls_write_predictions(world, f.model, &frames, f.draft.stream, is_file ? draw_bar : NULL);
        ls_bar_clear();
    }
    const ls_status closed = ls_draft_close(&f.draft, status);
    if (status == LS_OK) status = ls_world_agree(world, closed);
    if (status == LS_OK && is_file)
        printf("Wrote %s to %s\n", ls_counted(ls_dataset_size(f.frames), "frame").text, arguments->out);
    ls_dataset_destroy(f.frames);
    ls_model_destroy(f.model);
    ls_pool_release(&f.pool);
    return status;
}

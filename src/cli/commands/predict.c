/* lockstep predict */
#include "fit/predict.h"

#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/phrases.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "data/meter.h"
#include "data/xyz/compress.h"
#include "run/devices.h"
#include "run/folder/folder.h"
#include "run/folder/replacing.h"
#include "run/open_model.h"

typedef struct {
    ls_pool pool;
    ls_model *model;
    ls_dataset *frames;
    ls_feeders feeders;
    /* The first rank's: */
    ls_draft draft;
    FILE *compressor; /* into the draft, or NULL */
} files;

static ls_status open_output(const char *path, files *f) {
    const char *dot = strrchr(path, '.');
    if (dot && ls_is_among(dot, " .npz .traj .db .h5 .zip "))
        ls_log(LS_LOG_WARNING, "%s will be extended XYZ text, whatever its name", path);
    if (ls_draft_open(path, &f->draft) != LS_OK) return LS_ERR_INPUT;
    return ls_names_compression(path) ? ls_compress_into(f->draft.stream, path, &f->compressor) : LS_OK;
}

/* If it was the file that failed, the draft knows why. */
static ls_status close_output(files *f, ls_status status) {
    bool is_whole = !f->compressor || !ferror(f->compressor);
    if (f->compressor) is_whole &= fclose(f->compressor) == 0;
    if (!is_whole && status == LS_OK && !ferror(f->draft.stream))
        status = ls_fail(LS_ERR_IO, "cannot compress %s", f->draft.path);
    if (status == LS_OK && f->draft.draft_path)
        status = ls_check_replaceable(f->draft.path, LS_OUTPUT_PREDICTIONS, "choose another file with -o");
    return ls_draft_close(&f->draft, status);
}

static ls_status open_files(const ls_world *world, const ls_arguments *arguments, files *f) {
    const char *inputs[] = {arguments->operands[0], arguments->operands[1]};
    LS_CHECK(ls_find_model(&f->pool, &inputs[0]));
    if (ls_world_rank(world) == 0)
        LS_CHECK(ls_prepare_output(arguments->out, LS_OUTPUT_PREDICTIONS, inputs, LS_COUNT(inputs)));
    ls_read_options options = {.keys_may_be_absent = true, .for_prediction = true};
    LS_CHECK(ls_take_reading_flags(arguments, &f->pool, &options));
    LS_CHECK(ls_open_model_as(inputs[0], (ls_opening){.head = arguments->head}, &f->model));
    options.energy_unit = ls_unit_size(LS_QUANTITY_ENERGY, ls_model_get_spec(f->model)->energy_unit);
    LS_CHECK(ls_dataset_check_readers(inputs[1], ls_world_size(world)));
    LS_CHECK(ls_dataset_read(inputs[1], &options, &f->frames));
    return ls_world_rank(world) == 0 ? open_output(arguments->out, f) : LS_OK;
}

static void show_progress(size_t done, size_t total) {
    (void)ls_meter_report((ls_meter){.doing = "predicting", .path = "frames", .done = done, .total = total});
}

ls_status ls_command_predict(ls_world *world, const ls_arguments *arguments) {
    files f = {0};
    ls_job_devices devices;
    ls_status status = ls_take_devices(world, arguments->device, NULL, &devices);
    if (status == LS_OK) status = ls_world_agree(world, open_files(world, arguments, &f));
    if (status == LS_OK)
        status =
            ls_feeders_open_to_predict(world, f.model, devices.mine.list, devices.mine.count, &f.feeders);
    const bool is_file = f.draft.draft_path != NULL; /* otherwise it may be standard output itself */
    ls_status_wipe();
    if (status == LS_OK) {
        const ls_subset frames = ls_dataset_whole(f.frames);
        status = ls_write_predictions(world, f.model, &f.feeders, &frames,
                                      f.compressor ? f.compressor : f.draft.stream,
                                      is_file ? show_progress : NULL);
    }
    const ls_status closed = close_output(&f, status);
    if (status == LS_OK) status = ls_world_agree(world, closed);
    if (status == LS_OK && is_file && !ls_is_quiet())
        ls_print_line(LS_PLAIN, "Wrote %s to %s", ls_counted(ls_dataset_size(f.frames), "frame").text,
                      arguments->out);
    ls_feeders_release(&f.feeders);
    ls_dataset_destroy(f.frames);
    ls_model_destroy(f.model);
    ls_release_devices(&devices);
    ls_pool_release(&f.pool);
    return status;
}

/* lockstep predict */
#include "fit/predict.h"

#include "cli/commands/commands.h"
#include "cli/frames_file.h"
#include "cli/phrases.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "data/collection/operands.h"
#include "data/meter.h"
#include "run/devices.h"
#include "run/folder/folder.h"
#include "run/open_model.h"

typedef struct {
    ls_pool pool;
    ls_model *model;
    ls_dataset *frames;
    ls_feeders feeders;
    ls_frames_file output; /* the first rank's */
} files;

static ls_status open_files(const ls_world *world, const ls_arguments *arguments, files *f) {
    const char *inputs[] = {arguments->operands[0], NULL};
    LS_CHECK(ls_join_operands(&f->pool, arguments->operands + 1, arguments->operand_count - 1, &inputs[1]));
    LS_CHECK(ls_find_model(&f->pool, &inputs[0]));
    if (ls_world_rank(world) == 0)
        LS_CHECK(ls_prepare_output(arguments->out, LS_OUTPUT_PREDICTIONS, inputs, LS_COUNT(inputs)));

    ls_read_options options = {.keys_may_be_absent = true, .for_prediction = true};
    LS_CHECK(ls_take_reading_flags(arguments, &f->pool, &options));
    LS_CHECK(ls_open_model_as(inputs[0], (ls_opening){.head = arguments->head}, &f->model));
    options.energy_unit = ls_unit_size(LS_QUANTITY_ENERGY, ls_model_get_spec(f->model)->energy_unit);
    LS_CHECK(ls_dataset_check_readers(inputs[1], ls_world_size(world)));
    LS_CHECK(ls_dataset_read(inputs[1], &options, &f->frames));
    if (ls_world_rank(world) != 0) return LS_OK;

    /* Only now is it known which files a folder or a glob stood for, and the output must be none of them. */
    size_t count = 0;
    const char *const *read = ls_dataset_inputs(f->frames, &count);
    LS_CHECK(ls_prepare_output(arguments->out, LS_OUTPUT_PREDICTIONS, read, count));
    return ls_frames_file_open(arguments->out, LS_OUTPUT_PREDICTIONS, &f->output);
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

    const bool is_file = f.output.is_file;
    ls_status_wipe();
    if (status == LS_OK) {
        const ls_subset frames = ls_dataset_whole(f.frames);
        status = ls_write_predictions(world, f.model, &f.feeders, &frames, f.output.stream,
                                      is_file ? show_progress : NULL);
    }

    const ls_status closed = ls_frames_file_close(&f.output, status);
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

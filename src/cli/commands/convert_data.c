#include "cli/commands/convert_data.h"

#include "cli/frames_file.h"
#include "cli/phrases.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "data/collection/operands.h"
#include "data/meter.h"
#include "data/vetting.h"
#include "data/xyz/write_frame.h"

typedef struct {
    const ls_arguments *arguments;
    ls_pool pool;
    const char *const *paths;
    size_t path_count;
    ls_read_options options;
    ls_frames_file output;
    ls_text text;
    size_t frames;
} conversion;

/* Labels that are in doubt are refused first, since the plain names of the output would hide the doubt. */
static ls_status write_frames(conversion *c, const ls_dataset *data) {
    LS_CHECK(ls_dataset_vet(data, &(ls_demands){LS_ALL_LABELS, .has_no_config = true,
                                                .takes_predictions = c->arguments->trust_labels}));

    const ls_frame_style style = {.names_source = c->path_count > 1 || ls_dataset_file_count(data) > 1};
    const size_t size = ls_dataset_size(data);
    for (size_t index = 0; index < size && !ferror(c->output.stream); index++, c->frames++) {
        const ls_whole_frame frame = ls_dataset_whole_frame(data, index);
        ls_text_clear(&c->text);
        LS_CHECK(ls_xyz_format_frame(&frame, &style, &c->text));
        fwrite(c->text.bytes, 1, c->text.length, c->output.stream);
        if (c->output.is_file)
            LS_CHECK(ls_meter_report((ls_meter){"writing", "frames", index, .total = size}));
    }
    return LS_OK;
}

/* Every input is read before the output is opened, so that the output is as private as the most private of
 * them. */
static ls_status convert(conversion *c, ls_dataset **sets) {
    const char *out = c->arguments->out;
    LS_CHECK(ls_prepare_output(out, LS_OUTPUT_CONVERTED, c->paths, c->path_count));
    LS_CHECK(ls_take_reading_flags(c->arguments, &c->pool, &c->options));
    for (size_t k = 0; k < c->path_count; k++)
        LS_CHECK(ls_dataset_read(c->paths[k], &c->options, &sets[k]));

    LS_CHECK(ls_frames_file_open(out, LS_OUTPUT_CONVERTED, &c->output));
    ls_status_wipe();
    for (size_t k = 0; k < c->path_count; k++)
        LS_CHECK(write_frames(c, sets[k]));
    return LS_OK;
}

ls_status ls_write_converted_data(const ls_arguments *arguments) {
    if (!arguments->out)
        return ls_fail(LS_ERR_INPUT, "data need a file to go to; usage: lockstep convert DATA... -o OUT.xyz");

    conversion c = {arguments, .paths = arguments->operands, .path_count = arguments->operand_count,
                    .options = {.keeps_text = true, .prefers_free_energy = true}};
    ls_dataset **sets = NULL;
    ls_status status = ls_collect_operands(&c.pool, &c.paths, &c.path_count);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    if (status == LS_OK) status = LS_POOL_ALLOC(&c.pool, sets, c.path_count);
    if (status == LS_OK) status = convert(&c, sets);

    status = ls_frames_file_close(&c.output, status);
    if (status == LS_OK && c.output.is_file && !ls_is_quiet())
        ls_print_line(LS_PLAIN, "Wrote %s to %s", ls_counted(c.frames, "frame").text, arguments->out);

    for (size_t k = 0; sets && k < c.path_count; k++)
        ls_dataset_destroy(sets[k]);
    ls_text_release(&c.text);
    ls_pool_release(&c.pool);
    return status;
}

/* lockstep select */
#include "select/select.h"

#include <math.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/frames_file.h"
#include "cli/phrases.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "data/collection/list.h"
#include "data/collection/operands.h"
#include "data/span.h"
#include "run/training_data.h"

typedef struct {
    const ls_arguments *arguments;
    ls_pool pool;
    const char *model_path;
    ls_model *model;
    /* The known frames are the training frames of the model's run, unless --train names others. */
    ls_run run;
    ls_subset *known;
    size_t known_count;
    ls_selection_request request;
    ls_frames_file output;
} job;

static ls_status read_count(const char *text, size_t *count) {
    double number = 0;
    if (!text) return ls_fail(LS_ERR_INPUT, "say how many frames to select, as in -n 100");
    if (!ls_span_to_number(ls_span_of(text), &number) || !(number >= 1 && number <= LS_MOST_SELECTED) ||
        number != floor(number))
        return ls_fail(LS_ERR_INPUT, "-n takes a whole number from 1 to %d, not '%s'", LS_MOST_SELECTED,
                       text);
    *count = (size_t)number;
    return LS_OK;
}

/* Only the atoms are wanted. The files are still read as labelled data, with no keys, because only then is
 * a large one mapped from its store. */
static ls_status read_named_data(job *j) {
    const ls_path_list *paths = &j->arguments->train;
    ls_read_options options = j->request.reading;
    options.keys = (ls_label_keys){.energy = "",
                                   .forces = "",
                                   .stress = "",
                                   .virial = "",
                                   .positions = options.keys.positions,
                                   .numbers = options.keys.numbers,
                                   .cell = options.keys.cell,
                                   .pbc = options.keys.pbc};

    LS_CHECK(LS_POOL_ALLOC(&j->pool, j->known, paths->count));
    for (; j->known_count < paths->count; j->known_count++) {
        ls_dataset *data = NULL;
        LS_CHECK(ls_dataset_read(paths->at[j->known_count], &options, &data));
        j->known[j->known_count] = ls_dataset_whole(data);
    }
    j->request.known = j->known;
    j->request.known_count = j->known_count;
    return LS_OK;
}

/* A model that lies in no run's folder, such as a foundation model, selects without known frames. */
static ls_status read_known_frames(job *j) {
    if (j->arguments->train.count) return read_named_data(j);

    LS_CHECK(LS_POOL_ALLOC(&j->pool, j->known, 1));
    const ls_status status = ls_read_training_data(j->model_path, j->model, NULL, &j->run, j->known);
    j->request.known = j->known;
    j->request.known_count = status == LS_OK;
    if (status != LS_ERR_INPUT) return status;

    if (j->run.plan)
        return ls_fail(status, "name the model's training data with --train, since they cannot be had: %s",
                       ls_last_error());
    ls_log(LS_LOG_NOTICE,
           "the frames are not compared with the model's training data, since %s: --train names them",
           ls_last_error());
    return LS_OK;
}

/* Lists the files of a path, which makes the output as private as they are. The reader would do so too
 * late, after the output is opened. */
static ls_status inherit_privacy(const char *path) {
    ls_collection files;
    const ls_status status =
        ls_names_collection(path) ? ls_collection_list(path, &files) : ls_collection_of_sources(path, &files);
    ls_collection_release(&files);
    return status;
}

static ls_status prepare(job *j) {
    const ls_arguments *arguments = j->arguments;
    ls_selection_request *request = &j->request;
    LS_CHECK(read_count(arguments->count, &request->wanted));
    LS_CHECK(ls_take_reading_flags(arguments, &j->pool, &request->reading));
    LS_CHECK(ls_find_model(&j->pool, &j->model_path));
    LS_CHECK(ls_prepare_output(arguments->out, LS_OUTPUT_CONVERTED, request->paths, request->path_count));
    LS_CHECK(ls_open_model_as(j->model_path, (ls_opening){.head = arguments->head}, &j->model));
    request->model = j->model;
    request->reading.keys_may_be_absent = true;

    LS_CHECK(ls_collect_operands(&j->pool, &request->paths, &request->path_count));
    for (size_t k = 0; k < request->path_count; k++)
        LS_CHECK(inherit_privacy(request->paths[k]));
    LS_CHECK(read_known_frames(j));
    return ls_frames_file_open(arguments->out, LS_OUTPUT_CONVERTED, &j->output);
}

static ls_status judge_outcome(const job *j, const ls_selection *s) {
    if (s->trained_on)
        ls_log(LS_LOG_NOTICE, "leaving out %zu of %zu frames, which are in the training data", s->trained_on,
               s->frames);
    if (s->collapsed)
        ls_log(LS_LOG_WARNING, "leaving out %zu of %zu frames, in which atoms have collapsed onto each other",
               s->collapsed, s->frames);

    if (s->selected == 0) return ls_fail(LS_ERR_INPUT, "no frame of the pool is left to select");
    if (s->selected < j->request.wanted)
        ls_log(LS_LOG_WARNING, "the pool has only %s to select",
               ls_counted(s->selected, "distinct frame").text);
    return LS_OK;
}

static void print_outcome(const job *j, const ls_selection *s) {
    ls_print_line(LS_PLAIN, "Wrote %zu of %s to %s", s->selected, ls_counted(s->frames, "frame").text,
                  j->arguments->out);
    if (s->known)
        ls_print_sentence("They were chosen to be unlike each other, and unlike %s.",
                          ls_counted(s->known, "training frame").text);
    if (!isnan(s->spread))
        ls_print_sentence("Their max_forces_std is %.3g %s/Å on average, and that of the pool is %.3g.",
                          s->spread, ls_model_get_spec(j->model)->energy_unit, s->pool_spread);
}

static ls_status select_alone(const ls_arguments *arguments, size_t threads) {
    job j = {arguments, .model_path = arguments->operands[0],
             .request = {.paths = arguments->operands + 1,
                         .path_count = arguments->operand_count - 1,
                         .threads = threads}};
    ls_selection selection = {0};
    ls_status status = prepare(&j);
    if (status == LS_OK) status = ls_select(&j.request, j.output.stream, &selection);
    if (status == LS_OK) status = judge_outcome(&j, &selection);
    status = ls_frames_file_close(&j.output, status);
    if (status == LS_OK && j.output.is_file && !ls_is_quiet()) print_outcome(&j, &selection);

    for (size_t k = 0; k < j.known_count; k++)
        ls_dataset_destroy((ls_dataset *)j.known[k].dataset);
    ls_run_release(&j.run);
    ls_model_destroy(j.model);
    ls_pool_release(&j.pool);
    return status;
}

ls_status ls_command_select(ls_world *world, const ls_arguments *arguments) {
    const bool is_first = ls_world_rank(world) == 0;
    return ls_world_agree(world, is_first ? select_alone(arguments, ls_world_threads(world)) : LS_OK);
}

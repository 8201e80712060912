/* lockstep predict */
#include "base/file.h"
#include "base/team.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "data/xyz_write.h"
#include "potential/evaluator.h"
#include "potential/model_file.h"
#include "run/folder.h"

/* Frames are predicted in rounds of this many for each thread, and then written in order. */
enum { FRAMES_PER_THREAD = 16 };

typedef struct {
    ls_pool pool;
    ls_model *model;
    ls_dataset *frames;
    size_t threads, round_size, round_start;
    ls_evaluator **evaluators; /* [threads] */
    ls_text *texts;            /* [round_size] */
} predictor;

static ls_status open_predictor(predictor *p, const ls_arguments *arguments, size_t threads) {
    ls_read_options options = {.keys_may_be_absent = true, .for_prediction = true};
    if (arguments->keys) LS_CHECK(ls_label_keys_parse(arguments->keys, &p->pool, &options.keys));
    LS_CHECK(ls_model_load(arguments->operands[0], &p->model));
    LS_CHECK(ls_dataset_read(arguments->operands[1], &options, &p->frames));
    LS_CHECK(LS_POOL_ALLOC(&p->pool, p->texts, threads * FRAMES_PER_THREAD));
    p->round_size = threads * FRAMES_PER_THREAD;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(&p->pool, p->evaluators, threads));
    for (; p->threads < threads; p->threads++)
        LS_CHECK(ls_evaluator_create(p->model, &p->evaluators[p->threads]));
    return LS_OK;
}

static void close_predictor(predictor *p) {
    for (size_t i = 0; i < p->threads; i++)
        ls_evaluator_destroy(p->evaluators[i]);
    for (size_t i = 0; i < p->round_size; i++)
        ls_text_release(&p->texts[i]);
    ls_dataset_destroy(p->frames);
    ls_model_destroy(p->model);
    ls_pool_release(&p->pool);
}

static ls_status predict_frame(void *context, size_t slot, size_t worker) {
    predictor *p = context;
    const size_t index = p->round_start + slot;
    const ls_sample sample = ls_dataset_sample(p->frames, index);
    ls_prediction prediction;
    const ls_status status = ls_evaluate(p->evaluators[worker], &sample.frame, &prediction);
    if (status != LS_OK) return ls_sample_blame(&sample, LS_COUNT_LINE, status);
    const ls_xyz_results results = {prediction.energy, prediction.atom_energies, prediction.forces,
                                    *prediction.stress};
    ls_text_clear(&p->texts[slot]);
    return ls_xyz_format_prediction(p->frames, index, &results, &p->texts[slot]);
}

static ls_status write_predictions(predictor *p, FILE *stream, bool shows_bar) {
    const size_t total = ls_dataset_size(p->frames);
    for (; p->round_start < total && !ferror(stream); p->round_start += p->round_size) {
        const size_t count = ls_min_size(p->round_size, total - p->round_start);
        LS_CHECK(ls_team_run(p->threads, count, predict_frame, p));
        for (size_t slot = 0; slot < count; slot++)
            fwrite(p->texts[slot].bytes, 1, p->texts[slot].length, stream);
        if (shows_bar) ls_bar_draw("predicting", p->round_start + count, total, "");
    }
    ls_bar_clear();
    return LS_OK;
}

static ls_status predict(const ls_arguments *arguments, size_t threads) {
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (ls_same_file(arguments->out, arguments->operands[i]))
            return ls_fail(LS_ERR_INPUT, "the output would overwrite the input %s", arguments->operands[i]);
    predictor p = {0};
    ls_draft draft = {0};
    ls_status status = LS_OK;
    LS_TRY(open_predictor(&p, arguments, threads));
    if (ls_draft_open(arguments->out, &draft) != LS_OK) LS_TRY(LS_ERR_INPUT);
    const bool is_file = draft.draft_path != NULL; /* otherwise it may be standard output itself */
    LS_TRY(write_predictions(&p, draft.stream, is_file));
    status = ls_draft_close(&draft, LS_OK);
    if (status == LS_OK && is_file)
        printf("Wrote %s to %s\n", ls_counted(ls_dataset_size(p.frames), "frame").text, arguments->out);
done:
    status = ls_draft_close(&draft, status);
    close_predictor(&p);
    return status;
}

/* One file is written in order, so in a job the first rank does it all. */
ls_status ls_command_predict(ls_world *world, const ls_arguments *arguments) {
    return ls_world_agree(world,
                          ls_world_rank(world) == 0 ? predict(arguments, ls_world_threads(world)) : LS_OK);
}

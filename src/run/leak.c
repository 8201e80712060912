#include "run/leak.h"

#include "base/log.h"
#include "fit/seen.h"

static ls_status count_inherited(ls_run *run) {
    const ls_sets *sets = &run->sets;
    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        LS_CHECK(LS_POOL_ALLOC(&run->tree.pool, run->overlaps[stage], sets->counts[stage]));
        for (size_t i = 0; i < sets->counts[stage]; i++) {
            const ls_subset *frames = &sets->of[stage][i].frames;
            run->overlaps[stage][i].inherited =
                ls_count_marked(frames, &ls_model_history(run->model)->frames);
            if (!run->plan->runs[LS_STAGE_TRAIN]) LS_CHECK(ls_check_trained(run->model, frames));
        }
    }
    return LS_OK;
}

static ls_status add_training(ls_run *run) {
    ls_history *history = ls_model_edit_history(run->model);
    if (!run->request.init_path) {
        history->is_complete = true;
        for (size_t type = 0; type < run->plan->model.type_count; type++)
            history->is_untrained[type] = true;
    }
    return ls_note_training(ls_world_threads(run->world), run->sets.of[LS_STAGE_TRAIN], run->model);
}

/* Validation frames flatter a test only if they have chosen the weights. */
static ls_status count_overlaps(ls_run *run) {
    const ls_sets *sets = &run->sets;
    const bool chooses = run->plan->runs[LS_STAGE_TRAIN] && run->plan->best_monitor;
    ls_status status = LS_OK;
    ls_mark_set validated = {0};
    for (size_t i = 0; chooses && i < sets->counts[LS_STAGE_VALIDATE]; i++)
        LS_TRY(
            ls_mark_frames(ls_world_threads(run->world), &sets->of[LS_STAGE_VALIDATE][i].frames, &validated));

    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        for (size_t i = 0; i < sets->counts[stage]; i++) {
            const ls_subset *frames = &sets->of[stage][i].frames;
            run->overlaps[stage][i].trained = ls_count_marked(frames, &ls_model_history(run->model)->frames);
            if (stage == LS_STAGE_TEST)
                run->overlaps[stage][i].validated = ls_count_marked(frames, &validated);
        }
    }
done:
    free(validated.marks);
    return status;
}

ls_status ls_extend_history(ls_run *run) {
    LS_CHECK(count_inherited(run));
    if (run->plan->runs[LS_STAGE_TRAIN]) LS_CHECK(add_training(run));
    return count_overlaps(run);
}

static void warn_of_untrained_types(const ls_model *model) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    const char *names[LS_MAX_TYPES];
    size_t count = 0;
    for (size_t type = 0; type < spec->type_count; type++)
        if (ls_model_history(model)->is_untrained[type]) names[count++] = spec->type_names[type];
    if (count)
        ls_log(LS_LOG_WARNING, "no training frame has %s among other atoms, so the model will refuse %s",
               ls_phrase_list(names, count, "or").text, count == 1 ? "it" : "them");
}

static bool holds_out_by_splitting(const ls_run *run) {
    for (size_t i = 0; i < run->plan->source_count; i++)
        if (run->plan->sources[i].split)
            return run->sets.counts[LS_STAGE_VALIDATE] || run->sets.counts[LS_STAGE_TEST];
    return false;
}

void ls_remark_on_history(const ls_run *run) {
    if (run->plan->runs[LS_STAGE_TRAIN]) warn_of_untrained_types(run->model);

    const char *start = run->request.init_path;
    if (start && !ls_model_history(run->model)->is_complete && holds_out_by_splitting(run))
        ls_log(LS_LOG_NOTICE,
               "%s has no whole record of the frames that it was trained on, so any that are now held out "
               "may go uncounted",
               start);

    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++) {
        for (size_t i = 0; i < run->sets.counts[stage]; i++) {
            const ls_subset *frames = &run->sets.of[stage][i].frames;
            if (run->overlaps[stage][i].inherited == 0) continue;
            ls_log(LS_LOG_WARNING,
                   "%s has trained on %zu of the %zu `%s` frames of %s, which leak into its errors", start,
                   run->overlaps[stage][i].inherited, frames->count, ls_stage_name(stage),
                   ls_dataset_path(frames->dataset));
        }
    }
}

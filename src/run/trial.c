#include "run/trial.h"

#include "run/folder/summary.h"

static ls_status try_set(const ls_run *run, ls_stage stage, size_t set, ls_statistics *statistics) {
    const ls_trainer_model *model = ls_fit_trainer_model(run->fit);
    const size_t sample = ls_costliest_frame(&run->sets.of[stage][set]),
                 threads = ls_world_threads(run->world);
    const ls_step step = {
        .samples = &sample, .batch_starts = (size_t[]){0, 1}, .batch_count = 1, .batch_weight = 1};
    if (stage == LS_STAGE_TRAIN) LS_CHECK(model->begin_step(model->context, &step));

    ls_unit unit = {.stage = stage,
                    .set = set,
                    .samples = &sample,
                    .sample_count = 1,
                    .engine = run->engine,
                    .statistics = statistics};
    const size_t members = stage == LS_STAGE_TRAIN ? model->members : 1;
    for (; unit.worker < threads; unit.worker++)
        for (unit.member = 0; unit.member < members; unit.member++)
            LS_CHECK(model->run_unit(model->context, &unit));
    return LS_OK;
}

static ls_status try_stages(const ls_run *run, ls_statistics *statistics) {
    if (run->plan->runs[LS_STAGE_TRAIN]) {
        LS_CHECK(ls_engine_begin_step(run->engine));
        LS_CHECK(ls_engine_reduce(run->engine, try_set(run, LS_STAGE_TRAIN, 0, statistics)));
        LS_CHECK(ls_engine_update(run->engine));
        if (run->plan->best_monitor) LS_CHECK(ls_engine_keep_best(run->engine));
    }

    LS_CHECK(ls_engine_use_weights(run->engine, LS_WEIGHTS_BEST));
    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++)
        for (size_t set = 0; set < run->sets.counts[stage]; set++)
            LS_CHECK(ls_world_agree(run->world, try_set(run, stage, set, statistics)));
    return LS_OK;
}

ls_status ls_try_largest_frames(const ls_run *run, double *megabytes) {
    ls_statistics *errors = NULL, *peaks = NULL;
    ls_status status = ls_statistics_create(ls_fit_trainer_model(run->fit)->statistics_bins, &errors);
    if (status == LS_OK) status = ls_statistics_create(1, &peaks);
    LS_TRY(ls_world_agree(run->world, status));
    LS_TRY(try_stages(run, errors));

    LS_TRY(ls_statistics_add(peaks, 0, &(double){ls_peak_megabytes()}, 1, LS_KEEP_NAN));
    LS_TRY(ls_statistics_merge_ranks(peaks, run->world));
    *megabytes = ls_statistics_get(peaks, 0, 1, LS_STAT_MAX);
done:
    ls_statistics_destroy(errors);
    ls_statistics_destroy(peaks);
    return status;
}

#include "report/report.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "report/gather/gather.h"
#include "report/page/page.h"
#include "run/folder/replacing.h"

/* What a run may spend on its report, while its other ranks wait. */
static const double SHARE_OF_TRAINING = 0.03, LEAST_SECONDS = 2, MOST_SECONDS = 60;
enum { LEAST_TRAINING_FRAMES = 32, TRAINED_FOR_ONE_MEASURED = 50 };

/* The run has already said what there is to say of its config and data. */
static ls_status gather_quietly(const ls_gathering *how, ls_findings *findings) {
    ls_log_mute(true);
    const ls_status status = ls_gather_findings(how, findings);
    ls_log_mute(false);
    return status;
}

static ls_status write_page(const ls_findings *runs, size_t count, ls_draft *draft) {
    ls_text html = {0};
    ls_draw_page(runs, count, &html);
    const ls_status status = ls_text_status(&html);
    if (status == LS_OK) fwrite(html.bytes, 1, html.length, draft->stream);
    ls_text_release(&html);
    return status;
}

/* Under a time limit, the report gets its share of the limit and what training has left over. */
static double seconds_allowed(const ls_run *run) {
    const double trained = ls_trainer_progress(run->trainer)->seconds, limit = run->request.time_limit;
    const double usual = fmin(fmax(SHARE_OF_TRAINING * trained, LEAST_SECONDS), MOST_SECONDS);
    return limit > 0 ? fmin(usual, SHARE_OF_TRAINING * limit + fmax(limit - trained, 0)) : usual;
}

static ls_status report_on(const ls_run *run, const char *failure) {
    const char *path = run->folder.files[LS_FILE_REPORT];
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    const size_t frames =
        ls_max_size(progress->train_samples / ls_world_size(run->world) / TRAINED_FOR_ONE_MEASURED,
                    LEAST_TRAINING_FRAMES);
    const ls_gathering how = {
        .effort = {ls_world_threads(run->world), ls_now() + seconds_allowed(run), frames, &run->devices.mine},
        .run = run};

    ls_findings findings = {
        .folder = run->folder.path, .steps = progress->steps, .seconds = progress->seconds};
    findings.state = failure                   ? LS_RUN_FAILED
                     : ls_run_was_stopped(run) ? LS_RUN_INTERRUPTED
                                               : LS_RUN_UNFINISHED;
    if (failure) ls_findings_note(&findings, "Training failed: %s.", failure);

    ls_draft draft = {0};
    ls_status status = LS_OK;
    LS_TRY(ls_check_replaceable(path, LS_OUTPUT_REPORT, "`lockstep report` writes another with -o"));
    LS_TRY(gather_quietly(&how, &findings));
    LS_TRY(ls_draft_open(path, &draft));
    draft.is_disposable = true;
    status = write_page(&findings, 1, &draft);
done:
    ls_pool_release(&findings.pool);
    return ls_draft_close(&draft, status);
}

/* After any failure other than divergence, the disk or the job is in no state to write a report. */
ls_status ls_write_run_report(const ls_run *run, ls_status outcome) {
    if (outcome != LS_OK && outcome != LS_ERR_NUMERIC) return outcome;

    char failure[LS_ERROR_CAPACITY];
    snprintf(failure, sizeof failure, "%s", ls_last_error());
    if (ls_world_rank(run->world) == 0 && !run->spares_earlier_run &&
        report_on(run, outcome == LS_OK ? NULL : failure) != LS_OK)
        ls_log(LS_LOG_WARNING, "no report was written: %s", ls_last_error());

    const ls_status met = ls_world_barrier(run->world);
    return outcome == LS_OK ? met : ls_fail(outcome, "%s", failure);
}

static ls_status check_run_folder(const char *path) {
    if (access(path, R_OK) != 0) return ls_fail(LS_ERR_INPUT, "cannot open %s: %s", path, strerror(errno));

    ls_pool pool = {0};
    ls_folder folder = {0};
    ls_status status = ls_folder_name(&pool, path, &folder);
    if (status == LS_OK && !ls_folder_is_ours(&folder))
        status =
            ls_fail(LS_ERR_INPUT,
                    "%s is not the folder of a run: it has no config.yaml that `lockstep train` wrote", path);
    if (status == LS_OK) ls_keep_as_private_as(folder.files[LS_FILE_CONFIG]);
    ls_pool_release(&pool);
    return status;
}

static ls_status check_request(const ls_report_request *request) {
    if (request->folder_count > LS_MOST_RUNS)
        return ls_fail(LS_ERR_INPUT, "a report compares up to %d runs, but %zu were given", LS_MOST_RUNS,
                       request->folder_count);

    for (size_t i = 0; i < request->folder_count; i++)
        LS_CHECK(check_run_folder(request->folders[i]));
    LS_CHECK(ls_prepare_output(request->path, LS_OUTPUT_REPORT, NULL, 0));

    ls_pool pool = {0};
    const ls_status status =
        request->keys ? ls_label_keys_parse(request->keys, &pool, &(ls_label_keys){0}) : LS_OK;
    ls_pool_release(&pool);
    return status;
}

static ls_status write_by(const ls_report_request *request, double deadline) {
    LS_CHECK(check_request(request));
    const ls_gathering how = {.effort = {request->threads, deadline, .training_frames = SIZE_MAX},
                              .keys = request->keys};

    ls_findings *runs;
    LS_CHECK(LS_ALLOC(runs, request->folder_count));
    ls_draft draft = {0};
    ls_status status = LS_OK;
    for (size_t i = 0; i < request->folder_count; i++) {
        runs[i].folder = request->folders[i];
        LS_TRY(gather_quietly(&how, &runs[i]));
        for (size_t k = 0; k < runs[i].note_count; k++)
            ls_log(LS_LOG_WARNING, "%s: %s", runs[i].folder, runs[i].notes[k]);
    }

    if (ls_draft_open(request->path, &draft) != LS_OK)
        LS_TRY(ls_fail(LS_ERR_INPUT, "%s; choose another file with -o", ls_last_error()));
    status = write_page(runs, request->folder_count, &draft);
done:
    for (size_t i = 0; i < request->folder_count; i++)
        ls_pool_release(&runs[i].pool);
    free(runs);
    return ls_draft_close(&draft, status);
}

ls_status ls_write_report(const ls_report_request *request) {
    return write_by(request, INFINITY);
}

bool ls_write_lost_report(const ls_run *run) {
    const ls_folder *folder = &run->folder;
    const char *path = folder->files[LS_FILE_REPORT];
    struct stat info;
    if ((stat(path, &info) == 0 && info.st_size > 0) || access(folder->path, W_OK) != 0) return false;

    const ls_report_request request = {&folder->path, 1, path, run->request.keys,
                                       ls_world_threads(run->world)};
    const ls_status status = write_by(&request, ls_now() + MOST_SECONDS);
    if (status != LS_OK) ls_log(LS_LOG_WARNING, "no report was written: %s", ls_last_error());
    return status == LS_OK;
}

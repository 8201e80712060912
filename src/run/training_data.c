#include "run/training_data.h"

#include <libgen.h>

#include "base/log.h"
#include "fit/seen.h"

static ls_status find_config(const char *model, ls_pool *pool, const char **config) {
    char *place = ls_pool_format(pool, "%s", model);
    if (!place) return LS_ERR_MEMORY;
    place = dirname(place);

    /* A model lies in the run's folder, and a checkpoint one level below it. */
    for (size_t up = 0; up < 2 && place; up++) {
        ls_folder folder = {0};
        LS_CHECK(ls_folder_name(pool, place, &folder));
        *config = folder.files[LS_FILE_CONFIG];
        if (ls_folder_is_ours(&folder) &&
            (ls_same_file(model, folder.files[LS_FILE_MODEL]) || ls_is_within(model, folder.checkpoints)))
            return LS_OK;
        place = ls_pool_format(pool, "%s/..", place);
    }
    return ls_fail(LS_ERR_INPUT, "%s is not in the folder of its run", model);
}

static ls_status read_sets(const char *path, const ls_model *model, const char *keys, ls_pool *pool,
                           ls_run *run) {
    const char *config = NULL;
    LS_CHECK(find_config(path, pool, &config));
    LS_CHECK(ls_run_read_plan(&(ls_run_request){.config.path = config, .keys = keys}, model, run));
    run->sets.pool = *pool;
    *pool = (ls_pool){0};

    LS_CHECK(ls_sets_read(&run->sets, run->plan, config, 1));
    return run->sets.counts[LS_STAGE_TRAIN] ? LS_OK : ls_fail(LS_ERR_INPUT, "its run has none");
}

/* Keeps the frames that the model has trained on, since a folder of data may have gained files after the
 * run. A model with no record of its frames keeps them all. */
static ls_status keep_seen(const ls_mark_set *seen, ls_pool *pool, ls_subset *frames) {
    if (seen->count == 0) return LS_OK;
    size_t *kept, count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, kept, frames->count));
    for (size_t index = 0; index < frames->count; index++) {
        const ls_frame frame = ls_subset_sample(frames, index).frame;
        if (ls_mark_set_has(seen, ls_frame_mark(&frame))) kept[count++] = ls_subset_index(frames, index);
    }

    *frames = (ls_subset){frames->dataset, kept, count};
    return count ? LS_OK : ls_fail(LS_ERR_INPUT, "the files that its run names now hold other frames");
}

ls_status ls_read_training_data(const char *path, const ls_model *model, const char *keys, ls_run *run,
                                ls_subset *frames) {
    ls_pool pool = {0}; /* for the config's path, until the run has a place for it */
    ls_log_mute(true);
    const ls_status status = read_sets(path, model, keys, &pool, run);
    ls_log_mute(false);
    ls_pool_release(&pool);
    LS_CHECK(status);

    *frames = run->sets.of[LS_STAGE_TRAIN]->frames;
    return keep_seen(&ls_model_history(model)->frames, &run->sets.pool, frames);
}

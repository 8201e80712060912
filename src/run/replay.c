#include "run/replay.h"

#include <string.h>

#include "fit/replay.h"
#include "fit/seen.h"
#include "run/data_paths.h"
#include "run/parent.h"

/* The path becomes absolute, so that the run's own config finds it from anywhere. */
static ls_status read_file(ls_run *run) {
    ls_node *file = run->plan->replay.file;
    ls_pool *pool = &run->tree.pool;
    if (!run->request.init_path)
        return ls_fail_on(file, "a parent labels these frames, so give one, as with --init");

    const char *path;
    LS_CHECK(ls_blame(file, ls_find_data(pool, file->text, run->request.config.path, &path)));
    LS_CHECK(ls_read_structures(path, ls_world_size(run->world), &run->replay.file));

    file->kind = LS_NODE_STRING;
    return ls_pin_data(pool, path, &file->text);
}

static ls_status choose_frames(ls_run *run) {
    const ls_sets *sets = &run->sets;
    ls_replay *replay = &run->replay;
    LS_CHECK(read_file(run));

    ls_status status = LS_OK;
    ls_mark_set data = {0};
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++)
        for (size_t i = 0; i < sets->counts[stage]; i++)
            LS_TRY(ls_mark_frames(ls_world_threads(run->world), &sets->of[stage][i].frames, &data));
    status = ls_choose_replay(replay->file, ls_whole_parent(run) ? ls_whole_parent(run) : run->model, &data,
                              run->plan->replay.most_frames, &run->tree.pool, &replay->set.frames);
done:
    free(data.marks);
    return status;
}

static void mark_types(const ls_model_spec *spec, const ls_subset *frames, bool value, bool *marks) {
    for (size_t index = 0; index < frames->count; index++) {
        const ls_frame frame = ls_subset_sample(frames, index).frame;
        for (size_t atom = 0; atom < frame.atom_count; atom++)
            marks[spec->type_of_element[frame.atomic_numbers[atom]]] = value;
    }
}

/* Marks the types that only the replay has. */
static void find_own_types(ls_run *run) {
    const ls_model_spec *spec = ls_model_get_spec(run->model);
    ls_replay *replay = &run->replay;
    mark_types(spec, &replay->set.frames, true, replay->has_type_alone);
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++)
        for (size_t i = 0; i < run->sets.counts[stage]; i++)
            mark_types(spec, &run->sets.of[stage][i].frames, false, replay->has_type_alone);
}

ls_status ls_open_replay(ls_run *run) {
    if (!run->plan->replay.file || !run->plan->runs[LS_STAGE_TRAIN]) return LS_OK;
    LS_CHECK(ls_world_agree(run->world, choose_frames(run)));
    const ls_status status =
        ls_survey(run->world, ls_model_get_spec(run->model), &run->tree.pool, &run->replay.set, NULL);
    LS_CHECK(ls_blame(run->plan->replay.file, status));
    find_own_types(run);
    return LS_OK;
}

static ls_status join_to_training(ls_run *run) {
    const ls_plan *plan = run->plan;
    const ls_fit_set *data = run->sets.of[LS_STAGE_TRAIN];
    ls_replay *replay = &run->replay;
    const size_t own = data->frames.count, replayed = replay->set.frames.count;
    LS_CHECK(ls_dataset_join((ls_subset[]){data->frames, replay->set.frames}, 2, &replay->joined));

    float *costs;
    LS_CHECK(LS_POOL_ALLOC(&run->tree.pool, costs, own + replayed));
    memcpy(costs, data->costs, own * sizeof *costs);
    memcpy(costs + own, replay->set.costs, replayed * sizeof *costs);

    replay->training = *data;
    replay->training.frames = ls_dataset_whole(replay->joined);
    replay->training.costs = costs;
    replay->training.replay = (ls_fit_replay){
        .frames = replayed,
        .batch = ls_min_size(plan->replay.batch, replayed),
        .weight = plan->replay.weight,
        .has_type_alone = replay->has_type_alone,
    };
    return LS_OK;
}

ls_status ls_label_replay(ls_run *run) {
    ls_replay *replay = &run->replay;
    if (!replay->file) return LS_OK;
    LS_CHECK(ls_label_with_model(run->world, run->model, replay->file, &replay->set.frames, &run->tree.pool));
    return ls_world_agree(run->world, join_to_training(run));
}

#include "run/replay.h"

#include <string.h>

#include "fit/contacts.h"
#include "fit/replay.h"
#include "fit/seen.h"
#include "run/data_paths.h"
#include "run/parent.h"

/* With a file, the contacts are one in so many of its frames. They then weigh about as much as they do alone.
 */
enum { MOST_CONTACTS = 300, FRAMES_FOR_A_CONTACT = 12 };

static ls_status need_parent(const ls_run *run, const ls_node *key) {
    if (run->request.init_path) return LS_OK;
    return ls_fail_on(key, "a parent labels these frames, so give one, as with --init");
}

static const ls_model *parent_of(const ls_run *run) {
    return ls_whole_parent(run) ? ls_whole_parent(run) : run->model;
}

/* The path becomes absolute, so that the run's own config finds it from anywhere. */
static ls_status read_file(ls_run *run) {
    ls_node *file = run->plan->replay.file;
    ls_pool *pool = &run->tree.pool;
    LS_CHECK(need_parent(run, file));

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
    status = ls_choose_replay(replay->file, parent_of(run), &data, run->plan->replay.most_frames,
                              &run->tree.pool, &replay->set.frames);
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

static ls_status make_contacts(ls_run *run) {
    ls_replay *replay = &run->replay;
    LS_CHECK(need_parent(run, run->plan->replay.contacts));

    const size_t count =
        replay->file ? ls_divide_up(replay->set.frames.count, FRAMES_FOR_A_CONTACT) : MOST_CONTACTS;
    LS_CHECK(
        ls_make_contacts(&run->sets.of[LS_STAGE_TRAIN]->frames, parent_of(run), count, &replay->clusters));
    replay->contacts.frames = ls_dataset_whole(replay->clusters);
    return LS_OK;
}

static ls_status survey(ls_run *run, const ls_node *key, ls_fit_set *set) {
    if (set->frames.count == 0) return LS_OK;
    return ls_blame(key, ls_survey(run->world, ls_model_get_spec(run->model), &run->tree.pool, set, NULL));
}

ls_status ls_open_replay(ls_run *run) {
    const ls_replay_plan *plan = &run->plan->replay;
    if (!run->plan->runs[LS_STAGE_TRAIN]) return LS_OK;

    if (plan->file) {
        LS_CHECK(ls_world_agree(run->world, choose_frames(run)));
        LS_CHECK(survey(run, plan->file, &run->replay.set));
        find_own_types(run);
    }
    if (plan->contacts) {
        LS_CHECK(ls_world_agree(run->world, make_contacts(run)));
        LS_CHECK(survey(run, plan->contacts, &run->replay.contacts));
    }
    return LS_OK;
}

static ls_status join_to_training(ls_run *run) {
    ls_replay *replay = &run->replay;
    const ls_fit_set *data = run->sets.of[LS_STAGE_TRAIN], *sets[] = {data, &replay->set, &replay->contacts};
    const size_t replayed = replay->set.frames.count + replay->contacts.frames.count;
    if (replayed == 0) return LS_OK;

    float *costs;
    LS_CHECK(LS_POOL_ALLOC(&run->tree.pool, costs, data->frames.count + replayed));
    ls_subset parts[LS_COUNT(sets)];
    size_t part_count = 0, frames = 0;
    for (size_t k = 0; k < LS_COUNT(sets); k++) {
        if (sets[k]->frames.count == 0) continue;
        parts[part_count++] = sets[k]->frames;
        memcpy(costs + frames, sets[k]->costs, sets[k]->frames.count * sizeof *costs);
        frames += sets[k]->frames.count;
    }
    LS_CHECK(ls_dataset_join(parts, part_count, &replay->joined));

    replay->training = *data;
    replay->training.frames = ls_dataset_whole(replay->joined);
    replay->training.costs = costs;
    replay->training.replay = (ls_fit_replay){
        .frames = replayed,
        .batch = ls_min_size(run->plan->replay.batch, replayed),
        .weight = run->plan->replay.weight,
        .has_type_alone = replay->has_type_alone,
    };
    return LS_OK;
}

static ls_status label(ls_run *run, ls_dataset *source, const ls_fit_set *set) {
    if (set->frames.count == 0) return LS_OK;
    return ls_label_with_model(run->world, run->model, source, &set->frames, &run->tree.pool);
}

ls_status ls_label_replay(ls_run *run) {
    ls_replay *replay = &run->replay;
    if (!replay->file && !replay->clusters) return LS_OK;

    LS_CHECK(label(run, replay->file, &replay->set));
    LS_CHECK(label(run, replay->clusters, &replay->contacts));
    return ls_world_agree(run->world, join_to_training(run));
}

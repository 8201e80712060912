#include "fit/seen.h"

#include "base/team.h"
#include "data/split.h"
#include "data/vetting.h"
#include "fit/shifts.h"

enum { TASK_FRAMES = 256 };

uint64_t ls_frame_mark(const ls_frame *frame) {
    return ls_hash_geometry(frame, 0) >> (64 - LS_MARK_BITS);
}

typedef struct {
    const ls_subset *frames;
    uint64_t *marks;
} marking;

static ls_status mark_some(void *context, size_t task, __attribute__((unused)) size_t worker) {
    const marking *m = context;
    const size_t end = ls_min_size((task + 1) * TASK_FRAMES, m->frames->count);
    for (size_t index = task * TASK_FRAMES; index < end; index++) {
        const ls_sample sample = ls_subset_sample(m->frames, index);
        m->marks[index] = ls_frame_mark(&sample.frame);
    }
    return LS_OK;
}

ls_status ls_mark_frames(size_t threads, const ls_subset *frames, ls_mark_set *set) {
    marking m = {.frames = frames};
    LS_CHECK(LS_ALLOC(m.marks, frames->count));
    ls_status status = ls_team_run(threads, ls_divide_up(frames->count, TASK_FRAMES), mark_some, &m);
    if (status == LS_OK) status = ls_mark_set_add(set, m.marks, frames->count);
    free(m.marks);
    return status;
}

size_t ls_count_marked(const ls_subset *frames, const ls_mark_set *set) {
    size_t count = 0;
    for (size_t index = 0; set->count && index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        count += ls_mark_set_has(set, ls_frame_mark(&sample.frame));
    }
    return count;
}

/* An isolated atom teaches the network nothing, and neither does a frame that weighs nothing. */
ls_status ls_note_training(size_t threads, const ls_fit_set *training, ls_model *model) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    ls_history *history = ls_model_edit_history(model);
    history->is_of_free_energy = ls_dataset_gives_free_energy(training->frames.dataset);

    for (size_t index = 0; index < training->frames.count; index++) {
        const ls_sample sample = ls_subset_sample(&training->frames, index);
        if (ls_is_alone(&sample.frame, spec->r_max) ||
            ls_frame_weight(&training->loss->weights, &sample) == 0)
            continue;
        for (size_t atom = 0; atom < sample.frame.atom_count; atom++)
            history->is_untrained[spec->type_of_element[sample.frame.atomic_numbers[atom]]] = false;
    }
    return ls_mark_frames(threads, &training->frames, &history->frames);
}

/* An element that has no type at all is for others to refuse. */
ls_status ls_check_trained_frame(const ls_model *model, const ls_sample *sample) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    for (size_t atom = 0; atom < sample->frame.atom_count; atom++) {
        const int type = spec->type_of_element[sample->frame.atomic_numbers[atom]];
        if (type != LS_NO_TYPE &&
            ls_history_check_type(ls_model_history(model), spec, (size_t)type, atom) != LS_OK)
            return ls_sample_blame(sample, LS_FIRST_ATOM_LINE + atom, LS_ERR_INPUT);
    }
    return LS_OK;
}

ls_status ls_check_trained(const ls_model *model, const ls_subset *frames) {
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        LS_CHECK(ls_check_trained_frame(model, &sample));
    }
    return LS_OK;
}

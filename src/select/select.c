#include "select/select.h"

#include <math.h>

#include "base/team.h"
#include "data/meter.h"
#include "data/stream.h"
#include "fit/seen.h"
#include "select/batch.h"

enum { SAMPLED_FRAMES = 2 * LS_BATCH_FRAMES }; /* of the known ones, which give the space */

typedef struct {
    const ls_selection_request *request;
    ls_pool pool;
    ls_space space;
    bool has_space;
    ls_landmarks landmarks;
    ls_mark_set known;
    ls_batch *batch;
    ls_shortlist shortlist;
    size_t frames, fates[LS_FRAME_FATES];
    double spreads; /* the sum of the usable frames' largest */
} selector;

/* What is done with a batch that has been described. */
typedef ls_status (*batch_use)(selector *s);

static ls_status empty_batch(selector *s, batch_use use) {
    LS_CHECK(ls_batch_describe(s->batch));
    LS_CHECK(use(s));
    ls_batch_clear(s->batch);
    return LS_OK;
}

static ls_status add_to_space(selector *s) {
    for (const ls_batch_frame *f = s->batch->frames; f < s->batch->frames + s->batch->count; f++) {
        const ls_frame *frame = &f->frame.sample.frame;
        for (size_t atom = 0; f->fate == LS_FRAME_USABLE && atom < frame->atom_count; atom++)
            ls_space_add(&s->space, frame->atomic_numbers[atom], f->features + atom * s->space.features);
    }
    return LS_OK;
}

static ls_status place_frame(void *context, size_t index, size_t worker) {
    (void)worker;
    const selector *s = context;
    const ls_batch_frame *f = &s->batch->frames[index];
    const ls_frame *frame = &f->frame.sample.frame;
    for (size_t atom = 0; f->fate == LS_FRAME_USABLE && atom < frame->atom_count; atom++)
        ls_space_place(&s->space, frame->atomic_numbers[atom], f->features + atom * s->space.features,
                       f->points + atom * s->space.width);
    return LS_OK;
}

/* The known frames */

static ls_status add_landmarks(selector *s) {
    LS_CHECK(ls_team_run(s->request->threads, s->batch->count, place_frame, s));
    for (const ls_batch_frame *f = s->batch->frames; f < s->batch->frames + s->batch->count; f++) {
        const ls_frame *frame = &f->frame.sample.frame;
        for (size_t atom = 0; f->fate == LS_FRAME_USABLE && atom < frame->atom_count; atom++)
            LS_CHECK(ls_landmarks_add(&s->landmarks, frame->atomic_numbers[atom],
                                      f->points + atom * s->space.width));
    }
    return LS_OK;
}

static ls_status visit_known(selector *s, size_t stride, batch_use use) {
    const ls_selection_request *request = s->request;
    for (const ls_subset *set = request->known; set < request->known + request->known_count; set++)
        for (size_t index = 0; index < set->count; index += stride) {
            LS_CHECK(ls_meter_report(
                (ls_meter){"describing", ls_dataset_path(set->dataset), index, .total = set->count}));
            LS_CHECK(ls_batch_add(s->batch, &(ls_whole_frame){.sample = ls_subset_sample(set, index)}));
            if (ls_batch_is_full(s->batch)) LS_CHECK(empty_batch(s, use));
        }
    return empty_batch(s, use);
}

static ls_status learn_known(selector *s, size_t *count) {
    const ls_selection_request *request = s->request;
    for (size_t k = 0; k < request->known_count; k++) {
        *count += request->known[k].count;
        LS_CHECK(ls_mark_frames(request->threads, &request->known[k], &s->known));
    }
    if (*count == 0) return LS_OK;

    LS_CHECK(visit_known(s, ls_divide_up(*count, SAMPLED_FRAMES), add_to_space));
    ls_space_finish(&s->space);
    s->has_space = true;
    return visit_known(s, 1, add_landmarks);
}

/* The pool */

static ls_status judge_frame(void *context, size_t index, size_t worker) {
    const selector *s = context;
    ls_batch_frame *f = &s->batch->frames[index];
    if (ls_mark_set_has(&s->known, f->mark)) f->fate = LS_FRAME_TRAINED_ON;
    if (f->fate != LS_FRAME_USABLE) return LS_OK;
    LS_CHECK(place_frame(context, index, worker));

    const ls_frame *frame = &f->frame.sample.frame;
    const ls_placed_atoms atoms = {frame->atom_count, frame->atomic_numbers, f->points, f->spreads,
                                   f->squares};
    ls_find_key_atoms(&s->landmarks, &atoms, &f->keys);
    f->is_wanted = ls_shortlist_wants(&s->shortlist, &f->keys);
    return LS_OK;
}

static ls_status shortlist_frame(selector *s, const ls_batch_frame *f) {
    ls_candidate *candidate;
    LS_CHECK(ls_shortlist_add(&s->shortlist, &f->keys, &candidate));
    candidate->number = s->frames;
    candidate->mark = f->mark;
    candidate->max_forces_std = f->max_forces_std;
    const ls_frame_style style = {.sets_labels_aside = true,
                                  .names_source = true,
                                  .max_forces_std = f->spreads ? &f->max_forces_std : NULL};
    return ls_xyz_format_frame(&f->frame, &style, &candidate->text);
}

/* If there are no known frames, the pool's first batch gives the space. */
static ls_status judge_batch(selector *s) {
    if (!s->has_space) {
        LS_CHECK(add_to_space(s));
        ls_space_finish(&s->space);
        s->has_space = true;
    }

    LS_CHECK(ls_team_run(s->request->threads, s->batch->count, judge_frame, s));
    for (const ls_batch_frame *f = s->batch->frames; f < s->batch->frames + s->batch->count; f++) {
        if (f->is_wanted) LS_CHECK(shortlist_frame(s, f));
        if (f->fate == LS_FRAME_USABLE) s->spreads += f->max_forces_std;
        s->fates[f->fate]++;
        s->frames++;
    }
    return LS_OK;
}

static ls_status take_frame(void *context, const ls_whole_frame *frame) {
    selector *s = context;
    LS_CHECK(ls_batch_add(s->batch, frame));
    return ls_batch_is_full(s->batch) ? empty_batch(s, judge_batch) : LS_OK;
}

static ls_status search_pool(selector *s) {
    const ls_selection_request *request = s->request;
    s->batch->is_of_pool = true;
    for (size_t k = 0; k < request->path_count; k++)
        LS_CHECK(ls_stream_frames(request->paths[k], &request->reading, take_frame, s));
    LS_CHECK(empty_batch(s, judge_batch));
    ls_shortlist_rank(&s->shortlist, request->wanted);
    return LS_OK;
}

static void write_choice(const selector *s, FILE *stream, ls_selection *selection) {
    const ls_shortlist *list = &s->shortlist;
    selection->frames = s->frames;
    selection->selected = list->count;
    selection->trained_on = s->fates[LS_FRAME_TRAINED_ON];
    selection->collapsed = s->fates[LS_FRAME_COLLAPSED];
    selection->pool_spread = s->spreads / (double)s->fates[LS_FRAME_USABLE];
    for (const ls_candidate *c = list->candidates; c < list->candidates + list->count; c++) {
        fwrite(c->text.bytes, 1, c->text.length, stream);
        selection->spread += c->max_forces_std / (double)list->count;
    }
}

ls_status ls_select(const ls_selection_request *request, FILE *stream, ls_selection *selection) {
    *selection = (ls_selection){0};
    selector s = {.request = request};
    ls_status status;
    LS_TRY(ls_space_start(&s.space, ls_model_feature_count(request->model), &s.pool));
    s.landmarks.width = s.space.width;
    LS_TRY(ls_shortlist_start(&s.shortlist, request->wanted, s.space.width, request->threads));
    LS_TRY(LS_POOL_ALLOC(&s.pool, s.batch, 1));
    LS_TRY(ls_batch_start(s.batch, request->model, &s.space, request->threads));

    LS_TRY(learn_known(&s, &selection->known));
    LS_TRY(search_pool(&s));
    write_choice(&s, stream, selection);
done:
    if (s.batch) ls_batch_release(s.batch);
    ls_shortlist_release(&s.shortlist);
    ls_pool_release(&s.landmarks.pool);
    ls_pool_release(&s.pool);
    free(s.known.marks);
    return status;
}

#include "run/hold_out.h"

#include "atoms/composition.h"
#include "base/log.h"
#include "data/copies.h"
#include "fit/seen.h"

typedef struct {
    const ls_mark_set *seen;
    bool is_trained[LS_ELEMENT_COUNT];
} fairness;

static void note_elements(const ls_subset *training, fairness *rule) {
    for (size_t index = 0; index < training->count; index++) {
        const ls_frame frame = ls_subset_sample(training, index).frame;
        if (ls_is_isolated_atom(&frame)) continue;
        for (size_t atom = 0; atom < frame.atom_count; atom++)
            rule->is_trained[frame.atomic_numbers[atom]] = true;
    }
}

static bool is_fair(const fairness *rule, const ls_frame *frame) {
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        if (!rule->is_trained[frame->atomic_numbers[atom]]) return false;
    return rule->seen->count == 0 || !ls_mark_set_has(rule->seen, ls_frame_mark(frame));
}

/* Both parts keep their order, and the frames that move come last. */
static ls_status move_unfair(const fairness *rule, ls_subset *held_out, ls_subset *training, ls_pool *pool) {
    size_t *kept, *trained, kept_count = 0, trained_count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, kept, held_out->count));
    LS_CHECK(LS_POOL_ALLOC(pool, trained, training->count + held_out->count));
    for (; trained_count < training->count; trained_count++)
        trained[trained_count] = ls_subset_index(training, trained_count);

    for (size_t index = 0; index < held_out->count; index++) {
        const ls_frame frame = ls_subset_sample(held_out, index).frame;
        size_t *place = is_fair(rule, &frame) ? &kept[kept_count++] : &trained[trained_count++];
        *place = ls_subset_index(held_out, index);
    }

    *held_out = (ls_subset){held_out->dataset, kept, kept_count};
    *training = (ls_subset){training->dataset, trained, trained_count};
    return LS_OK;
}

/* The frames of the whole files, which other sets must give up. */
typedef struct {
    ls_subset *sets; /* [files + 1]: theirs, and then the part in hand */
    size_t set_count, frames;
    ls_mark_set marks;
    bool *is_copy; /* for each frame of that part */
    size_t dropped;
} claims;

static ls_status claim(claims *c, const ls_subset *whole) {
    if (!whole) return LS_OK;
    c->sets[c->set_count++] = *whole;
    c->frames += whole->count;
    return ls_mark_frames(1, whole, &c->marks);
}

static ls_sample sample_at(void *context, size_t index) {
    const ls_subset *set = ((const claims *)context)->sets;
    for (; index >= set->count; set++)
        index -= set->count;
    return ls_subset_sample(set, index);
}

static bool is_across(void *context, size_t a, size_t b) {
    const claims *c = context;
    return (a < c->frames) != (b < c->frames);
}

static void note_copy(void *context, size_t a, size_t b) {
    claims *c = context;
    c->is_copy[ls_max_size(a, b) - c->frames] = true;
}

/* Drops from `part` the frames that whole files have claimed. Marks find a frame under any labels, and the
 * search for copies finds one with fewer digits. Isolated atoms stay, since training needs them as
 * references. */
static ls_status drop_claimed(claims *c, ls_subset *part, ls_pool *pool) {
    if (!part || c->frames == 0) return LS_OK;
    size_t *kept, count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, kept, part->count));
    LS_CHECK(LS_POOL_ALLOC(pool, c->is_copy, part->count));
    c->sets[c->set_count] = *part;
    LS_CHECK(ls_find_copies(&(ls_copy_search){c->frames + part->count, c, sample_at, is_across, note_copy}));

    for (size_t index = 0; index < part->count; index++) {
        const ls_frame frame = ls_subset_sample(part, index).frame;
        const bool is_claimed = c->is_copy[index] || ls_mark_set_has(&c->marks, ls_frame_mark(&frame));
        if (!is_claimed || ls_is_isolated_atom(&frame)) kept[count++] = ls_subset_index(part, index);
    }
    c->dropped += part->count - count;
    *part = (ls_subset){part->dataset, kept, count};
    return LS_OK;
}

/* First the whole held-out files take their frames from the whole training files. Then all whole files
 * take theirs from the splits. */
static ls_status settle_claims(const ls_file_parts *files, size_t count, claims *c, ls_pool *pool) {
    const ls_file_parts *end = files + count;
    LS_CHECK(LS_POOL_ALLOC(pool, c->sets, count + 1));
    for (const ls_file_parts *file = files; file < end; file++)
        for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST && file->is_whole; stage++)
            LS_CHECK(claim(c, file->of[stage]));
    for (const ls_file_parts *file = files; file < end; file++)
        if (file->is_whole) LS_CHECK(drop_claimed(c, file->of[LS_STAGE_TRAIN], pool));

    for (const ls_file_parts *file = files; file < end; file++)
        if (file->is_whole) LS_CHECK(claim(c, file->of[LS_STAGE_TRAIN]));
    for (const ls_file_parts *file = files; file < end; file++)
        for (size_t stage = 0; stage < LS_STAGE_COUNT && !file->is_whole; stage++)
            LS_CHECK(drop_claimed(c, file->of[stage], pool));

    if (c->dropped)
        ls_log(LS_LOG_NOTICE,
               "%zu frames are in two data sets, and stay only in the one that is named for a stage",
               c->dropped);
    return LS_OK;
}

ls_status ls_hold_out_fairly(const ls_file_parts *files, size_t count, const ls_mark_set *seen,
                             ls_pool *pool) {
    claims claimed = {0};
    const ls_status status = settle_claims(files, count, &claimed, pool);
    free(claimed.marks.marks);
    LS_CHECK(status);

    fairness rule = {.seen = seen};
    for (const ls_file_parts *file = files; file < files + count; file++)
        if (file->of[LS_STAGE_TRAIN]) note_elements(file->of[LS_STAGE_TRAIN], &rule);

    for (const ls_file_parts *file = files; file < files + count; file++)
        for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++)
            if (file->of[LS_STAGE_TRAIN] && file->of[stage])
                LS_CHECK(move_unfair(&rule, file->of[stage], file->of[LS_STAGE_TRAIN], pool));
    return LS_OK;
}

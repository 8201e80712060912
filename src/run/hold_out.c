#include "run/hold_out.h"

#include "base/log.h"
#include "data/split.h"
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

static size_t index_in_file(const ls_subset *frames, size_t index) {
    return frames->indices ? frames->indices[index] : index;
}

/* Both parts keep their order, and the frames that move come last. */
static ls_status move_unfair(const fairness *rule, ls_subset *held_out, ls_subset *training, ls_pool *pool) {
    size_t *kept, *trained, kept_count = 0, trained_count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, kept, held_out->count));
    LS_CHECK(LS_POOL_ALLOC(pool, trained, training->count + held_out->count));
    for (; trained_count < training->count; trained_count++)
        trained[trained_count] = index_in_file(training, trained_count);

    for (size_t index = 0; index < held_out->count; index++) {
        const ls_frame frame = ls_subset_sample(held_out, index).frame;
        size_t *place = is_fair(rule, &frame) ? &kept[kept_count++] : &trained[trained_count++];
        *place = index_in_file(held_out, index);
    }

    *held_out = (ls_subset){held_out->dataset, kept, kept_count};
    *training = (ls_subset){training->dataset, trained, trained_count};
    return LS_OK;
}

/* An isolated atom is a reference, which training needs wherever else it stands. */
static ls_status drop_claimed(const ls_mark_set *claimed, ls_subset *part, ls_pool *pool, size_t *dropped) {
    if (!part || claimed->count == 0) return LS_OK;
    size_t *kept, count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, kept, part->count));
    for (size_t index = 0; index < part->count; index++) {
        const ls_frame frame = ls_subset_sample(part, index).frame;
        if (ls_is_isolated_atom(&frame) || !ls_mark_set_has(claimed, ls_frame_mark(&frame)))
            kept[count++] = index_in_file(part, index);
    }

    *dropped += part->count - count;
    *part = (ls_subset){part->dataset, kept, count};
    return LS_OK;
}

/* First the whole held-out files take their frames from the whole training files, and then all from the
 * splits. */
static ls_status settle_claims(const ls_file_parts *files, size_t count, ls_mark_set *claimed,
                               ls_pool *pool) {
    const ls_file_parts *end = files + count;
    size_t dropped = 0;
    for (const ls_file_parts *file = files; file < end; file++)
        for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++)
            if (file->is_whole && file->of[stage]) LS_CHECK(ls_mark_frames(1, file->of[stage], claimed));
    for (const ls_file_parts *file = files; file < end; file++)
        if (file->is_whole) LS_CHECK(drop_claimed(claimed, file->of[LS_STAGE_TRAIN], pool, &dropped));

    for (const ls_file_parts *file = files; file < end; file++)
        if (file->is_whole && file->of[LS_STAGE_TRAIN])
            LS_CHECK(ls_mark_frames(1, file->of[LS_STAGE_TRAIN], claimed));
    for (const ls_file_parts *file = files; file < end; file++)
        for (size_t stage = 0; stage < LS_STAGE_COUNT && !file->is_whole; stage++)
            LS_CHECK(drop_claimed(claimed, file->of[stage], pool, &dropped));

    if (dropped)
        ls_log(LS_LOG_NOTICE,
               "%zu frames are in two of the data sets, and go only where the one that is named for a stage "
               "sends them",
               dropped);
    return LS_OK;
}

ls_status ls_hold_out_fairly(const ls_file_parts *files, size_t count, const ls_mark_set *seen,
                             ls_pool *pool) {
    ls_mark_set claimed = {0};
    const ls_status status = settle_claims(files, count, &claimed, pool);
    free(claimed.marks);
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

#include "fit/replay.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/team.h"
#include "data/amend.h"
#include "data/meter.h"
#include "fit/probe.h"
#include "fit/seen.h"
#include "potential/evaluator.h"

ls_status ls_read_structures(const char *path, size_t ranks, ls_dataset **out) {
    const ls_read_options options = {.keys = {.energy = "", .forces = "", .stress = "", .virial = ""}};
    LS_CHECK(ls_dataset_check_readers(path, ranks));
    return ls_dataset_read(path, &options, out);
}

bool ls_has_learned(const ls_model *model, int element) {
    const int type = ls_model_get_spec(model)->type_of_element[element];
    return type != LS_NO_TYPE && !ls_model_history(model)->is_untrained[type];
}

/* The first element of the frame that the model cannot label, or NULL. */
static const char *unlearned_element(const ls_model *model, const ls_frame *frame) {
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        if (!ls_has_learned(model, frame->atomic_numbers[atom]))
            return ls_element_symbol(frame->atomic_numbers[atom]);
    return NULL;
}

ls_status ls_choose_replay(const ls_dataset *file, const ls_model *parent, const ls_mark_set *data,
                           size_t most, ls_pool *pool, ls_subset *frames) {
    size_t *usable, count = 0, foreign = 0;
    const char *example = NULL;
    LS_CHECK(LS_POOL_ALLOC(pool, usable, ls_dataset_size(file)));
    for (size_t index = 0; index < ls_dataset_size(file); index++) {
        const ls_sample sample = ls_dataset_sample(file, index);
        const char *element = unlearned_element(parent, &sample.frame);
        if (element && foreign++ == 0) example = element;
        if (!element && !ls_mark_set_has(data, ls_frame_mark(&sample.frame))) usable[count++] = index;
    }

    LS_CHECK(ls_choose_probes(&(ls_subset){file, usable, count}, NULL, ls_min_size(most, count + 1),
                              SIZE_MAX / 2, pool, frames));
    if (frames->count == 0)
        return ls_fail(
            LS_ERR_INPUT,
            "%s has nothing to replay: each frame is among the run's own data, is an isolated atom, "
            "or has an element that the parent has not learned",
            ls_dataset_path(file));
    if (foreign)
        ls_log(LS_LOG_NOTICE,
               "%s: leaving out %zu of %zu frames, with elements such as %s that the parent has not learned",
               ls_dataset_path(file), foreign, ls_dataset_size(file), example);
    return LS_OK;
}

/* Frame k is labelled by rank k % ranks. Each rank's labels lie end to end in a share of the same length. */
typedef struct {
    const ls_subset *frames;
    size_t rank, ranks, share;
    size_t *starts; /* [frames], within their rank's share */
    double *mine, *all;
    ls_evaluator **evaluators; /* [threads] */
} labelling;

static ls_status lay_out(labelling *l, const ls_model *model, size_t threads, ls_pool *scratch,
                         ls_pool *pool) {
    size_t *lengths;
    LS_CHECK(LS_POOL_ALLOC(scratch, lengths, l->ranks));
    LS_CHECK(LS_POOL_ALLOC(scratch, l->starts, l->frames->count));
    for (size_t k = 0; k < l->frames->count; k++) {
        size_t *length = &lengths[k % l->ranks];
        l->starts[k] = *length;
        *length += LS_FIRST_GIVEN_FORCE + 3 * ls_subset_sample(l->frames, k).frame.atom_count;
        l->share = ls_max_size(l->share, *length);
    }

    LS_CHECK(LS_POOL_ALLOC(scratch, l->mine, l->share));
    LS_CHECK(LS_POOL_ALLOC(pool, l->all, l->ranks * l->share));

    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(scratch, l->evaluators, threads));
    for (size_t worker = 0; worker < threads; worker++) {
        LS_CHECK(ls_evaluator_create(model, &l->evaluators[worker]));
        ls_evaluator_keep_for_gradient(l->evaluators[worker], false);
    }
    return LS_OK;
}

static ls_status label_frame(void *context, size_t task, size_t worker) {
    const labelling *l = context;
    const size_t k = task * l->ranks + l->rank;
    if (worker == 0)
        LS_CHECK(ls_meter_report(
            (ls_meter){"labelling", ls_dataset_path(l->frames->dataset), k, .total = l->frames->count}));

    const ls_sample sample = ls_subset_sample(l->frames, k);
    ls_prediction prediction;
    const ls_status status = ls_evaluate(l->evaluators[worker], &sample.frame, &prediction);
    if (status != LS_OK) return ls_sample_blame(&sample, LS_COUNT_LINE, status);

    double *labels = l->mine + l->starts[k];
    labels[LS_GIVEN_ENERGY] = prediction.energy;
    for (size_t c = 0; c < 9; c++)
        labels[LS_FIRST_GIVEN_STRESS + c] =
            ls_frame_volume(&sample.frame) != 0 ? prediction.stress[c / 3][c % 3] : NAN;
    memcpy(labels + LS_FIRST_GIVEN_FORCE, prediction.forces, 3 * sample.frame.atom_count * sizeof *labels);
    return LS_OK;
}

/* In order, so that the frame that is blamed does not depend on the launch. */
static ls_status give_labels(const labelling *l, ls_dataset *file) {
    for (size_t k = 0; k < l->frames->count; k++) {
        const ls_sample sample = ls_subset_sample(l->frames, k);
        const double *labels = l->all + k % l->ranks * l->share + l->starts[k];
        bool is_finite = isfinite(labels[LS_GIVEN_ENERGY]);
        for (size_t c = 0; c < 3 * sample.frame.atom_count; c++)
            is_finite &= isfinite(labels[LS_FIRST_GIVEN_FORCE + c]) != 0;

        if (!is_finite) {
            ls_set_error("what the parent predicts for this frame is not finite, so it cannot be replayed");
            return ls_sample_blame(&sample, LS_COUNT_LINE, LS_ERR_INPUT);
        }
        LS_CHECK(ls_dataset_relabel(file, &sample, labels));
    }
    return LS_OK;
}

ls_status ls_label_with_model(ls_world *world, const ls_model *model, ls_dataset *file,
                              const ls_subset *frames, ls_pool *pool) {
    const size_t threads = ls_world_threads(world);
    labelling l = {frames, .rank = ls_world_rank(world), .ranks = ls_world_size(world)};
    const size_t own_frames = (frames->count + l.ranks - 1 - l.rank) / l.ranks;
    ls_pool scratch = {0};

    ls_status mine = lay_out(&l, model, threads, &scratch, pool), status;
    if (mine == LS_OK) mine = ls_team_run(threads, own_frames, label_frame, &l);
    LS_TRY(ls_world_agree(world, mine));
    LS_TRY(mine);
    LS_TRY(ls_world_all_gather(world, l.mine, l.share * sizeof *l.mine, l.all));
    status = ls_world_agree(world, give_labels(&l, file));
done:
    for (size_t worker = 0; l.evaluators && worker < threads; worker++)
        ls_evaluator_destroy(l.evaluators[worker]);
    ls_pool_release(&scratch);
    return status;
}

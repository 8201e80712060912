/* The sets of frames that a fit works on. */
#ifndef LS_FIT_SET_H
#define LS_FIT_SET_H

#include "fit/terms.h"
#include "lockstep/trainer.h"

/* The last frames of a training set may be replayed ones, which no statistic counts. */
typedef struct {
    size_t frames, batch;       /* in all, and in a step */
    double weight;              /* of their mean loss, where that of the step's other frames weighs 1 */
    const bool *has_type_alone; /* by type, or NULL: only replayed frames have it */
} ls_fit_replay;

/* Frames, and what is measured on them. A view: it owns nothing. */
typedef struct {
    ls_subset frames;
    const ls_terms *loss;    /* the training set's; otherwise NULL */
    const ls_terms *metrics; /* or NULL */
    const float *costs;      /* [frames], from ls_survey() */
    ls_fit_replay replay;
} ls_fit_set;

static inline bool ls_is_replayed(const ls_fit_set *set, size_t index) {
    return index >= set->frames.count - set->replay.frames;
}

/* The frame that is the most work. The set must have been surveyed. */
static inline size_t ls_costliest_frame(const ls_fit_set *set) {
    size_t costliest = 0;
    for (size_t index = 1; index < set->frames.count; index++)
        if (set->costs[index] > set->costs[costliest]) costliest = index;
    return costliest;
}

/* The prefix of what is measured on all validation sets together. */
#define LS_POOLED_VALIDATION "val_epoch"

/* The sets have been surveyed. They, and all that they point to, must outlive the fit. */
typedef struct {
    const ls_fit_set *train; /* or NULL */
    const ls_fit_set *validation, *test;
    size_t validation_count, test_count;
    bool pools_validation; /* the sets, which must share their metrics, are also reported as one */
} ls_fit_sets;

static inline const ls_fit_set *ls_fit_set_of(const ls_fit_sets *sets, ls_stage stage, size_t set) {
    if (stage == LS_STAGE_TRAIN) return sets->train;
    return stage == LS_STAGE_VALIDATE ? &sets->validation[set] : &sets->test[set];
}

/* The sets of all stages, numbered in one sequence. */
static inline size_t ls_fit_set_count(const ls_fit_sets *sets) {
    return (sets->train != NULL) + sets->validation_count + sets->test_count;
}

static inline const ls_fit_set *ls_fit_set_at(const ls_fit_sets *sets, size_t index) {
    if (sets->train && index-- == 0) return sets->train;
    return index < sets->validation_count ? &sets->validation[index]
                                          : &sets->test[index - sets->validation_count];
}

#endif

/* From a rule and a step count to the coefficients of a sweep. */
#include <math.h>

#include "base/elementary.h"
#include "base/team.h"
#include "engine/optim/optimizer.h"

typedef struct {
    const ls_optimizer *optimizer;
    double clip_scale, average_weight;
} update;

/* RAdam steps by the momentum alone until the variance can be trusted, and then by a share of Adam's step. */
static void rectify(ls_descent *sweep, double t) {
    const double power = ls_pow(sweep->beta2, t), limit = 2 / (1 - sweep->beta2) - 1;
    const double r = limit - 2 * t * power / (1 - power);
    if (r > 5) {
        sweep->step_size *=
            sqrt((r - 4) * (r - 2) * limit / ((limit - 4) * (limit - 2) * r)) * sqrt(1 - power);
        sweep->root_scale = 1;
    } else {
        sweep->root_scale = 0;
        sweep->epsilon = 1;
    }
}

static void run_adam(const ls_optimizer_options *rule, const ls_parameter *parameter, const ls_slice *slice,
                     ls_descent *sweep) {
    const double t = (double)parameter->steps;
    sweep->m = ls_slice_within(slice, parameter, parameter->state[LS_STATE_EXP_AVG]);
    sweep->v = ls_slice_within(slice, parameter, parameter->state[LS_STATE_EXP_AVG_SQ]);
    sweep->peak = ls_slice_within(slice, parameter, parameter->state[LS_STATE_MAX_EXP_AVG_SQ]);
    sweep->beta1 = rule->beta1;
    sweep->beta2 = rule->beta2;
    sweep->epsilon = rule->epsilon;
    sweep->step_size /= 1 - ls_pow(rule->beta1, t);
    sweep->root_scale = 1 / sqrt(1 - ls_pow(rule->beta2, t));
    if (rule->kind == LS_RADAM) rectify(sweep, t);
    parameter->kernels->adam(sweep, slice->range.count);
}

/* Returns whether it has moved the average too. */
static bool descend(const update *job, const ls_slice *slice, void *weights, void *average, void *scratch) {
    const ls_optimizer *optimizer = job->optimizer;
    const ls_parameter *parameter = &optimizer->parameters[slice->parameter];
    const ls_optimizer_options *rule = &optimizer->rules[parameter->rule];
    const bool decoupled = rule->decoupled_decay || rule->kind == LS_ADAMW || rule->kind == LS_MUON;
    ls_descent sweep = {
        .weights = weights,
        .average = average,
        .average_weight = job->average_weight,
        .gradient = parameter->has_gradient ? ls_slice_within(slice, parameter, parameter->gradient) : NULL,
        .m = ls_slice_within(slice, parameter, parameter->state[LS_STATE_MOMENTUM]),
        .clip_scale = job->clip_scale,
        .clip_limit = optimizer->clipping == LS_CLIP_VALUE ? optimizer->clip_limit : INFINITY,
        .decay = decoupled ? 0 : rule->weight_decay,
        .shrink = decoupled ? 1 - rule->learning_rate * rule->weight_decay : 1,
        .step_size = rule->learning_rate,
        .beta1 = rule->momentum};
    if (rule->kind == LS_MUON) {
        parameter->kernels->muon(&sweep, slice->matrix, scratch);
    } else if (rule->kind == LS_SGD) {
        if (rule->momentum == 0) sweep.m = NULL;
        sweep.intake = parameter->steps == 1 ? 1 : 1 - rule->dampening;
        sweep.nesterov = rule->nesterov;
        parameter->kernels->sgd(&sweep, slice->range.count);
    } else {
        run_adam(rule, parameter, slice, &sweep);
        return true;
    }
    return false;
}

static void update_slice(void *context, size_t index, size_t worker) {
    const update *job = context;
    const ls_slice *slice = &job->optimizer->slices[index];
    const ls_parameter *parameter = &job->optimizer->parameters[slice->parameter];
    void *weights = ls_slice_within(slice, parameter, ls_parameter_owned_raw(parameter));
    void *average = ls_slice_within(slice, parameter, parameter->state[LS_STATE_AVERAGE]);
    const bool averaged = ls_optimizer_moves(job->optimizer, parameter) &&
                          descend(job, slice, weights, average, job->optimizer->scratch[worker]);
    if (average && !averaged)
        parameter->kernels->average(average, weights, job->average_weight, slice->range.count);
}

void ls_optimizer_update(ls_optimizer *optimizer, const ls_norm *norm) {
    for (size_t p = 0; p < optimizer->parameter_count; p++)
        optimizer->parameters[p].steps += ls_optimizer_moves(optimizer, &optimizer->parameters[p]);
    const double t = (double)++optimizer->steps;

    const fenv_t modes = ls_float_modes_enter();
    update job = {.optimizer = optimizer,
                  .clip_scale = 1,
                  .average_weight = 1 - fmin(optimizer->ema_decay, (1 + t) / (10 + t))};
    if (optimizer->clipping == LS_CLIP_NORM)
        job.clip_scale = fmin(1, optimizer->clip_limit / (ls_optimizer_norm_value(optimizer, norm) + 1e-6));
    ls_team_split(optimizer->threads, optimizer->slice_count, update_slice, &job);
    ls_float_modes_leave(&modes);
}

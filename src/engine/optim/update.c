/* From a rule and a step count to the coefficients of a sweep. */
#include <math.h>

#include "base/elementary.h"
#include "base/team.h"
#include "engine/optim/optimizer.h"

/* RAdam steps by the momentum alone until the variance can be trusted, and then by a share of Adam's step.
 * r is the length of the simple moving average that the second moment amounts to, and `limit` is its value
 * for large t. */
static void rectify(ls_coefficients *by, double t) {
    const double power = ls_pow(by->beta2, t), limit = 2 / (1 - by->beta2) - 1;
    const double r = limit - 2 * t * power / (1 - power);
    if (r > 5) {
        by->step_size *= sqrt((r - 4) * (r - 2) * limit / ((limit - 4) * (limit - 2) * r)) * sqrt(1 - power);
        by->root_scale = 1;
    } else {
        by->root_scale = 0;
        by->epsilon = 1;
    }
}

static void correct_for_bias(const ls_optimizer_options *rule, double t, ls_coefficients *by) {
    by->beta1 = rule->beta1;
    by->beta2 = rule->beta2;
    by->epsilon = rule->epsilon;
    by->step_size /= 1 - ls_pow(rule->beta1, t);
    by->root_scale = 1 / sqrt(1 - ls_pow(rule->beta2, t));
    if (rule->kind == LS_RADAM) rectify(by, t);
}

ls_coefficients ls_optimizer_coefficients(const ls_optimizer *optimizer, const ls_parameter *parameter) {
    const ls_optimizer_options *rule = &optimizer->rules[parameter->rule];
    const bool decoupled = rule->decoupled_decay || rule->kind == LS_ADAMW || rule->kind == LS_MUON;
    ls_coefficients by = {.clip_scale = optimizer->clip_scale,
                          .clip_limit =
                              optimizer->clipping == LS_CLIP_VALUE ? optimizer->clip_limit : INFINITY,
                          .decay = decoupled ? 0 : rule->weight_decay,
                          .shrink = decoupled ? 1 - rule->learning_rate * rule->weight_decay : 1,
                          .step_size = rule->learning_rate,
                          .average_weight = optimizer->average_weight,
                          .beta1 = rule->momentum,
                          .intake = parameter->steps == 1 ? 1 : 1 - rule->dampening};
    if (ls_is_adam(rule->kind) && parameter->steps > 0) correct_for_bias(rule, (double)parameter->steps, &by);
    return by;
}

static ls_descent descent_of(const ls_optimizer *optimizer, const ls_slice *slice,
                             ls_coefficients coefficients) {
    const ls_parameter *parameter = &optimizer->parameters[slice->parameter];
    const ls_optimizer_options *rule = &optimizer->rules[parameter->rule];
    const void *m = parameter->state[ls_is_adam(rule->kind) ? LS_STATE_EXP_AVG : LS_STATE_MOMENTUM];
    return (ls_descent){
        .weights = ls_slice_within(slice, parameter, ls_parameter_owned_raw(parameter)),
        .m = rule->kind == LS_SGD && rule->momentum == 0 ? NULL : ls_slice_within(slice, parameter, m),
        .v = ls_slice_within(slice, parameter, parameter->state[LS_STATE_EXP_AVG_SQ]),
        .peak = ls_slice_within(slice, parameter, parameter->state[LS_STATE_MAX_EXP_AVG_SQ]),
        .average = ls_slice_within(slice, parameter, parameter->state[LS_STATE_AVERAGE]),
        .gradient = parameter->has_gradient ? ls_slice_within(slice, parameter, parameter->gradient) : NULL,
        .coefficients = coefficients,
        .nesterov = rule->nesterov};
}

static void descend(const ls_optimizer *optimizer, const ls_slice *slice, const ls_descent *sweep,
                    size_t worker) {
    const ls_parameter *parameter = &optimizer->parameters[slice->parameter];
    const ls_optimizer_kind kind = optimizer->rules[parameter->rule].kind;
    if (ls_is_adam(kind))
        parameter->kernels->adam(sweep, slice->range.count);
    else if (kind == LS_MUON)
        parameter->kernels->muon(sweep, slice->matrix, optimizer->scratch[worker]);
    else
        parameter->kernels->sgd(sweep, slice->range.count);
}

/* A run of the gradient never leaves the first cache. */
static void descend_in_runs(const ls_optimizer *optimizer, const ls_slice *slice,
                            ls_coefficients coefficients, size_t worker) {
    enum { RUN = 1024 };
    const ls_deferred_source *source = &optimizer->parameters[slice->parameter].source;
    _Alignas(LS_ALIGNMENT) char gradient[RUN * sizeof(double)];
    for (size_t done = 0; done < slice->range.count; done += RUN) {
        const ls_extent range = {slice->range.first + done, ls_min_size(RUN, slice->range.count - done)};
        source->calls.write(source->context, source->group, range.first, range.count, gradient);

        const ls_slice run = {slice->parameter, .range = range};
        ls_descent sweep = descent_of(optimizer, &run, coefficients);
        sweep.gradient = gradient;
        descend(optimizer, &run, &sweep, worker);
    }
}

static void update_slice(void *context, size_t index, size_t worker) {
    const ls_optimizer *optimizer = context;
    const ls_slice *slice = &optimizer->slices[index];
    const ls_parameter *parameter = &optimizer->parameters[slice->parameter];
    const ls_descent sweep = descent_of(optimizer, slice, ls_optimizer_coefficients(optimizer, parameter));
    if (!ls_optimizer_moves(optimizer, parameter)) {
        if (sweep.average)
            parameter->kernels->average(sweep.average, sweep.weights, optimizer->average_weight,
                                        slice->range.count);
    } else if (parameter->is_deferred) {
        descend_in_runs(optimizer, slice, sweep.coefficients, worker);
    } else {
        descend(optimizer, slice, &sweep, worker);
    }
}

static void update_elements(void *context, size_t index, size_t seat) {
    (void)seat;
    update_slice(context, ((const ls_optimizer *)context)->matrix_count + index, ls_team_worker());
}

/* One task has all the slices that go element by element, and each of Muon's matrices is another. */
static ls_status update_task(void *context, size_t index, size_t worker) {
    const ls_optimizer *optimizer = context;
    if (index == 0)
        ls_team_share(optimizer->slice_count - optimizer->matrix_count, update_elements, context);
    else
        update_slice(context, index - 1, worker);
    return LS_OK;
}

void ls_optimizer_count_step(ls_optimizer *optimizer, const ls_norm *norm) {
    for (size_t p = 0; p < optimizer->parameter_count; p++)
        optimizer->parameters[p].steps += ls_optimizer_moves(optimizer, &optimizer->parameters[p]);
    const double t = (double)++optimizer->steps;

    /* The average forgets quickly at first, so that it does not cling to the starting weights. */
    optimizer->average_weight = 1 - fmin(optimizer->ema_decay, (1 + t) / (10 + t));
    optimizer->clip_scale = 1;
    if (optimizer->clipping == LS_CLIP_NORM)
        optimizer->clip_scale =
            fmin(1, optimizer->clip_limit / (ls_optimizer_norm_value(optimizer, norm) + 1e-6));
}

void ls_optimizer_update(ls_optimizer *optimizer, const ls_norm *norm) {
    const fenv_t modes = ls_float_modes_enter();
    ls_optimizer_count_step(optimizer, norm);
    (void)ls_team_run(optimizer->slice_count > 1 ? optimizer->threads : 1, 1 + optimizer->matrix_count,
                      update_task, optimizer);
    ls_float_modes_leave(&modes);
}

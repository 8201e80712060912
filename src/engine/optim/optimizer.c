#include "engine/optim/optimizer.h"

#include <math.h>

#include "base/elementary.h"
#include "base/team.h"
#include "engine/options.h"
#include "engine/sum/accumulator.h"

enum { SLICE_ELEMENTS = 8192 };

static ls_status check_rule(const ls_optimizer_options *rule) {
    if (rule->kind != LS_ADAM && rule->kind != LS_ADAMW)
        return ls_fail(LS_ERR_ARG, "%d is no ls_optimizer_kind", (int)rule->kind);
    LS_CHECK(ls_option_not_negative("the learning rate", rule->learning_rate));
    LS_CHECK(ls_option_fraction("the optimizer's first beta", rule->beta1));
    LS_CHECK(ls_option_fraction("the optimizer's second beta", rule->beta2));
    /* With none, an element whose gradient is zero would become 0 / 0. */
    LS_CHECK(ls_option_check((float)rule->epsilon > 0 && isfinite(rule->epsilon), "the optimizer's epsilon",
                             rule->epsilon, "finite and above 0 in float32"));
    return ls_option_not_negative("the weight decay", rule->weight_decay);
}

ls_status ls_optimizer_configure(ls_optimizer *optimizer, const ls_engine_options *options) {
    *optimizer = (ls_optimizer){.rule = LS_OPTIMIZER_DEFAULTS,
                                .clipping = options->clipping,
                                .clip_limit = options->clip_limit,
                                .ema_decay = options->ema_decay};
    LS_CHECK(ls_options_read(&optimizer->rule, options->optimizer, "ls_optimizer_options"));
    LS_CHECK(check_rule(&optimizer->rule));
    LS_CHECK(ls_option_check(options->ema_decay >= 0 && options->ema_decay <= 1, "ema_decay",
                             options->ema_decay, "from 0 to 1"));
    if (options->clipping == LS_CLIP_NONE) return LS_OK;
    if (options->clipping != LS_CLIP_NORM && options->clipping != LS_CLIP_VALUE)
        return ls_fail(LS_ERR_ARG, "%d is no ls_clipping", (int)options->clipping);
    return ls_option_check(options->clip_limit > 0, "the clipping limit", options->clip_limit, "above 0");
}

ls_status ls_parameter_allocate_like(const ls_parameter *parameter, ls_pool *pool, void **array) {
    *array = ls_pool_alloc(pool, parameter->raw.count, ls_dtype_size(parameter->raw.dtype));
    return *array ? LS_OK : LS_ERR_MEMORY;
}

static ls_status allocate_state(const ls_optimizer *optimizer, ls_parameter *parameter, ls_pool *pool) {
    LS_CHECK(ls_parameter_allocate_like(parameter, pool, &parameter->exp_avg));
    LS_CHECK(ls_parameter_allocate_like(parameter, pool, &parameter->exp_avg_sq));
    if (optimizer->rule.amsgrad)
        LS_CHECK(ls_parameter_allocate_like(parameter, pool, &parameter->max_exp_avg_sq));
    if (optimizer->ema_decay > 0) LS_CHECK(ls_parameter_allocate_like(parameter, pool, &parameter->average));
    return ls_parameter_allocate_like(parameter, pool, &parameter->best);
}

ls_status ls_optimizer_allocate(ls_optimizer *optimizer, ls_pool *pool, ls_isa isa) {
    size_t slices = 0;
    for (size_t p = 0; p < optimizer->parameter_count; p++)
        slices += ls_divide_up(optimizer->parameters[p].raw.count, SLICE_ELEMENTS);
    LS_CHECK(LS_POOL_ALLOC(pool, optimizer->slices, slices));

    for (size_t p = 0; p < optimizer->parameter_count; p++) {
        ls_parameter *parameter = &optimizer->parameters[p];
        const ls_named_array *raw = &parameter->raw;
        parameter->kernels = ls_optim_kernels_for(isa, raw->dtype);
        LS_CHECK(allocate_state(optimizer, parameter, pool));
        for (size_t at = 0; at < raw->count; at += SLICE_ELEMENTS)
            optimizer->slices[optimizer->slice_count++] =
                (ls_slice){.parameter = p,
                           .offset = at * ls_dtype_size(raw->dtype),
                           .count = ls_min_size(SLICE_ELEMENTS, raw->count - at)};
    }
    return LS_OK;
}

static double clip_scale(const ls_optimizer *optimizer) {
    if (optimizer->clipping != LS_CLIP_NORM) return 1;
    ls_accumulator squares = {0};
    for (size_t s = 0; s < optimizer->slice_count; s++)
        ls_accumulator_add(&squares, optimizer->slices[s].squares);
    return fmin(1, optimizer->clip_limit / (sqrt(ls_accumulator_value(&squares)) + 1e-6));
}

typedef struct {
    const ls_optimizer *optimizer;
    ls_adam_sweep common;
} update;

static void *within(const void *array, const ls_slice *slice) {
    return array ? (char *)array + slice->offset : NULL;
}

static ls_status update_slice(void *context, size_t index, size_t worker) {
    (void)worker;
    const update *job = context;
    const ls_slice *slice = &job->optimizer->slices[index];
    const ls_parameter *parameter = &job->optimizer->parameters[slice->parameter];
    if (!parameter->gradient && !parameter->average) return LS_OK;

    ls_adam_sweep sweep = job->common;
    sweep.weights = within(parameter->raw.values, slice);
    sweep.m = within(parameter->exp_avg, slice);
    sweep.v = within(parameter->exp_avg_sq, slice);
    sweep.peak = within(parameter->max_exp_avg_sq, slice);
    sweep.average = within(parameter->average, slice);
    sweep.gradient = within(parameter->gradient, slice);
    if (sweep.gradient) {
        const double t = (double)parameter->steps;
        sweep.step_size = job->optimizer->rule.learning_rate / (1 - ls_pow(sweep.beta1, t));
        sweep.root_scale = 1 / sqrt(1 - ls_pow(sweep.beta2, t));
    }
    parameter->kernels->adam(&sweep, slice->count);
    return LS_OK;
}

void ls_optimizer_update(ls_optimizer *optimizer, size_t threads) {
    for (size_t p = 0; p < optimizer->parameter_count; p++)
        optimizer->parameters[p].steps += optimizer->parameters[p].gradient != NULL;
    const double t = (double)++optimizer->steps;

    const fenv_t modes = ls_float_modes_enter();
    const ls_optimizer_options *rule = &optimizer->rule;
    const bool decoupled = rule->kind == LS_ADAMW;
    update job = {optimizer,
                  {.clip_scale = clip_scale(optimizer),
                   .clip_limit = optimizer->clipping == LS_CLIP_VALUE ? optimizer->clip_limit : INFINITY,
                   .decay = decoupled ? 0 : rule->weight_decay,
                   .shrink = decoupled ? 1 - rule->learning_rate * rule->weight_decay : 1,
                   .beta1 = rule->beta1,
                   .beta2 = rule->beta2,
                   .epsilon = rule->epsilon,
                   .average_weight = 1 - fmin(optimizer->ema_decay, (1 + t) / (10 + t))}};
    (void)ls_team_run(threads, optimizer->slice_count, update_slice, &job);
    ls_float_modes_leave(&modes);
}

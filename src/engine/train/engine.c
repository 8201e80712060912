/* The calls of a step, and the sets of weights. */
#include "engine/train/engine.h"

#include <float.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/team.h"

ls_status ls_engine_expect(const ls_engine *engine, ls_phase phase, const char *call) {
    static const char *const next[] = {
        [LS_DECLARING] = "ls_engine_start() has not been called",
        [LS_BROKEN] = "ls_engine_start() has failed",
        [LS_BETWEEN_STEPS] = "the engine has started, and no step is open",
        [LS_ADDING] = "a step is open, and waits for ls_engine_reduce()",
        [LS_REDUCED] = "a step is open, and waits for ls_engine_update()",
    };
    if (engine->phase == phase) return LS_OK;
    return ls_fail(LS_ERR_ARG, "%s() is out of order: %s", call, next[engine->phase]);
}

ls_world *ls_engine_world(const ls_engine *engine) {
    return engine->world;
}

const char *ls_engine_strategy(const ls_engine *engine) {
    return engine->strategy_ops->name;
}

static const ls_parameter *parameter_of(const ls_engine *engine, size_t tensor) {
    if (tensor >= engine->tensor_count || engine->roles[tensor].parameter == LS_NONE) return NULL;
    return &engine->optimizer.parameters[engine->roles[tensor].parameter];
}

static const void *averaged(const ls_parameter *parameter) {
    return parameter->state[LS_STATE_AVERAGE] ? parameter->state[LS_STATE_AVERAGE] : parameter->raw.values;
}

const void *ls_engine_weights(const ls_engine *engine, size_t parameter) {
    const ls_parameter *found = parameter_of(engine, parameter);
    if (!found) return NULL;
    if (engine->in_use == LS_WEIGHTS_RAW) return found->raw.values;
    return engine->in_use == LS_WEIGHTS_BEST && engine->has_best ? found->state[LS_STATE_BEST]
                                                                 : averaged(found);
}

const void *ls_engine_gradient(const ls_engine *engine, size_t parameter) {
    const ls_parameter *found = parameter_of(engine, parameter);
    return found && found->has_gradient ? found->gradient : NULL;
}

static ls_status prepare_group(void *context, size_t index, size_t worker) {
    (void)worker;
    const ls_engine *engine = context;
    const ls_group *group = &engine->groups[index];
    for (size_t k = 0; k < group->options.parameter_count; k++)
        group->values[k] = ls_engine_weights(engine, group->options.parameters[k]);
    group->options.prepare(group->options.context, index, group->values);
    return LS_OK;
}

ls_status ls_engine_use_weights(ls_engine *engine, ls_weights which) {
    LS_CHECK(ls_engine_expect(engine, LS_BETWEEN_STEPS, __func__));
    if (which != LS_WEIGHTS_RAW && which != LS_WEIGHTS_AVERAGED && which != LS_WEIGHTS_BEST)
        return ls_fail(LS_ERR_ARG, "%d is no ls_weights", (int)which);
    engine->in_use = which;
    return ls_team_run(ls_world_threads(engine->world), engine->group_count, prepare_group, engine);
}

ls_status ls_engine_keep_best(ls_engine *engine) {
    LS_CHECK(ls_engine_expect(engine, LS_BETWEEN_STEPS, __func__));
    for (size_t p = 0; p < engine->optimizer.parameter_count; p++) {
        const ls_parameter *parameter = &engine->optimizer.parameters[p];
        memcpy(parameter->state[LS_STATE_BEST], averaged(parameter), ls_parameter_bytes(parameter));
    }
    engine->has_best = true;
    return LS_OK;
}

static void forget_gradients(ls_engine *engine) {
    for (size_t p = 0; p < engine->optimizer.parameter_count; p++)
        engine->optimizer.parameters[p].has_gradient = false;
}

ls_status ls_engine_begin_step(ls_engine *engine) {
    LS_CHECK(ls_engine_expect(engine, LS_BETWEEN_STEPS, __func__));
    LS_CHECK(ls_engine_use_weights(engine, LS_WEIGHTS_RAW));
    ls_sum_clear(engine->sum);
    forget_gradients(engine);
    engine->failure = LS_OK;
    engine->phase = LS_ADDING;
    return LS_OK;
}

static ls_status add_term(ls_engine *engine, size_t worker, size_t tensor, const void *gradient) {
    if (worker >= ls_world_threads(engine->world))
        return ls_fail(LS_ERR_ARG, "there is no worker %zu among %zu", worker,
                       ls_world_threads(engine->world));
    if (tensor >= engine->tensor_count)
        return ls_fail(LS_ERR_ARG, "there is no tensor %zu among %zu", tensor, engine->tensor_count);
    if (!gradient) return ls_fail(LS_ERR_ARG, "the gradient of %s is NULL", engine->tensors[tensor].name);
    const ls_parameter *parameter = parameter_of(engine, tensor);
    if (parameter && parameter->frozen) return LS_OK;

    /* This may be a thread of the caller's. Setting the modes costs as much as adding a thousand elements,
     * and the only one that could change a sum is reading subnormals as zero. */
    static const volatile float subnormal = FLT_TRUE_MIN;
    if (subnormal > 0) return ls_sum_add(engine->sum, worker, tensor, gradient);
    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = ls_sum_add(engine->sum, worker, tensor, gradient);
    ls_float_modes_leave(&modes);
    return status;
}

ls_status ls_engine_add_gradient(ls_engine *engine, size_t worker, size_t tensor, const void *gradient) {
    LS_CHECK(ls_engine_expect(engine, LS_ADDING, __func__));
    const ls_status status = add_term(engine, worker, tensor, gradient);
    ls_status none = LS_OK;
    if (status != LS_OK && atomic_compare_exchange_strong(&engine->failure, &none, status))
        snprintf(engine->failure_message, sizeof engine->failure_message, "%s", ls_last_error());
    return status;
}

ls_status ls_engine_reduce(ls_engine *engine, ls_status mine) {
    LS_CHECK(ls_engine_expect(engine, LS_ADDING, __func__));
    if (mine == LS_OK && engine->failure != LS_OK) mine = ls_raise(engine->failure, engine->failure_message);
    ls_step_flags flags = {.failed = mine != LS_OK, .vote = engine->vote};
    engine->phase = LS_BETWEEN_STEPS;
    LS_CHECK(engine->strategy_ops->reduce(&engine->strategy, &flags));
    engine->vote = 0;
    engine->highest_vote = flags.vote;

    const ls_status status =
        flags.failed ? ls_world_agree(engine->world, mine) : ls_engine_assemble_gradients(engine);
    if (status == LS_OK)
        engine->phase = LS_REDUCED;
    else
        forget_gradients(engine);
    return status;
}

ls_status ls_engine_update(ls_engine *engine) {
    LS_CHECK(ls_engine_expect(engine, LS_REDUCED, __func__));
    ls_optimizer_update(&engine->optimizer, &engine->norm);
    engine->phase = LS_BETWEEN_STEPS;
    return LS_OK;
}

void ls_engine_vote(ls_engine *engine, uint8_t vote) {
    if (vote > engine->vote) engine->vote = vote;
}

uint8_t ls_engine_highest_vote(const ls_engine *engine) {
    return engine->highest_vote;
}

/* The engine's calls about its optimizers: which parameters follow which, and their rates. */
#include <math.h>

#include "engine/options.h"
#include "engine/step/engine.h"

static ls_status find_parameter(const ls_engine *engine, size_t tensor, ls_parameter **parameter) {
    if (tensor >= engine->tensor_count || engine->roles[tensor].parameter == LS_NONE)
        return ls_fail(LS_ERR_ARG, "tensor %zu is not a declared parameter", tensor);
    *parameter = &engine->optimizer.parameters[engine->roles[tensor].parameter];
    return LS_OK;
}

ls_status ls_engine_add_optimizer(ls_engine *engine, const ls_optimizer_options *options,
                                  const size_t *parameters, size_t count, size_t *optimizer) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    if (count > 0 && !parameters) return ls_fail(LS_ERR_ARG, "the list of %zu parameters is NULL", count);
    for (size_t i = 0; i < count; i++) {
        ls_parameter *parameter;
        LS_CHECK(find_parameter(engine, parameters[i], &parameter));
        if (parameter->rule != 0)
            return ls_fail(LS_ERR_ARG, "%s belongs to optimizer %zu already", parameter->raw.name,
                           parameter->rule);
    }

    const size_t rule = engine->optimizer.rule_count;
    LS_CHECK(ls_optimizer_add_rule(&engine->optimizer, options));
    for (size_t i = 0; i < count; i++)
        engine->optimizer.parameters[engine->roles[parameters[i]].parameter].rule = rule;
    if (optimizer) *optimizer = rule;
    return LS_OK;
}

size_t ls_engine_optimizer_count(const ls_engine *engine) {
    return engine->optimizer.rule_count;
}

static bool fill_exactly(const ls_matrix_shape *matrices, size_t count, size_t elements) {
    for (size_t m = 0; m < count; m++) {
        if (matrices[m].rows == 0 || matrices[m].columns == 0) return false;
        if (matrices[m].columns > elements / matrices[m].rows) return false;
        elements -= matrices[m].rows * matrices[m].columns;
    }
    return elements == 0;
}

ls_status ls_engine_declare_matrices(ls_engine *engine, size_t parameter, const ls_matrix_shape *matrices,
                                     size_t count) {
    LS_CHECK(ls_engine_expect(engine, LS_DECLARING, __func__));
    ls_parameter *found;
    LS_CHECK(find_parameter(engine, parameter, &found));
    if (!matrices || !fill_exactly(matrices, count, found->raw.count))
        return ls_fail(LS_ERR_ARG, "the matrices of %s must hold its %zu elements, and none may be empty",
                       found->raw.name, found->raw.count);

    ls_matrix_shape *copy;
    LS_CHECK(LS_POOL_ALLOC(&engine->pool, copy, count));
    found->matrices = memcpy(copy, matrices, count * sizeof *copy);
    found->matrix_count = count;
    return LS_OK;
}

ls_status ls_engine_freeze(ls_engine *engine, size_t parameter, bool frozen) {
    if (engine->phase != LS_DECLARING) LS_CHECK(ls_engine_expect(engine, LS_BETWEEN_STEPS, __func__));
    ls_parameter *found;
    LS_CHECK(find_parameter(engine, parameter, &found));
    found->frozen = frozen;
    return LS_OK;
}

static ls_status find_rule(const ls_engine *engine, size_t optimizer, ls_optimizer_options **rule) {
    if (optimizer >= engine->optimizer.rule_count)
        return ls_fail(LS_ERR_ARG, "there is no optimizer %zu among %zu", optimizer,
                       engine->optimizer.rule_count);
    *rule = &engine->optimizer.rules[optimizer];
    return LS_OK;
}

ls_status ls_engine_set_learning_rate(ls_engine *engine, size_t optimizer, double learning_rate) {
    ls_optimizer_options *rule;
    LS_CHECK(find_rule(engine, optimizer, &rule));
    if (ls_option_not_negative("the learning rate", learning_rate) != LS_OK) return LS_ERR_ARG;
    rule->learning_rate = learning_rate;
    return LS_OK;
}

ls_status ls_engine_set_momentum(ls_engine *engine, size_t optimizer, double momentum) {
    ls_optimizer_options *rule;
    LS_CHECK(find_rule(engine, optimizer, &rule));
    if (ls_option_fraction("the momentum", momentum) != LS_OK) return LS_ERR_ARG;
    *(ls_is_adam(rule->kind) ? &rule->beta1 : &rule->momentum) = momentum;
    return LS_OK;
}

double ls_engine_learning_rate(const ls_engine *engine, size_t optimizer) {
    return optimizer < engine->optimizer.rule_count ? engine->optimizer.rules[optimizer].learning_rate : NAN;
}

double ls_engine_momentum(const ls_engine *engine, size_t optimizer) {
    if (optimizer >= engine->optimizer.rule_count) return NAN;
    const ls_optimizer_options *rule = &engine->optimizer.rules[optimizer];
    return ls_is_adam(rule->kind) ? rule->beta1 : rule->momentum;
}

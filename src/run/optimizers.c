#include "run/optimizers.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "potential/committee.h"

static ls_status declare_blocks(const ls_model *model, size_t parameter, ls_engine *engine, ls_pool *pool) {
    size_t count;
    const ls_weight_block *blocks = ls_model_blocks(model, parameter, &count);
    ls_matrix_shape *matrices;
    LS_CHECK(LS_POOL_ALLOC(pool, matrices, count));
    for (size_t b = 0; b < count; b++)
        matrices[b] = (ls_matrix_shape){blocks[b].inputs, blocks[b].outputs};
    return count ? ls_engine_declare_matrices(engine, parameter, matrices, count) : LS_OK;
}

/* Muon is optimizer 0, and keeps the tensors that are not given to its Adam. */
static ls_status share_with_adam(const ls_plan *plan, const ls_model *model, ls_engine *engine,
                                 ls_pool *pool) {
    size_t count, *others, other_count = 0;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    LS_CHECK(LS_POOL_ALLOC(pool, others, count));
    for (size_t p = 0; p < count; p++) {
        if (plan->muon_rule->is_for_muon(&parameters[p]))
            LS_CHECK(declare_blocks(model, p, engine, pool));
        else
            others[other_count++] = p;
    }
    return ls_engine_add_optimizer(engine, &plan->optimizers[1], others, other_count, NULL);
}

static const char *short_name(const ls_model *model, const ls_named_array *parameter) {
    const char *prefix = ls_network_of(ls_model_get_spec(model))->tensor_prefix;
    const char *name = ls_name_within_member(parameter->name);
    return name + (ls_starts_with(name, prefix) ? strlen(prefix) : 0);
}

static bool matches(const char *pattern, const ls_model *model, const ls_named_array *parameter) {
    return fnmatch(pattern, ls_name_within_member(parameter->name), 0) == 0 ||
           fnmatch(pattern, short_name(model, parameter), 0) == 0;
}

static ls_status refuse_pattern(const ls_node *pattern, const ls_model *model) {
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(ls_model_member(model, 0), &count);
    ls_text names = {0};
    for (size_t p = 0; p < count; p++)
        ls_text_printf(&names, "\n  %s", short_name(model, &parameters[p]));
    const ls_status status = ls_fail_on(pattern, "%s matches no parameter; the model has:%s",
                                        ls_node_quote(pattern).text, ls_text_string(&names));
    ls_text_release(&names);
    return status;
}

static ls_status freeze(ls_node *patterns, const ls_model *model, ls_engine *engine, ls_pool *pool) {
    size_t count, frozen_count = 0;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    bool *frozen;
    LS_CHECK(LS_POOL_ALLOC(pool, frozen, count));

    LS_EACH_ITEM(pattern, patterns) {
        const char *as_module = ls_pool_format(pool, "%s.*", pattern->text);
        if (!as_module) return LS_ERR_MEMORY;

        bool used = false;
        for (size_t p = 0; p < count; p++) {
            if (!matches(pattern->text, model, &parameters[p]) && !matches(as_module, model, &parameters[p]))
                continue;
            frozen_count += !frozen[p];
            used = frozen[p] = true;
            LS_CHECK(ls_engine_freeze(engine, p, true));
        }
        if (!used) return refuse_pattern(pattern, model);
    }
    return frozen_count < count ? LS_OK : ls_fail_on(patterns, "this leaves no parameter to train");
}

ls_status ls_check_optimizers(const ls_plan *plan, const ls_model *model) {
    if (!plan->muon_rule) return LS_OK;

    size_t count, taken = 0;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (size_t p = 0; p < count; p++)
        taken += plan->muon_rule->is_for_muon(&parameters[p]);
    if (taken > 0 && taken < count) return LS_OK;

    const ls_network_row *network = ls_network_of(ls_model_get_spec(model));
    return ls_fail_on(plan->muon_groups, "%s gives %s no tensor of this %s model; use %s",
                      plan->muon_rule->muon_class, taken ? "Adam" : "Muon", network->title,
                      plan->muon_rule == network ? "another optimizer" : network->muon_class);
}

ls_status ls_assign_parameters(const ls_plan *plan, const ls_model *model, ls_engine *engine) {
    ls_pool pool = {0};
    ls_status status = LS_OK;
    if (plan->optimizers[0].kind == LS_MUON) LS_TRY(share_with_adam(plan, model, engine, &pool));
    if (plan->frozen) LS_TRY(freeze(plan->frozen, model, engine, &pool));
done:
    ls_pool_release(&pool);
    return status;
}

ls_status ls_add_schedules(const ls_plan *plan, ls_trainer *trainer) {
    const ls_schedule_plan *schedule = &plan->schedule;
    const ls_node *monitor = schedule->monitor;
    for (size_t k = 0; schedule->scheduler && k < plan->optimizer_count; k++)
        LS_CHECK(ls_blame(monitor ? monitor : schedule->scheduler,
                          ls_trainer_add_schedule(trainer, k, &schedule->options[k],
                                                  monitor ? monitor->text : NULL, schedule->interval,
                                                  schedule->frequency)));
    return LS_OK;
}

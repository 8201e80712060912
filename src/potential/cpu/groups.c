#include "potential/cpu/groups.h"

#include <string.h>

#include "base/team.h"
#include "potential/cpu/calls.h"

/* With no more types than this, most batches have them all. So the team prepares all at once. */
enum { MOST_EAGER_TYPES = 6 };

typedef struct ls_type_group {
    const void *values[LS_MAX_GROUP_PARAMETERS]; /* as last prepared */
    atomic_bool is_made[LS_MAX_TYPES], making;
} type_group;

static const ls_group_calls *calls_of(const ls_cpu_model *model, size_t group) {
    return &model->cpu.weights->group_calls[group];
}

/* NULL unless the group is a radial network that may have a table. */
static ls_cpu_radial *radial_of(const ls_cpu_model *model, size_t group) {
    const ls_radial *network = calls_of(model, group)->radial;
    return network ? &model->radials[network - model->routines->radials] : NULL;
}

/* Preparing */

/* Makes the weights of the types that a frame has `needed`. If that is NULL it makes all, with the team's
 * help. */
static void make_types(const ls_cpu_model *model, size_t group, const bool *needed) {
    type_group *state = &model->type_groups[group];
    const ls_calls *calls = &calls_of(model, group)->prepare;
    const size_t types = model->cpu.weights->type_count;
    bool wanted[LS_MAX_TYPES];
    for (size_t type = 0; type < types; type++)
        wanted[type] = (!needed || needed[type]) && !state->is_made[type];

    ls_call_context context = {&model->cpu, .parameters = state->values, .wanted_keys = wanted,
                               .shares = !needed, .folding = model->foldings[group]};
    ls_run_calls(&context, calls, 0, calls->count);
    for (size_t type = 0; type < types; type++)
        if (wanted[type]) state->is_made[type] = true;
}

void ls_cpu_prepare_types(const ls_cpu_model *model, const int32_t *types, size_t count) {
    const ls_weights *weights = model->cpu.weights;
    if (weights->type_count <= MOST_EAGER_TYPES) return;

    bool needed[LS_MAX_TYPES] = {0};
    for (size_t atom = 0; atom < count; atom++)
        needed[types[atom]] = true;

    for (size_t group = 0; group < weights->group_count; group++) {
        type_group *state = &model->type_groups[group];
        bool lacks = false;
        for (size_t type = 0; type < weights->type_count && calls_of(model, group)->is_by_type; type++)
            lacks |= needed[type] && !state->is_made[type];
        if (!lacks) continue;

        ls_lock(&state->making);
        make_types(model, group, needed);
        ls_unlock(&state->making);
    }
}

void ls_cpu_prepare(ls_cpu_model *model, size_t group, const void *const *values) {
    const ls_weights *weights = model->cpu.weights;
    const ls_group_calls *calls = calls_of(model, group);
    if (calls->is_by_type) {
        type_group *state = &model->type_groups[group];
        memcpy(state->values, values, weights->groups[group].parameter_count * sizeof *values);
        for (size_t type = 0; type < weights->type_count; type++)
            atomic_store_explicit(&state->is_made[type], false, memory_order_relaxed);
        if (weights->type_count <= MOST_EAGER_TYPES) make_types(model, group, NULL);
    } else {
        ls_call_context context = {&model->cpu, .parameters = values, .shares = true};
        ls_run_calls(&context, &calls->prepare, 0, calls->prepare.count);
    }

    if (radial_of(model, group)) ls_table_fit(&radial_of(model, group)->table);
    model->preparations++;
}

/* Pulling back */

void ls_cpu_pull_back(ls_cpu_model *model, size_t group, const void *const *values, const void *const *sums,
                      void *const *gradients) {
    const ls_weights *weights = model->cpu.weights;
    const ls_weight_group *members = &weights->groups[group];

    bool has_sums = false;
    for (size_t j = 0; j < members->derived_count; j++)
        has_sums |= sums[j] != NULL;
    for (size_t k = 0; k < members->parameter_count && !has_sums; k++) {
        const ls_named_array *parameter = &weights->parameters[members->parameters[k]];
        memset(gradients[k], 0, parameter->count * ls_dtype_size(parameter->dtype));
    }
    if (!has_sums) return;

    const ls_cpu_radial *radial = radial_of(model, group);
    if (radial && ls_table_intervals(&radial->table)) {
        const size_t table = radial->network->first_table - members->first_derived + radial->table.level;
        ls_table_pull_back(&radial->table, sums[table], radial->samples, gradients);
        return;
    }

    const ls_calls *calls = &calls_of(model, group)->pullback;
    ls_call_context context = {&model->cpu,    .parameters = values,
                               .sums = sums,   .gradients = gradients,
                               .shares = true, .folding = model->foldings[group]};
    ls_run_calls(&context, calls, 0, calls->count);
}

/* Copying prepared weights */

/* With neither `to` nor `from`, it only counts the bytes. */
typedef struct {
    char *to;
    const char *from;
    size_t done;
} copier;

static void copy(copier *along, void *array, size_t bytes) {
    if (along->to) memcpy(along->to + along->done, array, bytes);
    if (along->from) memcpy(array, along->from + along->done, bytes);
    along->done += bytes;
}

/* Whether the call fills more of the same array as the call before it. */
static bool goes_on_packing(const ls_calls *calls, const ls_call *call) {
    return call > calls->at && (call->kind == LS_CALL_PACK || call->kind == LS_CALL_MIX) &&
           call[-1].kind == call->kind && call->out[0].index == call[-1].out[0].index;
}

/* Copies all that the group's calls write, except the folded weights, which are only a step on the way. */
static void copy_working_weights(const ls_cpu_model *model, size_t group, copier *along) {
    const ls_calls *calls = &calls_of(model, group)->prepare;
    for (const ls_call *call = calls->at; call < calls->at + calls->count; call++)
        for (size_t k = 0; k < LS_MOST_OUTPUTS && call->kind != LS_CALL_FOLD; k++) {
            if (call->out[k].storage != LS_WORKING || goes_on_packing(calls, call)) continue;
            const ls_working_array *array = &model->cpu.weights->working[call->out[k].index];
            copy(along, array->values, array->bytes);
        }
}

void ls_cpu_copy_prepared(ls_cpu_model *model, size_t group, void *to, const void *from) {
    copier along = {.to = to, .from = from};
    ls_table *table = radial_of(model, group) ? &radial_of(model, group)->table : NULL;
    if (table) copy(&along, &table->level, sizeof table->level);
    if (table && ls_table_intervals(table))
        copy(&along, table->rows, ls_table_bytes(table, ls_table_intervals(table)));
    else
        copy_working_weights(model, group, &along);
    if (!to) model->preparations++;
}

/* The group's `prepared_bytes`. Only fitting a table, and folding for all types, cost more than a copy. */
static size_t most_copied(const ls_cpu_model *model, size_t group) {
    copier counter = {0};
    copy_working_weights(model, group, &counter);
    const ls_cpu_radial *radial = radial_of(model, group);
    if (radial)
        return sizeof radial->table.level +
               ls_max_size(counter.done, ls_table_bytes(&radial->table, LS_FINEST_TABLE));
    return calls_of(model, group)->is_by_type && model->cpu.weights->type_count <= MOST_EAGER_TYPES
               ? counter.done
               : 0;
}

/* Setting up */

static ls_status start_radial(ls_pool *pool, const ls_cpu *cpu, const ls_radial *network,
                              ls_cpu_radial *radial) {
    const ls_dtype dtype = cpu->kernels.dtype;
    const ls_placing whole = {.is_one_piece = true};
    *radial = (ls_cpu_radial){network, .table = {cpu, network->width, .level = LS_TABLE_LEVELS}};
    LS_CHECK(ls_place_routine(pool, &network->at_pairs, dtype, whole, &radial->at_pairs));
    LS_CHECK(ls_place_routine(pool, &network->through_pairs, dtype, whole, &radial->through_pairs));

    if (!ls_radial_has_table(network, dtype, LS_ONE_TABLE)) return LS_OK;

    radial->samples =
        ls_pool_alloc(pool, ls_spline_coefficients(LS_FINEST_TABLE) * network->width, ls_dtype_size(dtype));
    if (!radial->samples) return LS_ERR_MEMORY;
    LS_CHECK(ls_table_create(pool, cpu, &network->on_grid, &radial->table));
    radial->table.shares = true;
    return LS_OK;
}

ls_status ls_cpu_model_start(ls_cpu_model *model, ls_weights *weights, const ls_routines *routines,
                             ls_isa isa) {
    ls_pool *pool = &weights->pool;
    model->cpu = (ls_cpu){weights, .kernels = ls_kernels_for(isa, weights->dtype)};
    model->routines = routines;

    LS_CHECK(ls_grids_create(pool, routines->radial_count ? routines->radials->join : 0, &model->cpu.grids));
    LS_CHECK(LS_POOL_ALLOC(pool, model->type_groups, weights->group_count));
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(pool, model->foldings, weights->group_count));
    LS_CHECK(LS_POOL_ALLOC(pool, model->radials, routines->radial_count));

    for (size_t k = 0; k < routines->radial_count; k++)
        LS_CHECK(start_radial(pool, &model->cpu, &routines->radials[k], &model->radials[k]));
    if (routines->two_body_width)
        LS_CHECK(ls_two_body_create(pool, &model->cpu, &routines->two_body, &model->two_body));

    for (size_t group = 0; group < weights->group_count; group++) {
        LS_CHECK(
            ls_folding_create(pool, &model->cpu, &calls_of(model, group)->pullback, &model->foldings[group]));
        weights->groups[group].prepared_bytes = most_copied(model, group);
    }
    return LS_OK;
}

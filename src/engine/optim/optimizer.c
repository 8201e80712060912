/* The rules, and the making of their state. */
#include "engine/optim/optimizer.h"

#include <math.h>

#include "base/random.h"
#include "engine/options.h"

enum { SHORTEST_SLICE = 8 * LS_SHARD_GRAIN, LONGEST_SLICE = 64 * LS_SHARD_GRAIN, SLICES_A_THREAD = 4 };

const char *const ls_state_names[LS_STATE_KINDS] = {
    [LS_STATE_MOMENTUM] = "momentum_buffer", [LS_STATE_EXP_AVG] = "exp_avg",
    [LS_STATE_EXP_AVG_SQ] = "exp_avg_sq",    [LS_STATE_MAX_EXP_AVG_SQ] = "max_exp_avg_sq",
    [LS_STATE_AVERAGE] = "average",          [LS_STATE_BEST] = "best"};

static ls_status check_adam(const ls_optimizer_options *rule) {
    LS_CHECK(ls_option_fraction("the optimizer's first beta", rule->beta1));
    LS_CHECK(ls_option_fraction("the optimizer's second beta", rule->beta2));
    /* With an epsilon of 0, an element whose gradient is zero would become 0 / 0. */
    return ls_option_check((float)rule->epsilon > 0 && isfinite(rule->epsilon), "the optimizer's epsilon",
                           rule->epsilon, "finite and above 0 in float32");
}

static ls_status check_sgd(const ls_optimizer_options *rule) {
    LS_CHECK(ls_option_not_negative("the momentum", rule->momentum));
    LS_CHECK(ls_option_not_negative("the dampening", rule->dampening));
    if (rule->nesterov && (rule->momentum == 0 || rule->dampening != 0))
        return ls_fail(LS_ERR_INPUT, "Nesterov's method needs a momentum and no dampening");
    return LS_OK;
}

static ls_status check_rule(const ls_optimizer_options *rule) {
    LS_CHECK(ls_option_not_negative("the learning rate", rule->learning_rate));
    LS_CHECK(ls_option_not_negative("the weight decay", rule->weight_decay));
    if (rule->amsgrad && rule->kind != LS_ADAM && rule->kind != LS_ADAMW)
        return ls_fail(LS_ERR_INPUT, "only Adam and AdamW have amsgrad");

    switch (rule->kind) {
    case LS_ADAM:
    case LS_ADAMW:
    case LS_RADAM: return check_adam(rule);
    case LS_SGD: return check_sgd(rule);
    case LS_MUON: return ls_option_fraction("the momentum", rule->momentum);
    default: return ls_fail(LS_ERR_ARG, "%d is no ls_optimizer_kind", (int)rule->kind);
    }
}

ls_status ls_optimizer_add_rule(ls_optimizer *optimizer, const ls_optimizer_options *options) {
    ls_optimizer_options rule = LS_OPTIMIZER_DEFAULTS;
    LS_CHECK(ls_options_read(&rule, options, "ls_optimizer_options"));
    LS_CHECK(check_rule(&rule));
    LS_CHECK(LS_RESERVE(optimizer->rules, optimizer->rule_capacity, optimizer->rule_count + 1));
    optimizer->rules[optimizer->rule_count++] = rule;
    return LS_OK;
}

static ls_status check_clipping(const ls_engine_options *options) {
    LS_CHECK(ls_option_check(options->clip_order >= 1, "the order of the gradient's norm",
                             options->clip_order, "at least 1"));
    if (options->clipping == LS_CLIP_NONE) return LS_OK;

    if (options->clipping != LS_CLIP_NORM && options->clipping != LS_CLIP_VALUE)
        return ls_fail(LS_ERR_ARG, "%d is no ls_clipping", (int)options->clipping);
    return ls_option_check(options->clip_limit > 0, "the clipping limit", options->clip_limit, "above 0");
}

ls_status ls_optimizer_configure(ls_optimizer *optimizer, const ls_engine_options *options) {
    *optimizer = (ls_optimizer){.clipping = options->clipping,
                                .clip_limit = options->clip_limit,
                                .clip_order = options->clip_order,
                                .ema_decay = options->ema_decay};

    LS_CHECK(ls_optimizer_add_rule(optimizer, options->optimizer));
    LS_CHECK(ls_option_check(options->ema_decay >= 0 && options->ema_decay <= 1, "ema_decay",
                             options->ema_decay, "from 0 to 1"));
    return check_clipping(options);
}

void ls_optimizer_release(ls_optimizer *optimizer) {
    free(optimizer->rules);
    free(optimizer->parameters);
}

ls_status ls_optimizer_add_parameter(ls_optimizer *optimizer, ls_named_array raw) {
    LS_CHECK(
        LS_RESERVE(optimizer->parameters, optimizer->parameter_capacity, optimizer->parameter_count + 1));
    optimizer->parameters[optimizer->parameter_count++] = (ls_parameter){.raw = raw, .owned = {0, raw.count}};
    return LS_OK;
}

uint64_t ls_optimizer_fingerprint(const ls_optimizer *optimizer) {
    uint64_t hash = optimizer->rule_count;
    for (size_t p = 0; p < optimizer->parameter_count; p++) {
        const ls_parameter *parameter = &optimizer->parameters[p];
        hash = ls_random_derive(hash, 2 * parameter->rule + parameter->frozen);
        hash = ls_random_derive(hash, optimizer->rules[parameter->rule].kind);
        for (size_t m = 0; m < parameter->matrix_count; m++)
            hash = ls_random_derive(ls_random_derive(hash, parameter->matrices[m].rows),
                                    parameter->matrices[m].columns);
    }
    return hash;
}

ls_status ls_parameter_allocate_like(const ls_parameter *parameter, ls_pool *pool, void **array) {
    *array = ls_pool_alloc(pool, parameter->raw.count, ls_dtype_size(parameter->raw.dtype));
    return *array ? LS_OK : LS_ERR_MEMORY;
}

/* SGD always has a buffer, since a schedule may give it momentum later. */
bool ls_optimizer_keeps(const ls_optimizer *optimizer, const ls_parameter *parameter, ls_state_kind kind) {
    const ls_optimizer_options *rule = &optimizer->rules[parameter->rule];
    const bool adam = ls_is_adam(rule->kind);
    const bool wanted[LS_STATE_KINDS] = {[LS_STATE_MOMENTUM] = !adam,
                                         [LS_STATE_EXP_AVG] = adam,
                                         [LS_STATE_EXP_AVG_SQ] = adam,
                                         [LS_STATE_MAX_EXP_AVG_SQ] = rule->amsgrad,
                                         [LS_STATE_AVERAGE] = optimizer->ema_decay > 0,
                                         [LS_STATE_BEST] = true};
    return wanted[kind];
}

static size_t state_bytes(const ls_optimizer *optimizer, const ls_parameter *parameter, ls_state_kind kind) {
    if (!ls_optimizer_keeps(optimizer, parameter, kind)) return 0;
    return ls_round_up(ls_parameter_owned_bytes(parameter), LS_ALIGNMENT);
}

/* A sweep over small pages is slowed by their translation, so all the state is one array. It goes kind by
 * kind: pages cost nothing until they are touched, so a kind that stays unused costs nothing either. */
static ls_status allocate_state(ls_optimizer *optimizer, ls_pool *pool) {
    ls_parameter *parameters = optimizer->parameters;
    size_t bytes = 0;
    for (ls_state_kind kind = 0; kind < LS_STATE_KINDS; kind++)
        for (size_t p = 0; p < optimizer->parameter_count; p++)
            bytes += state_bytes(optimizer, &parameters[p], kind);

    char *next = ls_pool_alloc_hot(pool, bytes);
    if (!next) return LS_ERR_MEMORY;
    for (ls_state_kind kind = 0; kind < LS_STATE_KINDS; kind++)
        for (size_t p = 0; p < optimizer->parameter_count; p++) {
            if (ls_optimizer_keeps(optimizer, &parameters[p], kind)) parameters[p].state[kind] = next;
            next += state_bytes(optimizer, &parameters[p], kind);
        }
    return LS_OK;
}

/* Unless others were declared, Muon sees one matrix whose rows are the first axis. */
static ls_status settle_matrices(ls_parameter *parameter, ls_pool *pool) {
    const ls_named_array *raw = &parameter->raw;
    if (parameter->matrices || raw->count == 0) return LS_OK;
    if (raw->rank < 2)
        return ls_fail(LS_ERR_ARG, "Muon needs matrices, but %s has under two axes and declares none",
                       raw->name);

    ls_matrix_shape *whole;
    LS_CHECK(LS_POOL_ALLOC(pool, whole, 1));
    *whole = (ls_matrix_shape){raw->shape[0], raw->count / raw->shape[0]};
    parameter->matrices = whole;
    parameter->matrix_count = 1;
    return LS_OK;
}

static size_t slice_length(const ls_optimizer *optimizer) {
    size_t owned = 0;
    for (size_t p = 0; p < optimizer->parameter_count; p++)
        owned += optimizer->parameters[p].owned.count;
    const size_t even = ls_round_up(owned / (SLICES_A_THREAD * optimizer->threads), LS_SHARD_GRAIN);
    return ls_min_size(ls_max_size(even, SHORTEST_SLICE), LONGEST_SLICE);
}

static int by_falling_matrix(const void *left, const void *right) {
    const ls_slice *a = left, *b = right;
    const size_t size = a->matrix.rows * a->matrix.columns, other = b->matrix.rows * b->matrix.columns;
    if (size != other) return size > other ? -1 : 1;
    if (a->parameter != b->parameter) return a->parameter < b->parameter ? -1 : 1;
    return (a->range.first > b->range.first) - (a->range.first < b->range.first);
}

static void cut_into_slices(ls_optimizer *optimizer, size_t p, size_t length) {
    const ls_parameter *parameter = &optimizer->parameters[p];
    const size_t end = parameter->owned.first + parameter->owned.count;
    for (size_t at = parameter->owned.first, m = 0; at < end; m++) {
        ls_slice slice = {.parameter = p, .range = {at, ls_min_size(length, end - at)}};
        if (ls_optimizer_needs_whole(optimizer, p)) {
            slice.matrix = parameter->matrices[m];
            slice.range.count = slice.matrix.rows * slice.matrix.columns;
            optimizer->matrix_count++;
        }
        optimizer->slices[optimizer->slice_count++] = slice;
        at += slice.range.count;
    }
}

static ls_status allocate_workers(ls_optimizer *optimizer, ls_pool *pool) {
    size_t elements = 0;
    for (size_t s = 0; s < optimizer->slice_count; s++)
        elements = ls_max_size(elements, ls_muon_scratch(optimizer->slices[s].matrix));

    LS_CHECK(LS_POOL_ALLOC(pool, optimizer->norms, optimizer->threads));
    LS_CHECK(LS_POOL_ALLOC(pool, optimizer->scratch, optimizer->threads));
    for (size_t w = 0; w < optimizer->threads; w++) {
        optimizer->scratch[w] = ls_pool_alloc(pool, elements, sizeof(double));
        if (!optimizer->scratch[w]) return LS_ERR_MEMORY;
    }
    return LS_OK;
}

ls_status ls_optimizer_allocate(ls_optimizer *optimizer, ls_pool *pool, ls_isa isa, size_t threads) {
    optimizer->threads = threads;
    const size_t length = slice_length(optimizer);
    size_t most_slices = 0;
    for (size_t p = 0; p < optimizer->parameter_count; p++) {
        ls_parameter *parameter = &optimizer->parameters[p];
        parameter->kernels = ls_optim_kernels_for(isa, parameter->raw.dtype);
        if (ls_optimizer_needs_whole(optimizer, p)) LS_CHECK(settle_matrices(parameter, pool));
        most_slices += ls_divide_up(parameter->owned.count, length) + parameter->matrix_count;
    }

    LS_CHECK(allocate_state(optimizer, pool));
    LS_CHECK(LS_POOL_ALLOC(pool, optimizer->slices, most_slices));
    for (size_t p = 0; p < optimizer->parameter_count; p++)
        cut_into_slices(optimizer, p, length);
    qsort(optimizer->slices, optimizer->slice_count, sizeof *optimizer->slices, by_falling_matrix);
    return allocate_workers(optimizer, pool);
}

void ls_optimizer_start(ls_optimizer *optimizer) {
    for (size_t p = 0; p < optimizer->parameter_count; p++) {
        const ls_parameter *parameter = &optimizer->parameters[p];
        void *average = parameter->state[LS_STATE_AVERAGE];
        if (average) memcpy(average, ls_parameter_owned_raw(parameter), ls_parameter_owned_bytes(parameter));
    }
}

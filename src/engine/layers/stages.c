/* Cutting the layers into stages, and readying the network for a trainer. */
#include <inttypes.h>
#include <math.h>

#include "base/random.h"
#include "engine/layers/network.h"
#include "engine/step/engine.h"

static ls_status find_first_users(ls_network *network) {
    const size_t tensors = network->engine->tensor_count;
    LS_CHECK(LS_POOL_ALLOC(&network->pool, network->first_user, tensors));
    for (size_t t = 0; t < tensors; t++)
        network->first_user[t] = SIZE_MAX;
    for (size_t l = network->layer_count; l-- > 0;)
        for (size_t k = 0; k < network->layers[l].options.parameter_count; k++)
            network->first_user[network->layers[l].options.parameters[k]] = l;
    return LS_OK;
}

/* A parameter that layers on both sides of a cut before `layer` would share, or NULL. */
static const char *shared_across(const ls_network *network, size_t layer) {
    for (size_t l = layer; l < network->layer_count; l++)
        for (size_t k = 0; k < network->layers[l].options.parameter_count; k++) {
            const size_t tensor = network->layers[l].options.parameters[k];
            if (network->first_user[tensor] < layer) return network->engine->tensors[tensor].name;
        }
    return NULL;
}

/* The balance is checked under every strategy, so that a config which runs under one runs under all. */
static ls_status check_balance(const ls_network *network) {
    const ls_network_options *options = &network->options;
    size_t total = 0;
    for (size_t s = 0; s < options->stages; s++) {
        if (options->balance[s] == 0 || options->balance[s] > network->layer_count)
            return ls_fail(LS_ERR_INPUT,
                           "the balance gives stage %zu %zu layers, but must give it from 1 to %zu", s,
                           options->balance[s], network->layer_count);

        const char *shared = shared_across(network, total);
        if (shared)
            return ls_fail(LS_ERR_INPUT, "the balance parts layers that share %s, at stage %zu", shared, s);
        total += options->balance[s];
    }

    if (total == network->layer_count) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the balance adds up to %zu layers, but the network has %zu", total,
                   network->layer_count);
}

static ls_status count_stages(ls_network *network) {
    const size_t ranks = ls_world_size(network->world);
    size_t most = 1, stages = network->options.stages;
    for (size_t l = 1; l < network->layer_count; l++)
        most += !shared_across(network, l);
    if (stages > most)
        return ls_fail(LS_ERR_INPUT, "the layers make at most %zu stages, not %zu", most, stages);

    if (stages == 0)
        for (stages = most; stages > 1 && ranks % stages != 0;)
            stages--;

    if (ranks % stages != 0)
        return ls_fail(LS_ERR_INPUT, "a pipeline of %zu stages needs a multiple of %zu ranks, not %zu",
                       stages, stages, ranks);
    network->stages = stages;
    return LS_OK;
}

/* Finds the balance whose costliest stage is cheapest, by dynamic programming. worst[s][e] is that cost
 * for the first e layers in s stages, and last_begins[s][e] is where the last of those stages begins. */
static ls_status partition(const ls_network *network, const double *costs, ls_pool *pool, size_t *balance) {
    const size_t layers = network->layer_count, row = layers + 1;
    double *worst;
    size_t *last_begins;
    LS_CHECK(LS_POOL_ALLOC(pool, worst, (network->stages + 1) * row));
    LS_CHECK(LS_POOL_ALLOC(pool, last_begins, (network->stages + 1) * row));
    for (size_t i = 1; i < (network->stages + 1) * row; i++)
        worst[i] = INFINITY;

    for (size_t end = 1; end <= layers; end++) {
        if (shared_across(network, end)) continue;
        double cost = 0;
        for (size_t begin = end; begin-- > 0;) {
            cost += costs[begin];
            for (size_t s = 1; s <= network->stages; s++) {
                const double costliest = fmax(worst[(s - 1) * row + begin], cost);
                if (costliest >= worst[s * row + end]) continue;
                worst[s * row + end] = costliest;
                last_begins[s * row + end] = begin;
            }
        }
    }

    for (size_t s = network->stages, end = layers; s > 0; end -= balance[--s])
        balance[s - 1] = end - last_begins[s * row + end];
    return LS_OK;
}

static ls_status choose_balance(ls_network *network, const ls_trainer *trainer, size_t *balance) {
    ls_status status = LS_OK;
    ls_pool scratch = {0};
    double *costs;
    LS_TRY(LS_POOL_ALLOC(&scratch, costs, network->layer_count));
    LS_TRY(ls_network_measure(network, trainer, costs));
    LS_TRY(partition(network, costs, &scratch, balance));
done:
    ls_pool_release(&scratch);
    return status;
}

/* The first rank measures for all, since clocks differ. */
static ls_status measure_balance(ls_network *network, const ls_trainer *trainer) {
    size_t *balance;
    ls_status status = LS_POOL_ALLOC(&network->pool, balance, network->stages);
    if (status == LS_OK && ls_world_rank(network->world) == 0)
        status = choose_balance(network, trainer, balance);

    LS_CHECK(ls_world_agree(network->world, status));
    network->options.balance = balance;
    return ls_world_broadcast(network->world, balance, network->stages * sizeof *balance, 0);
}

static bool is_pipeline(const ls_network *network) {
    return ls_engine_strategy_options(network->engine)->placement == LS_STAGED;
}

static void assign_stages(ls_network *network) {
    const size_t mine = ls_world_rank(network->world) % network->stages;
    for (size_t s = 0, l = 0; s < network->stages; s++) {
        if (s == mine) network->begin = l;
        for (size_t left = network->stages > 1 ? network->options.balance[s] : network->layer_count; left > 0;
             left--)
            network->layers[l++].stage = s;
        if (s == mine) network->end = l;
    }
}

static ls_status tell_engine(const ls_network *network) {
    LS_CHECK(ls_engine_set_stage_count(network->engine, network->stages));
    for (size_t t = 0; t < network->engine->tensor_count; t++)
        if (network->first_user[t] != SIZE_MAX)
            LS_CHECK(ls_engine_set_stage(network->engine, t, network->layers[network->first_user[t]].stage));
    return LS_OK;
}

static ls_status prepare(ls_network *network, const ls_trainer *trainer) {
    LS_CHECK(ls_network_outcome(network));
    if (network->engine != trainer->engine) return ls_fail(LS_ERR_ARG, "the network has another engine");
    if (network->stages > 0) return ls_fail(LS_ERR_ARG, "the network has been given to a trainer before");
    if (network->engine->phase != LS_DECLARING)
        return ls_fail(LS_ERR_ARG, "the engine of a network must be left for ls_trainer_create() to start");
    if (network->layer_count == 0) return ls_fail(LS_ERR_ARG, "the network has no layers");

    network->stages = 1;
    network->recomputation = is_pipeline(network) ? network->options.recomputation : LS_RECOMPUTE_NEVER;
    network->microbatch_capacity = is_pipeline(network) ? network->options.microbatches : 1;

    LS_CHECK(find_first_users(network));
    if (network->options.balance) LS_CHECK(check_balance(network));
    if (is_pipeline(network)) LS_CHECK(count_stages(network));
    return ls_network_allocate_common(network, trainer);
}

/* A hash of all that decides which messages a rank expects. */
static uint64_t fingerprint(const ls_network *network) {
    const ls_network_options *options = &network->options;
    const size_t settings[] = {options->dtype,        options->group_units, options->step_end != NULL,
                               options->microbatches, options->stages,      network->first_trained};
    uint64_t hash = 0;
    for (size_t i = 0; i < LS_COUNT(settings); i++)
        hash = ls_random_derive(hash, settings[i]);

    for (size_t s = 0; options->balance && s < options->stages; s++)
        hash = ls_random_derive(hash, options->balance[s]);

    for (size_t l = 0; l < network->layer_count; l++) {
        const ls_layer_options *layer = &network->layers[l].options;
        hash = ls_random_derive(ls_random_derive(hash, layer->width), ls_network_couples(network, l));
        for (size_t k = 0; k < layer->parameter_count; k++)
            hash = ls_random_derive(hash, layer->parameters[k]);
    }
    return hash;
}

ls_status ls_network_start(ls_network *network, const ls_trainer *trainer) {
    LS_CHECK(ls_world_agree(trainer->world, prepare(network, trainer)));
    LS_CHECK(ls_world_meet(network->world, LS_OK,
                           "a network of %zu layers, with shapes and options %016" PRIx64,
                           network->layer_count, fingerprint(network)));

    if (network->stages > 1 && !network->options.balance) LS_CHECK(measure_balance(network, trainer));
    assign_stages(network);

    ls_status status = ls_network_allocate_stage(network, trainer);
    if (status == LS_OK && is_pipeline(network)) status = tell_engine(network);
    return ls_world_agree(network->world, status);
}

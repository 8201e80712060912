/* Everything is replicated, and the gradients leave in one flat reduction after the last unit.
 *
 * A step takes two collectives: a maximum over the flags, each tensor's use and its blocks' levels, and then
 * the sum. Levels go only for the tensors used lately, so an idle tensor costs one byte. A step that uses
 * another takes a second maximum for it. */
#include <string.h>

#include "engine/strategy/strategy.h"
#include "engine/world/world.h"

enum { FAILED, VOTE, FLAG_BYTES };
enum { REMEMBERED_STEPS = 64 };

typedef struct {
    uint8_t *expected; /* [tensors]: for how many more steps its levels go with the flags */
    bool *chosen;      /* [tensors]: whose levels are in the message */
    int8_t *message;
} exchange;

static ls_status allocate(ls_strategy *strategy, ls_pool *pool) {
    const size_t tensors = ls_sum_tensor_count(strategy->sum);
    exchange *state;
    LS_CHECK(LS_POOL_ALLOC(pool, state, 1));
    strategy->state = state;
    LS_CHECK(LS_POOL_ALLOC(pool, state->expected, tensors));
    LS_CHECK(LS_POOL_ALLOC(pool, state->chosen, tensors));
    size_t bytes = FLAG_BYTES + tensors;
    for (size_t t = 0; t < tensors; t++)
        bytes += ls_sum_blocks(strategy->sum, t);
    return LS_POOL_ALLOC(pool, state->message, bytes);
}

static ls_status share_weights(ls_strategy *strategy) {
    for (size_t p = 0; p < strategy->optimizer->parameter_count; p++) {
        const ls_parameter *parameter = &strategy->optimizer->parameters[p];
        LS_CHECK(
            ls_world_broadcast(strategy->world, parameter->raw.values, ls_parameter_bytes(parameter), 0));
    }
    return LS_OK;
}

/* Takes the maximum of the message's first `head` bytes, and of the chosen tensors' levels. */
static ls_status agree_on_levels(ls_strategy *strategy, size_t head) {
    const exchange *state = strategy->state;
    ls_sum *sum = strategy->sum;
    size_t length = head;
    for (size_t t = 0; t < ls_sum_tensor_count(sum); t++)
        if (state->chosen[t]) length += ls_sum_get_levels(sum, t, state->message + length);
    LS_CHECK(ls_world_all_reduce(strategy->world, LS_MAX_I8, state->message, length));
    length = head;
    for (size_t t = 0; t < ls_sum_tensor_count(sum); t++)
        if (state->chosen[t]) length += ls_sum_set_levels(sum, t, state->message + length);
    return LS_OK;
}

static ls_status agree_on_survey(ls_strategy *strategy, int8_t *uses, ls_step_flags *flags) {
    const exchange *state = strategy->state;
    const size_t tensors = ls_sum_tensor_count(strategy->sum);
    state->message[FAILED] = (int8_t)flags->failed;
    state->message[VOTE] = (int8_t)(flags->vote + INT8_MIN);
    memcpy(state->message + FLAG_BYTES, uses, tensors);
    for (size_t t = 0; t < tensors; t++)
        state->chosen[t] = state->expected[t] > 0;
    LS_CHECK(agree_on_levels(strategy, FLAG_BYTES + tensors));
    *flags = (ls_step_flags){state->message[FAILED] != 0, (uint8_t)(state->message[VOTE] - INT8_MIN)};
    memcpy(uses, state->message + FLAG_BYTES, tensors);

    for (size_t t = 0; t < tensors; t++) {
        state->chosen[t] = uses[t] != LS_UNUSED && state->expected[t] == 0;
        if (uses[t] != LS_UNUSED)
            state->expected[t] = REMEMBERED_STEPS;
        else if (state->expected[t] > 0)
            state->expected[t]--;
    }
    return agree_on_levels(strategy, 0); /* An empty message takes no collective. */
}

static ls_status reduce(ls_strategy *strategy, ls_step_flags *flags) {
    int8_t *uses = ls_sum_survey(strategy->sum);
    if (ls_world_size(strategy->world) == 1) {
        if (!flags->failed) ls_sum_finish(strategy->sum);
        return LS_OK;
    }
    LS_CHECK(agree_on_survey(strategy, uses, flags));
    if (flags->failed) return LS_OK;
    size_t count;
    int64_t *totals = ls_sum_pack(strategy->sum, &count);
    LS_CHECK(ls_world_all_reduce(strategy->world, LS_SUM_I64, totals, count));
    ls_sum_round(strategy->sum);
    return LS_OK;
}

const ls_strategy_ops ls_simple_ddp = {
    .name = "simple_ddp", .allocate = allocate, .share_weights = share_weights, .reduce = reduce};

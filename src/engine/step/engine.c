/* The calls of a step. */
#include "engine/step/engine.h"

#include <inttypes.h>

ls_status ls_engine_expect(const ls_engine *engine, ls_phase phase, const char *call) {
    static const char *const next[] = {
        [LS_DECLARING] = "ls_engine_start() has not been called",
        [LS_BROKEN] = "the engine has failed to start",
        [LS_BETWEEN_STEPS] = "the engine has started, and no step is open",
        [LS_ADDING] = "a step is open, and waits for ls_engine_reduce()",
        [LS_REDUCED] = "a step is open, and waits for ls_engine_update()",
    };
    if (engine->phase == phase) return LS_OK;
    return ls_fail(LS_ERR_ARG, "%s() is out of order: %s", call, next[engine->phase]);
}

static ls_status reduce(ls_engine *engine, ls_status mine);

ls_status ls_engine_enter(ls_engine *engine, ls_phase phase, const char *call) {
    const ls_status status = ls_engine_expect(engine, phase, call);
    /* In an open step, the other ranks are waiting for this one's gradients. */
    if (engine->phase == LS_ADDING) return status == LS_OK ? LS_OK : reduce(engine, status);
    ls_stopwatch_switch(&engine->flow.watch, LS_WAITING);

    if (phase != LS_BETWEEN_STEPS) return ls_world_meet(engine->world, status, "%s()", call);
    return ls_world_meet(engine->world, status, "%s() with the frozen tensors %016" PRIx64, call,
                         ls_optimizer_fingerprint(&engine->optimizer));
}

ls_world *ls_engine_world(const ls_engine *engine) {
    return engine->world;
}

const char *ls_engine_strategy(const ls_engine *engine) {
    return engine->strategy.name;
}

const ls_strategy_options *ls_engine_strategy_options(const ls_engine *engine) {
    return &engine->strategy;
}

static void forget_gradients(ls_engine *engine) {
    for (size_t p = 0; p < engine->optimizer.parameter_count; p++)
        engine->optimizer.parameters[p].has_gradient = false;
    engine->unused_count = 0;
}

ls_status ls_engine_open_step(ls_engine *engine, bool on_devices) {
    LS_CHECK(ls_engine_enter(engine, LS_BETWEEN_STEPS, "ls_engine_begin_step"));
    ls_stopwatch_switch(&engine->flow.watch, LS_OPTIMIZING);
    LS_CHECK(ls_engine_set_up_training(engine));

    engine->devices.take_step = on_devices;
    engine->devices.keep_sums = false;
    forget_gradients(engine);

    /* A failed fetch is only noted, so that this rank still takes part in the step's collectives. */
    const ls_status fetched = on_devices ? LS_OK : ls_engine_fetch_own_state(engine, LS_HOST_HAS_ALL);
    LS_CHECK(ls_engine_put_in_use(engine, LS_WEIGHTS_RAW));
    if (!on_devices) LS_CHECK(ls_engine_prepare(engine, true));
    ls_engine_open_terms(engine);
    ls_engine_note(engine, fetched);

    engine->phase = LS_ADDING;
    ls_stopwatch_switch(&engine->flow.watch, LS_COMPUTING);
    return LS_OK;
}

ls_status ls_engine_begin_step(ls_engine *engine) {
    return ls_engine_open_step(engine, false);
}

double ls_engine_loss_scale(const ls_engine *engine) {
    return engine->scaler.scale;
}

static ls_status reduce(ls_engine *engine, ls_status mine) {
    ls_flow *flow = &engine->flow;
    if (mine == LS_OK && engine->failure != LS_OK) mine = ls_raise(engine->failure, engine->failure_message);
    if (mine != LS_OK) flow->flags[LS_FLAG_FAILED] = true;
    flow->flags[LS_FLAG_VOTE] = (int8_t)(engine->vote + INT8_MIN);
    engine->phase = LS_BETWEEN_STEPS;
    engine->overflowed = false;

    ls_stopwatch_switch(&flow->watch, LS_SYNCING);
    if (!engine->devices.keep_sums) LS_CHECK(ls_flow_end(flow));
    if (engine->stage_count > 1) LS_CHECK(ls_flow_join_stages(flow, engine->world));

    engine->vote = 0;
    engine->highest_vote = (uint8_t)(flow->flags[LS_FLAG_VOTE] - INT8_MIN);
    if (flow->flags[LS_FLAG_FAILED]) return ls_world_agree(engine->world, mine);

    ls_stopwatch_switch(&flow->watch, LS_OPTIMIZING);
    const ls_status status =
        flow->flags[LS_FLAG_OVERFLOWED] ? LS_ERR_NUMERIC : ls_engine_assemble_gradients(engine);
    if (status != LS_OK) forget_gradients(engine);
    engine->overflowed = status == LS_ERR_NUMERIC && engine->scaler.enabled;
    if (!engine->overflowed) LS_CHECK(status);
    engine->phase = LS_REDUCED;
    return LS_OK;
}

ls_status ls_engine_reduce(ls_engine *engine, ls_status mine) {
    LS_CHECK(ls_engine_enter(engine, LS_ADDING, __func__));
    return reduce(engine, mine);
}

bool ls_engine_overflowed(const ls_engine *engine) {
    return engine->overflowed;
}

ls_status ls_engine_update(ls_engine *engine) {
    LS_CHECK(ls_engine_enter(engine, LS_REDUCED, __func__));
    engine->phase = LS_BETWEEN_STEPS;
    LS_CHECK(ls_scaler_update(&engine->scaler, engine->overflowed));
    if (engine->overflowed) return LS_OK;

    ls_stopwatch_switch(&engine->flow.watch, LS_OPTIMIZING);
    if (engine->devices.take_step) {
        ls_engine_update_on_devices(engine);
    } else {
        ls_optimizer_update(&engine->optimizer, &engine->norm);
        ls_engine_outdate_devices(engine);
    }

    ls_stopwatch_switch(&engine->flow.watch, LS_SYNCING);
    return ls_engine_publish(engine, false);
}

void ls_engine_vote(ls_engine *engine, uint8_t vote) {
    if (vote > engine->vote) engine->vote = vote;
}

uint8_t ls_engine_highest_vote(const ls_engine *engine) {
    return engine->highest_vote;
}

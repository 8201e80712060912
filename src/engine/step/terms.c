/* What a rank's units do in an open step: borrow buffers, add terms and finish tensors. */
#include <float.h>
#include <stdio.h>

#include "base/team.h"
#include "engine/step/engine.h"
#include "engine/sum/wire.h"

ls_status ls_engine_note(ls_engine *engine, ls_status status) {
    ls_status none = LS_OK;
    if (status != LS_OK && atomic_compare_exchange_strong(&engine->failure, &none, status)) {
        snprintf(engine->failure_message, sizeof engine->failure_message, "%s", ls_last_error());
        engine->flow.flags[LS_FLAG_FAILED] = true;
    }
    return status;
}

static bool is_frozen(const ls_engine *engine, size_t tensor) {
    const ls_parameter *parameter = ls_engine_parameter(engine, tensor);
    return parameter && parameter->frozen;
}

void ls_engine_open_terms(ls_engine *engine) {
    ls_flow_begin(&engine->flow, engine->scaler.scale);
    engine->failure = LS_OK;
    engine->expected_terms = LS_NONE;

    for (size_t t = 0; t < engine->tensor_count; t++) {
        atomic_store_explicit(&engine->terms[t], 0, memory_order_relaxed);
        if (is_frozen(engine, t) || engine->roles[t].stage != engine->stage) ls_flow_finish(&engine->flow, t);
    }

    for (size_t w = 0; w < ls_world_threads(engine->world); w++)
        for (ls_loan *loan = engine->lenders[w].loans; loan; loan = loan->next)
            loan->lent = false;
}

ls_status ls_engine_expect_units(ls_engine *engine, size_t count) {
    LS_CHECK(ls_engine_expect(engine, LS_ADDING, __func__));
    if (engine->expected_terms != LS_NONE)
        return ls_engine_note(engine,
                              ls_fail(LS_ERR_ARG, "%s() is out of order: this step has had it", __func__));

    engine->expected_terms = count;
    return LS_OK;
}

static ls_status check_tensor(const ls_engine *engine, size_t tensor) {
    if (tensor < engine->tensor_count) return LS_OK;
    return ls_fail(LS_ERR_ARG, "there is no tensor %zu among %zu", tensor, engine->tensor_count);
}

static ls_status check_term(const ls_engine *engine, size_t worker, size_t tensor) {
    if (worker >= ls_world_threads(engine->world))
        return ls_fail(LS_ERR_ARG, "there is no worker %zu among %zu", worker,
                       ls_world_threads(engine->world));

    LS_CHECK(check_tensor(engine, tensor));
    const char *name = engine->tensors[tensor].name;
    if (engine->devices.take_step)
        return ls_fail(LS_ERR_ARG, "%s gets a term on the host, in a step on devices", name);
    if (engine->roles[tensor].stage != engine->stage)
        return ls_fail(LS_ERR_ARG, "%s belongs to stage %zu, but this rank runs stage %zu", name,
                       engine->roles[tensor].stage, engine->stage);

    if (is_frozen(engine, tensor)) return LS_OK;
    if (engine->terms[tensor] >= engine->expected_terms)
        return ls_fail(LS_ERR_ARG, "%s gets more terms than the %zu units that this rank expects", name,
                       engine->expected_terms);
    if (engine->flow.finished[tensor])
        return ls_fail(LS_ERR_ARG, "%s gets a term after it was finished", name);
    return LS_OK;
}

/* A tensor's last term can wait in the ring if it is the only one expected. */
static void *slot_for(const ls_engine *engine, size_t tensor) {
    return engine->expected_terms == 1 && !is_frozen(engine, tensor) ? ls_flow_slot(&engine->flow, tensor)
                                                                     : NULL;
}

/* The smallest free buffer that is large enough, or a new one. */
static ls_status lend(ls_lender *lender, const ls_sum_tensor *tensor, void **buffer) {
    const size_t size = tensor->count * ls_dtype_size(tensor->dtype);
    ls_loan *best = NULL;
    for (ls_loan *loan = lender->loans; loan; loan = loan->next)
        if (!loan->lent && loan->size >= size && (!best || loan->size < best->size)) best = loan;

    if (!best) {
        LS_CHECK(LS_POOL_ALLOC(&lender->pool, best, 1));
        LS_CHECK(LS_POOL_ALLOC(&lender->pool, best->bytes, size));
        best->size = size;
        best->next = lender->loans;
        lender->loans = best;
    }

    best->lent = true;
    *buffer = best->bytes;
    return LS_OK;
}

static void take_back(ls_lender *lender, const void *buffer) {
    for (ls_loan *loan = lender->loans; loan; loan = loan->next)
        if (loan->bytes == buffer) loan->lent = false;
}

ls_status ls_engine_borrow_gradient(ls_engine *engine, size_t worker, size_t tensor, void **buffer) {
    *buffer = NULL;
    LS_CHECK(ls_engine_expect(engine, LS_ADDING, __func__));
    LS_CHECK(ls_engine_note(engine, check_term(engine, worker, tensor)));

    *buffer = slot_for(engine, tensor);
    return *buffer ? LS_OK
                   : ls_engine_note(engine, lend(&engine->lenders[worker], &engine->tensors[tensor], buffer));
}

static ls_status add_term(ls_engine *engine, size_t worker, size_t tensor, const void *gradient) {
    const ls_sum_tensor *declared = &engine->tensors[tensor];
    const ls_wire_format format = ls_wire_format_for(engine->gradient_format, declared->dtype);
    void *slot = slot_for(engine, tensor), *rounded = slot;
    if (!slot && format == LS_WIRE_FULL) return ls_sum_add(engine->sum, worker, tensor, gradient);

    if (!slot) LS_CHECK(lend(&engine->lenders[worker], declared, &rounded));
    ls_wire_round(format, declared->dtype, rounded, gradient, declared->count);
    if (slot) return ls_sum_keep(engine->sum, tensor, slot);
    take_back(&engine->lenders[worker], rounded);
    return ls_sum_add(engine->sum, worker, tensor, rounded);
}

/* The caller's thread may have other floating-point modes than ours. Setting them costs as much as adding
 * a thousand elements, so it is done only if they could matter: when the term is to be rounded, or when
 * subnormals are being read as zero. */
static ls_status add_in_our_modes(ls_engine *engine, size_t worker, size_t tensor, const void *gradient) {
    static const volatile float subnormal = FLT_TRUE_MIN;
    if (subnormal > 0 && engine->gradient_format == LS_WIRE_FULL)
        return add_term(engine, worker, tensor, gradient);
    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = add_term(engine, worker, tensor, gradient);
    ls_float_modes_leave(&modes);
    return status;
}

static ls_status finish(ls_engine *engine, size_t tensor) {
    ls_flow_finish(&engine->flow, tensor);
    return ls_engine_note(engine, ls_flow_advance(&engine->flow));
}

ls_status ls_engine_add_gradient(ls_engine *engine, size_t worker, size_t tensor, const void *gradient) {
    LS_CHECK(ls_engine_expect(engine, LS_ADDING, __func__));
    LS_CHECK(ls_engine_note(engine, check_term(engine, worker, tensor)));
    if (!gradient)
        return ls_engine_note(
            engine, ls_fail(LS_ERR_ARG, "the gradient of %s is NULL", engine->tensors[tensor].name));

    ls_status status = is_frozen(engine, tensor) ? LS_OK : add_in_our_modes(engine, worker, tensor, gradient);
    take_back(&engine->lenders[worker], gradient);

    if (status == LS_ERR_NUMERIC && engine->scaler.enabled) {
        engine->flow.flags[LS_FLAG_OVERFLOWED] = true;
        status = LS_OK;
    }
    ls_engine_note(engine, status);

    /* A bad term counts too, so that this rank's buckets leave when the others expect them. */
    if (engine->expected_terms != LS_NONE && ++engine->terms[tensor] == engine->expected_terms)
        LS_CHECK(finish(engine, tensor));
    return status;
}

ls_status ls_engine_finish_tensor(ls_engine *engine, size_t tensor) {
    LS_CHECK(ls_engine_expect(engine, LS_ADDING, __func__));
    LS_CHECK(ls_engine_note(engine, check_tensor(engine, tensor)));
    return finish(engine, tensor);
}

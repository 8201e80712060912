#include "potential/program/lower.h"

#include "potential/program/passes.h"

static void emit_passes(ls_emitter *emitter, ls_wanted wanted, size_t *second_half) {
    static const ls_pass adjoint_first[] = {LS_VALUE, LS_ADJOINT, LS_TANGENT, LS_SECOND};
    static const ls_pass tangent_first[] = {LS_VALUE, LS_TANGENT, LS_ADJOINT, LS_SECOND};
    const ls_net *net = emitter->net;
    const ls_region output = {ls_net_output(), 1, net->quantities[ls_net_output().quantity].shape.width};
    const bool is_curve = net->quantities[ls_net_output().quantity].shape.space == LS_POINTS;

    const bool is_value_only = wanted.results == LS_IN_VALUE && !wanted.seeds;
    const size_t first_half = is_value_only ? 1 : wanted.has_flux ? 3 : 2;
    const size_t passes = wanted.has_gradient ? LS_PASSES : first_half;
    emitter->has_flux = wanted.has_flux;
    for (size_t k = 0; k < passes; k++) {
        const ls_pass pass = emitter->pass = (is_curve || wanted.has_flux ? tangent_first : adjoint_first)[k];
        if (wanted.seeds >> pass & 1) ls_emitter_give(emitter, LS_OUTPUT + pass);
        if (ls_is_forward(pass)) ls_emitter_give(emitter, LS_HARMONICS + pass);

        for (size_t done = 0; done < net->op_count; done++)
            ls_emit_pass(emitter, &net->ops[ls_is_forward(pass) ? done : net->op_count - 1 - done]);
        if (wanted.results >> pass & 1) ls_emitter_need(emitter, output, pass);
        if (k < first_half) *second_half = emitter->calls.count;
    }
}

/* Whether a call is needed, given the arrays that later calls read. If it is, its own inputs join those. */
static bool keep_if_read(ls_call *call, bool *is_read) {
    bool needed = call->kind == LS_CALL_CONVOLVE && !ls_is_forward(call->pass);
    for (size_t k = 0; k < LS_MOST_OUTPUTS; k++)
        needed |= call->out[k].storage == LS_TERM ||
                  (call->out[k].storage == LS_TEMPORARY && is_read[call->out[k].index]);
    if (!needed) return false;

    if (call->kind == LS_CALL_ACTIVATE && !is_read[call->out[2].index]) call->out[2] = (ls_operand){0};
    for (size_t k = 0; k < LS_MOST_INPUTS; k++)
        if (call->in[k].storage == LS_TEMPORARY) is_read[call->in[k].index] = true;
    return true;
}

static ls_status keep_needed_calls(ls_pool *pool, ls_emitter *emitter, ls_wanted wanted,
                                   ls_routine *routine) {
    const ls_calls *all = &emitter->calls;
    bool *is_read, *is_kept;
    LS_CHECK(LS_POOL_ALLOC(&emitter->scratch, is_read, routine->array_count));
    LS_CHECK(LS_POOL_ALLOC(&emitter->scratch, is_kept, all->count));

    for (ls_pass pass = 0; pass < LS_PASSES; pass++)
        is_read[LS_OUTPUT + pass] = wanted.results >> pass & 1;
    is_read[LS_HARMONICS + LS_ADJOINT] = true;

    for (size_t k = all->count; k-- > 0;) {
        is_kept[k] = keep_if_read(&all->at[k], is_read);
        routine->calls.capacity += is_kept[k];
    }

    const size_t second_half = routine->second_half;
    routine->second_half = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, routine->calls.at, routine->calls.capacity));
    for (size_t k = 0; k < all->count; k++) {
        if (!is_kept[k]) continue;
        routine->calls.at[routine->calls.count++] = all->at[k];
        routine->second_half += k < second_half;
        routine->convolves |= all->at[k].kind == LS_CALL_CONVOLVE;
    }
    return LS_OK;
}

ls_status ls_lower(ls_pool *pool, const ls_net *net, ls_wanted wanted, ls_routine *routine) {
    LS_CHECK(net->status);
    ls_array_shape *arrays;
    LS_CHECK(LS_POOL_ALLOC(pool, arrays, net->quantity_count * LS_PASSES));
    *routine = (ls_routine){.arrays = arrays, .array_count = net->quantity_count * LS_PASSES};
    for (size_t array = 0; array < routine->array_count; array++)
        arrays[array] = net->quantities[array / LS_PASSES].shape;

    ls_emitter emitter;
    ls_status status = LS_OK;

    LS_TRY(ls_emitter_start(&emitter, net));
    emit_passes(&emitter, wanted, &routine->second_half);
    LS_TRY(emitter.status);
    LS_TRY(keep_needed_calls(pool, &emitter, wanted, routine));
done:
    ls_pool_release(&emitter.scratch);
    return status;
}

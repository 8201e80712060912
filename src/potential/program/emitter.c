#include "potential/program/emitter.h"

static size_t array_of(ls_region region, ls_pass pass) {
    return region.slice.quantity * LS_PASSES + pass;
}

static ls_array_shape shape_of(const ls_emitter *emitter, size_t array) {
    return emitter->net->quantities[array / LS_PASSES].shape;
}

static size_t panels_of(const ls_emitter *emitter, size_t array) {
    return ls_divide_up(shape_of(emitter, array).width, LS_LANES);
}

ls_status ls_emitter_start(ls_emitter *emitter, const ls_net *net) {
    *emitter = (ls_emitter){.net = net};
    const size_t arrays = net->quantity_count * LS_PASSES;
    LS_CHECK(LS_POOL_ALLOC(&emitter->scratch, emitter->written, arrays));
    for (size_t array = 0; array < arrays; array++)
        LS_CHECK(LS_POOL_ALLOC(&emitter->scratch, emitter->written[array], panels_of(emitter, array)));
    return LS_OK;
}

void ls_emitter_give(ls_emitter *emitter, size_t array) {
    for (size_t panel = 0; panel < panels_of(emitter, array); panel++)
        emitter->written[array][panel] = true;
}

/* A region's components lie end to end, so it covers one run of panels. */
typedef struct {
    size_t first, end;
} panel_run;

static panel_run run_of(ls_region region) {
    const size_t end =
        region.slice.offset + (region.components - 1) * region.slice.component_stride + region.width;
    return (panel_run){region.slice.offset / LS_LANES, ls_divide_up(end, LS_LANES)};
}

static bool is_untouched(const ls_emitter *emitter, ls_region region, ls_pass pass) {
    const panel_run run = run_of(region);
    for (size_t panel = run.first; panel < run.end; panel++)
        if (emitter->written[array_of(region, pass)][panel]) return false;
    return true;
}

ls_operand ls_emitter_place(const ls_emitter *emitter, ls_region region, ls_pass pass) {
    const size_t array = array_of(region, pass);
    ls_operand operand = ls_operand_at(ls_operand_in(LS_TEMPORARY, array), region.slice.offset,
                                       shape_of(emitter, array).width);
    operand.component_stride = (uint32_t)region.slice.component_stride;
    operand.is_double = array == LS_HARMONICS + LS_ADJOINT;
    return operand;
}

ls_operand ls_emitter_need(ls_emitter *emitter, ls_region region, ls_pass pass) {
    bool *written = emitter->written[array_of(region, pass)];
    const panel_run run = run_of(region);
    for (size_t first = run.first, end; first < run.end; first = end + 1) {
        for (end = first; end < run.end && !written[end]; end++)
            written[end] = true;
        if (end == first) continue;

        const ls_region gap = {{region.slice.quantity, first * LS_LANES, 0}, 1, (end - first) * LS_LANES};
        ls_emitter_add(emitter, (ls_call){LS_CALL_CLEAR, .components = 1, .width = gap.width,
                                          .out = {ls_emitter_place(emitter, gap, pass)}});
    }
    return ls_emitter_place(emitter, region, pass);
}

ls_operand ls_emitter_read(ls_emitter *emitter, ls_region region, ls_pass pass) {
    return is_untouched(emitter, region, pass) ? (ls_operand){0} : ls_emitter_need(emitter, region, pass);
}

bool ls_emitter_has(const ls_emitter *emitter, ls_region region) {
    const ls_net_quantity *quantity = &emitter->net->quantities[region.slice.quantity];
    if (emitter->pass == LS_VALUE) return true;
    return emitter->pass == LS_SECOND ? quantity->on_weights : quantity->on_positions;
}

static bool can_accumulate(ls_call_kind kind) {
    return kind == LS_CALL_ADD || kind == LS_CALL_PRODUCT || kind == LS_CALL_MULTIPLY ||
           kind == LS_CALL_WEIGH;
}

void ls_emitter_write(ls_emitter *emitter, ls_call *call, size_t output, ls_region region, ls_pass pass) {
    if (!is_untouched(emitter, region, pass)) {
        call->accumulate = true;
        ls_emitter_need(emitter, region, pass);
        if (!can_accumulate(call->kind) && emitter->status == LS_OK)
            emitter->status =
                ls_fail(LS_ERR_ARG, "a call of kind %d would overwrite quantity %zu of the network",
                        (int)call->kind, region.slice.quantity);
    }

    const panel_run run = run_of(region);
    for (size_t panel = run.first; panel < run.end; panel++)
        emitter->written[array_of(region, pass)][panel] = true;
    call->out[output] = ls_emitter_place(emitter, region, pass);
}

void ls_emitter_add(ls_emitter *emitter, ls_call call) {
    call.pass = emitter->pass;
    call.space = LS_ATOMS;
    for (size_t k = 0; k < LS_MOST_OPERANDS && call.kind != LS_CALL_CONVOLVE; k++) {
        const ls_operand *operand = LS_OPERAND_OF(&call, k);
        if (operand->storage == LS_TEMPORARY && shape_of(emitter, operand->index).space != LS_ATOMS)
            call.space = shape_of(emitter, operand->index).space;
    }

    for (size_t k = 0; k < LS_MOST_OPERANDS && call.space == LS_EDGES; k++) {
        ls_operand *operand = LS_OPERAND_OF(&call, k);
        operand->by_atom =
            operand->storage == LS_TEMPORARY && shape_of(emitter, operand->index).space == LS_ATOMS;
    }

    if (emitter->status == LS_OK) emitter->status = ls_calls_add(&emitter->scratch, &emitter->calls, &call);
}

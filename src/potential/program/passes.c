/* In the formulas, x' is the TANGENT of x, and x^A and x^S are its ADJOINT and SECOND. */
#include "potential/program/passes.h"

static bool is_present(ls_operand operand) {
    return operand.storage != LS_NOWHERE;
}

static ls_region region_of(const ls_op *op, ls_slice slice) {
    return (ls_region){slice, op->components, op->width};
}

static ls_region whole(const ls_emitter *e, size_t quantity) {
    return (ls_region){{.quantity = quantity}, 1, e->net->quantities[quantity].shape.width};
}

/* Ends a call that has one output, unless it would only add zeros or nothing needs its result. */
static void finish(ls_emitter *e, ls_call call, ls_region result) {
    if (!is_present(call.in[0]) || !ls_emitter_has(e, result)) return;
    ls_emitter_write(e, &call, 0, result, e->pass);
    ls_emitter_add(e, call);
}

/* Adds a term to a call's inputs if both factors are there. */
static void add_term(ls_call *call, ls_operand a, ls_operand b) {
    if (!is_present(a) || !is_present(b)) return;
    ls_operand *term = &call->in[is_present(call->in[0]) ? 2 : 0];
    term[0] = a;
    term[1] = b;
}

/* The terms of a b, where `a` takes part in the pass and `b` is a value. The passes of a gradient
 * differentiate those of the forces, so they have a second term:  a' b + a b'  and  a^S b + a^A b'. */
static void add_product_rule(ls_emitter *e, ls_call *call, ls_region a, ls_region b, bool b_is_constant) {
    add_term(call, ls_emitter_read(e, a, e->pass), ls_emitter_read(e, b, LS_VALUE));
    if (!b_is_constant && (e->pass == LS_TANGENT || e->pass == LS_SECOND))
        add_term(call, ls_emitter_read(e, a, e->pass == LS_TANGENT ? LS_VALUE : LS_ADJOINT),
                 ls_emitter_read(e, b, LS_TANGENT));
}

static void multiply(ls_emitter *e, ls_call call, ls_region a, ls_region b, ls_region result) {
    add_product_rule(e, &call, a, b, false);
    finish(e, call, result);
}

static ls_call call_for(ls_call_kind kind, const ls_op *op) {
    return (ls_call){kind, .components = op->components, .width = op->width};
}

static void by_type(ls_emitter *e, const ls_op *op) {
    ls_call call = call_for(LS_CALL_ADD, op);
    call.key = op->key;
    call.in[0] = op->weights.weights;
    finish(e, call, region_of(op, op->out));
}

/* dE/dY[r, m] += a[r] . b[r, m], for the harmonics of a slice */
static void add_dots(ls_emitter *e, const ls_op *op, ls_operand a, ls_operand b, ls_slice harmonics) {
    ls_call call = call_for(LS_CALL_DOTS, op);
    add_term(&call, a, b);
    call.out[0] = ls_emitter_place(e, (ls_region){harmonics, op->components, 1}, LS_ADJOINT);
    if (is_present(call.in[0])) ls_emitter_add(e, call);
}

/* y = f(x) for an edge's length x:  y' = x' f'(x)  and  x^A += f'(x) . y^A.  On a curve, x' is 1.
 * The loss's derivatives by f and f' are y^S and x' y^A. */
static void function_of_length(ls_emitter *e, const ls_op *op) {
    const ls_region y = region_of(op, op->out), kept = whole(e, op->kept);
    const ls_region length = {{LS_HARMONICS / LS_PASSES, 0, 1}, 1, 1};
    const bool on_edges = e->net->quantities[op->kept].shape.space == LS_EDGES;
    ls_call call = call_for(op->kind == LS_OP_BASIS ? LS_CALL_BASIS : LS_CALL_LOOK_UP, op);
    ls_call along = call_for(LS_CALL_WEIGH, op);
    call.basis = op->shape;
    call.in[0] = op->weights.weights;
    call.in[LS_RADII] = op->radii;

    if (e->pass == LS_VALUE) {
        ls_emitter_write(e, &call, 0, y, LS_VALUE);
        ls_emitter_write(e, &call, 1, on_edges ? kept : y, on_edges ? LS_VALUE : LS_TANGENT);
        ls_emitter_add(e, call);
    } else if (e->pass == LS_TANGENT && on_edges) {
        add_term(&along, ls_emitter_read(e, kept, LS_VALUE), ls_emitter_read(e, length, LS_TANGENT));
        finish(e, along, y);
    } else if (e->pass == LS_ADJOINT && on_edges) {
        add_dots(e, op, ls_emitter_read(e, kept, LS_VALUE), ls_emitter_read(e, y, LS_ADJOINT), length.slice);
    } else if (e->pass == LS_SECOND && is_present(op->weights.term)) {
        if (on_edges) {
            add_term(&along, ls_emitter_need(e, y, LS_ADJOINT), ls_emitter_read(e, length, LS_TANGENT));
            ls_emitter_write(e, &along, 0, kept, LS_ADJOINT);
            ls_emitter_add(e, along);
        }

        call.kind = LS_CALL_ROOTS;
        call.out[0] = op->weights.term;
        call.in[1] = ls_emitter_need(e, y, LS_SECOND);
        call.in[2] = ls_emitter_need(e, on_edges ? kept : y, LS_ADJOINT);
        ls_emitter_add(e, call);
    }
}

static void add(ls_emitter *e, const ls_op *op) {
    const bool forward = ls_is_forward(e->pass);
    ls_call call = call_for(LS_CALL_ADD, op);
    call.in[0] = ls_emitter_read(e, region_of(op, forward ? op->in : op->out), e->pass);
    finish(e, call, region_of(op, forward ? op->out : op->in));
}

/* y = x W. Every pass is a product by W or its transpose, and  W^S = x^T y^S + x'^T y^A. */
static void linear(ls_emitter *e, const ls_op *op) {
    const ls_region x = {op->in, op->components, op->matrix.inputs};
    const ls_region y = {op->out, op->components, op->matrix.outputs};
    const bool forward = ls_is_forward(e->pass);
    ls_call call = {LS_CALL_PRODUCT, .key = op->key, .components = op->components,
                    .matrix = forward ? op->matrix : ls_matrix_transposed(op->matrix)};
    add_term(&call, ls_emitter_read(e, forward ? x : y, e->pass),
             forward ? op->weights.weights : op->weights.transposed);
    finish(e, call, forward ? y : x);

    if (e->pass != LS_SECOND) return;

    call = (ls_call){LS_CALL_OUTER, .key = op->key, .components = op->components, .matrix = op->matrix,
                     .out = {op->weights.term}};
    add_term(&call, ls_emitter_read(e, x, LS_VALUE), ls_emitter_read(e, y, LS_SECOND));
    add_term(&call, ls_emitter_read(e, x, LS_TANGENT), ls_emitter_read(e, y, LS_ADJOINT));
    ls_emitter_add(e, call);
}

/* y = f(x):  y' = f' x',  x^A = f' y^A,  x^S = f' y^S + f'' x' y^A.  `kept` has f' as its VALUE, and f'' as
 * its TANGENT. */
static void activation(ls_emitter *e, const ls_op *op) {
    const ls_region x = region_of(op, op->in), y = region_of(op, op->out), kept = whole(e, op->kept);
    const bool forward = ls_is_forward(e->pass);
    if (e->pass == LS_VALUE) {
        ls_call call = call_for(LS_CALL_ACTIVATE, op);
        call.activation.f = op->f;
        call.activation.gain = op->gain;
        call.in[0] = ls_emitter_need(e, x, LS_VALUE);
        ls_emitter_write(e, &call, 1, kept, LS_VALUE);
        ls_emitter_write(e, &call, 2, kept, LS_TANGENT);
        finish(e, call, y);
        return;
    }

    ls_call call = call_for(LS_CALL_MULTIPLY, op);
    const ls_operand slope = ls_emitter_read(e, kept, LS_VALUE);
    if (e->pass == LS_SECOND && is_present(ls_emitter_read(e, x, LS_TANGENT)) &&
        is_present(ls_emitter_read(e, y, LS_ADJOINT))) {
        call.kind = LS_CALL_BEND;
        add_term(&call, slope, ls_emitter_need(e, y, LS_SECOND));
        add_term(&call, ls_emitter_read(e, kept, LS_TANGENT), ls_emitter_read(e, x, LS_TANGENT));
        call.in[4] = ls_emitter_read(e, y, LS_ADJOINT);
    } else {
        add_term(&call, slope, ls_emitter_read(e, forward ? x : y, e->pass));
    }
    finish(e, call, forward ? y : x);
}

static void product(ls_emitter *e, const ls_op *op) {
    const ls_region a = region_of(op, op->in), b = region_of(op, op->other), y = region_of(op, op->out);
    const ls_call call = call_for(LS_CALL_MULTIPLY, op);
    if (ls_is_forward(e->pass)) {
        multiply(e, call, a, b, y);
    } else {
        multiply(e, call, y, b, a);
        multiply(e, call, y, a, b);
    }
}

/* y[m] = x w[m], where w is a scale, or an edge's harmonics. The first of those is constant. */
static void weigh(ls_emitter *e, const ls_op *op) {
    const ls_region x = region_of(op, op->in), y = region_of(op, op->out), w = {op->other, op->components, 1};
    const bool forward = ls_is_forward(e->pass), is_constant = op->other.offset == 0;
    ls_call call = call_for(LS_CALL_WEIGH, op);
    add_product_rule(e, &call, forward ? x : y, w, is_constant);
    finish(e, call, forward ? y : x);

    if (e->pass == LS_ADJOINT && !is_constant)
        add_dots(e, op, ls_emitter_read(e, x, LS_VALUE), ls_emitter_read(e, y, LS_ADJOINT), op->other);
}

static ls_call mapping(ls_call_kind kind, const ls_op *op, const ls_sparse_map *map) {
    return (ls_call){kind, .components = map->component_count, .width = op->width, .map = map};
}

static void combine(ls_emitter *e, const ls_op *op) {
    const ls_combination *maps = op->shape;
    const bool forward = ls_is_forward(e->pass);
    ls_call call = mapping(LS_CALL_COMBINE, op, forward ? &maps->forward : &maps->reverse);
    call.in[0] = ls_emitter_read(e, whole(e, (forward ? op->in : op->out).quantity), e->pass);
    finish(e, call, whole(e, (forward ? op->out : op->in).quantity));
}

static void contract(ls_emitter *e, const ls_op *op) {
    const ls_contraction *maps = op->shape;
    const ls_region x = whole(e, op->in.quantity), slots = whole(e, op->other.quantity),
                    y = whole(e, op->out.quantity);
    if (ls_is_forward(e->pass)) {
        multiply(e, mapping(LS_CALL_SPARSE_APPLY, op, &maps->to_out), x, slots, y);
    } else {
        multiply(e, mapping(LS_CALL_SPARSE_APPLY, op, &maps->to_in), y, slots, x);
        multiply(e, mapping(LS_CALL_SPARSE_SUM, op, &maps->to_slots), y, x, slots);
    }
}

/* y = c u P, for a term with the partner u and the pair P:  y' = c (u' P + u P').  In reverse, each factor
 * has the other two as its P:  x^A = c y^A P  and  x^S = c (y^S P + y^A P'). */
static void polynomial(ls_emitter *e, const ls_op *op) {
    const ls_polynomial *cubics = op->shape;
    const ls_region x = whole(e, op->in.quantity), y = whole(e, op->out.quantity);
    const bool forward = ls_is_forward(e->pass);
    ls_call call = {LS_CALL_CUBIC, .key = op->key, .width = op->width,
                    .cubic = forward ? &cubics->forward : &cubics->reverse};
    call.components = call.cubic->outputs;

    call.in[0] = ls_emitter_need(e, forward ? x : y, e->pass);
    call.in[2] = ls_emitter_need(e, x, LS_VALUE);
    call.in[4] = op->weights.weights;
    if (e->pass == LS_TANGENT || e->pass == LS_SECOND) {
        call.in[1] = ls_emitter_need(e, forward ? x : y, forward ? LS_VALUE : LS_ADJOINT);
        call.in[3] = ls_emitter_need(e, x, LS_TANGENT);
    }

    finish(e, call, forward ? y : x);
    if (e->pass != LS_SECOND) return;

    call.kind = LS_CALL_CUBIC_TERMS;
    call.cubic = &cubics->forward;
    call.out[0] = op->weights.term;
    call.in[4] = (ls_operand){0};
    ls_emitter_add(e, call);
}

static bool is_last_convolution(const ls_net *net, const ls_op *op) {
    while (++op < net->ops + net->op_count)
        if (op->kind == LS_OP_CONVOLVE) return false;
    return true;
}

/* formulas/path.h has the passes. A node that follows from the types alone is a ghost's as much as its
 * owner's, and only weights lie behind it. */
static void convolve(ls_emitter *e, const ls_op *op) {
    const ls_region node = whole(e, op->in.quantity), message = whole(e, op->out.quantity);
    ls_call call = {LS_CALL_CONVOLVE, .convolution = op->shape,
                    .exchanges = e->pass == LS_SECOND || e->net->quantities[op->in.quantity].on_positions};

    call.in[LS_NODE] = ls_emitter_need(e, node, LS_VALUE);
    if (e->pass == LS_TANGENT || e->pass == LS_SECOND)
        call.in[LS_NODE_TANGENT] = ls_emitter_need(e, node, LS_TANGENT);
    if (!ls_is_forward(e->pass)) call.in[LS_MESSAGE_ADJOINT] = ls_emitter_need(e, message, LS_ADJOINT);
    if (e->pass == LS_SECOND) call.in[LS_MESSAGE_SECOND] = ls_emitter_need(e, message, LS_SECOND);
    if (e->pass == LS_ADJOINT)
        call.out[1] = ls_emitter_place(e, whole(e, LS_HARMONICS / LS_PASSES), LS_ADJOINT);

    /* The flux needs no tangent of the last message, so no earlier call has exchanged that of its node. */
    if (e->pass == LS_ADJOINT && e->has_flux && call.exchanges) {
        call.in[LS_NODE_TANGENT] = ls_emitter_need(e, node, LS_TANGENT);
        call.fetches_tangent = is_last_convolution(e->net, op);
    }

    ls_emitter_write(e, &call, 0, ls_is_forward(e->pass) ? message : node, e->pass);
    ls_emitter_add(e, call);
}

void ls_emit_pass(ls_emitter *emitter, const ls_op *op) {
    static void (*const passes[LS_OP_KINDS])(ls_emitter *, const ls_op *) = {
        [LS_OP_BY_TYPE] = by_type,
        [LS_OP_BASIS] = function_of_length,
        [LS_OP_LOOK_UP] = function_of_length,
        [LS_OP_ADD] = add,
        [LS_OP_LINEAR] = linear,
        [LS_OP_ACTIVATION] = activation,
        [LS_OP_MULTIPLY] = product,
        [LS_OP_SCALE] = weigh,
        [LS_OP_HARMONICS] = weigh,
        [LS_OP_COMBINE] = combine,
        [LS_OP_CONTRACT] = contract,
        [LS_OP_POLYNOMIAL] = polynomial,
        [LS_OP_CONVOLVE] = convolve,
    };
    passes[op->kind](emitter, op);
}

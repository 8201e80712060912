#include "potential/program/net.h"

#include "potential/irreps.h"

static ls_slice add_quantity(ls_net *net, ls_net_quantity quantity) {
    if (net->status == LS_OK)
        net->status = LS_RESERVE(net->quantities, net->quantity_capacity, net->quantity_count + 1);
    if (net->status != LS_OK) return (ls_slice){0};

    net->quantities[net->quantity_count] = quantity;
    return (ls_slice){.quantity = net->quantity_count++};
}

static ls_net start(ls_array_shape output, size_t harmonics) {
    ls_net net = {0};
    add_quantity(&net, (ls_net_quantity){.shape = output});
    add_quantity(&net, (ls_net_quantity){{LS_EDGES, harmonics}, .on_positions = true});
    return net;
}

ls_net ls_net_of_atoms(size_t l_max) {
    return start((ls_array_shape){LS_ATOMS, LS_LANES}, ls_harmonic_count(l_max));
}

ls_net ls_net_of_lengths(size_t width) {
    return start((ls_array_shape){LS_POINTS, width}, 0);
}

void ls_net_release(ls_net *net) {
    free(net->ops);
    free(net->quantities);
}

ls_slice ls_net_rows(ls_net *net, ls_row_space space, size_t width) {
    return add_quantity(net, (ls_net_quantity){.shape = {space, width}});
}

ls_slice ls_net_like(ls_net *net, ls_slice other, size_t width) {
    return net->status == LS_OK ? ls_net_rows(net, net->quantities[other.quantity].shape.space, width)
                                : other;
}

/* The result depends on all that the inputs depend on. An absent input is left as quantity 0, the output,
 * which no operation reads. */
static ls_slice add_op(ls_net *net, ls_op op, bool on_positions, bool on_weights) {
    if (net->status == LS_OK) net->status = LS_RESERVE(net->ops, net->op_capacity, net->op_count + 1);
    if (net->status != LS_OK) return op.out;
    net->ops[net->op_count++] = op;

    ls_net_quantity *out = &net->quantities[op.out.quantity];
    const size_t inputs[] = {op.in.quantity, op.other.quantity};
    for (size_t k = 0; k < LS_COUNT(inputs); k++) {
        if (inputs[k] == ls_net_output().quantity) continue;
        out->on_positions |= net->quantities[inputs[k]].on_positions;
        out->on_weights |= net->quantities[inputs[k]].on_weights;
    }
    out->on_positions |= on_positions;
    out->on_weights |= on_weights;
    return op.out;
}

static ls_slice take_rows(ls_net *net, ls_row_space space, ls_keying key, ls_operand table, size_t width) {
    const ls_op op = {LS_OP_BY_TYPE,   .out = ls_net_rows(net, space, width),
                      .components = 1, .width = width,
                      .key = key,      .weights = {.weights = ls_operand_by_key(table, width)}};
    return add_op(net, op, false, false);
}

ls_slice ls_net_by_type(ls_net *net, ls_operand table, size_t width) {
    return take_rows(net, LS_ATOMS, LS_BY_TYPE, table, width);
}

ls_slice ls_net_by_end(ls_net *net, ls_keying end, ls_operand table, size_t width) {
    return take_rows(net, LS_POINTS, end, table, width);
}

static ls_op function_of_length(ls_net *net, ls_op_kind kind, ls_row_space space, size_t width) {
    ls_op op = {kind, .out = ls_net_rows(net, space, width), .components = 1, .width = width};
    op.kept = ls_net_rows(net, space, width).quantity;
    return op;
}

static ls_slice add_basis(ls_net *net, ls_row_space space, const ls_basis *basis, ls_packed roots,
                          ls_operand radii) {
    ls_op op = function_of_length(net, LS_OP_BASIS, space, ls_padded(basis->count));
    op.weights = roots;
    op.radii = radii;
    op.shape = basis;
    return add_op(net, op, true, roots.term.storage != LS_NOWHERE);
}

ls_slice ls_net_basis(ls_net *net, ls_row_space space, const ls_basis *basis, ls_packed roots) {
    return add_basis(net, space, basis, roots, (ls_operand){0});
}

ls_slice ls_net_transformed_basis(ls_net *net, const ls_basis *basis, ls_packed roots, ls_operand radii) {
    return add_basis(net, LS_POINTS, basis, roots, radii);
}

ls_slice ls_net_look_up(ls_net *net, size_t width) {
    return add_op(net, function_of_length(net, LS_OP_LOOK_UP, LS_EDGES, width), true, false);
}

void ls_net_add(ls_net *net, ls_slice in, size_t width, ls_slice out) {
    add_op(net, (ls_op){LS_OP_ADD, in, .out = out, .components = 1, .width = width}, false, false);
}

void ls_net_linear(ls_net *net, ls_slice in, size_t components, ls_packed weights, ls_matrix matrix,
                   ls_keying key, ls_slice out) {
    const ls_op op = {
        LS_OP_LINEAR,    in, .out = out, .components = components, .key = key, .weights = weights,
        .matrix = matrix};
    add_op(net, op, false, true);
}

void ls_net_activation(ls_net *net, ls_slice in, size_t width, ls_nonlinearity f, double gain, ls_slice out) {
    const ls_op op = {
        LS_OP_ACTIVATION, in,     .out = out,  .kept = ls_net_like(net, in, width).quantity, .components = 1,
        .width = width,   .f = f, .gain = gain};
    add_op(net, op, false, false);
}

void ls_net_multiply(ls_net *net, ls_slice in, size_t components, size_t width, ls_slice factor,
                     ls_slice out) {
    add_op(net, (ls_op){LS_OP_MULTIPLY, in, factor, out, .components = components, .width = width}, false,
           false);
}

void ls_net_scale(ls_net *net, ls_slice in, size_t width, ls_slice scale, ls_slice out) {
    add_op(net, (ls_op){LS_OP_SCALE, in, scale, out, .components = 1, .width = width}, false, false);
}

void ls_net_harmonics(ls_net *net, ls_slice in, size_t l, size_t width, ls_slice out) {
    const ls_slice harmonics = {LS_HARMONICS / LS_PASSES, l * l, 1};
    add_op(net, (ls_op){LS_OP_HARMONICS, in, harmonics, out, .components = ls_components(l), .width = width},
           false, false);
}

ls_slice ls_net_combine(ls_net *net, ls_slice in, size_t width, const ls_combination *combination) {
    const ls_slice out = ls_net_like(net, in, combination->forward.component_count * width);
    return add_op(net, (ls_op){LS_OP_COMBINE, in, .out = out, .width = width, .shape = combination}, false,
                  false);
}

ls_slice ls_net_contract(ls_net *net, ls_slice in, size_t width, ls_slice slots, const ls_contraction *maps) {
    const ls_slice out = ls_net_like(net, in, maps->to_out.component_count * width);
    return add_op(net, (ls_op){LS_OP_CONTRACT, in, slots, out, .width = width, .shape = maps}, false, false);
}

ls_slice ls_net_polynomial(ls_net *net, ls_slice in, size_t width, const ls_polynomial *polynomial,
                           ls_packed coefficients, ls_keying key) {
    const ls_slice out = ls_net_rows(net, LS_ATOMS, polynomial->forward.outputs * width);
    const ls_op op = {LS_OP_POLYNOMIAL,   in, .out = out, .width = width, .key = key, .weights = coefficients,
                      .shape = polynomial};
    return add_op(net, op, false, true);
}

ls_slice ls_net_convolve(ls_net *net, ls_slice node, const ls_convolution_shape *shape,
                         size_t message_width) {
    const ls_slice out = ls_net_rows(net, LS_ATOMS, message_width);
    return add_op(net, (ls_op){LS_OP_CONVOLVE, node, .out = out, .shape = shape}, true, true);
}

#include "potential/program/features.h"

#include <string.h>

#include "base/dtype.h"
#include "potential/program/lower.h"

/* A matrix whose result is a term of the energy. */
typedef struct {
    const ls_op *linear;
    const ls_op *scaling; /* on the way there, which may also sum over edges; or NULL */
} readout;

/* Follows `target` back through sums and scalings, and appends the matrices that write it. */
static void find_readouts(const ls_net *net, ls_slice target, const ls_op *scaling, readout *found,
                          size_t *count) {
    for (const ls_op *op = net->ops; op < net->ops + net->op_count; op++) {
        if (op->out.quantity != target.quantity || op->out.offset != target.offset) continue;
        if (op->kind == LS_OP_LINEAR && *count < net->op_count) found[(*count)++] = (readout){op, scaling};
        if (op->kind == LS_OP_ADD || op->kind == LS_OP_SCALE)
            find_readouts(net, op->in, op->kind == LS_OP_SCALE && !scaling ? op : scaling, found, count);
    }
}

/* The same network, but for what it writes to the output, which gets `width` columns. */
static ls_status copy_hidden_part(const ls_net *net, size_t width, ls_net *copy) {
    LS_CHECK(LS_RESERVE(copy->ops, copy->op_capacity, net->op_count));
    LS_CHECK(LS_RESERVE(copy->quantities, copy->quantity_capacity, net->quantity_count));
    copy->quantity_count = net->quantity_count;
    memcpy(copy->quantities, net->quantities, net->quantity_count * sizeof *net->quantities);
    copy->quantities[ls_net_output().quantity].shape.width = width;

    for (const ls_op *op = net->ops; op < net->ops + net->op_count; op++)
        if (op->out.quantity != ls_net_output().quantity) copy->ops[copy->op_count++] = *op;
    return LS_OK;
}

static void gather_inputs(ls_net *net, const readout *readouts, size_t count, ls_atom_features *features) {
    size_t column = 0;
    for (const readout *r = readouts; r < readouts + count; r++) {
        const size_t inputs = r->linear->matrix.inputs;
        const ls_slice out = ls_part(ls_net_output(), column, 0);
        if (r->scaling)
            ls_net_scale(net, r->linear->in, ls_padded(inputs), r->scaling->other, out);
        else
            ls_net_add(net, r->linear->in, ls_padded(inputs), out);

        for (size_t k = 0; k < inputs; k++)
            features->columns[features->count++] = column + k;
        column += ls_padded(inputs);
    }
}

ls_status ls_lower_features(ls_pool *pool, const ls_net *net, ls_atom_features *features) {
    LS_CHECK(net->status);
    readout *readouts;
    size_t count = 0, width = 0;
    LS_CHECK(LS_ALLOC(readouts, net->op_count));
    find_readouts(net, ls_net_output(), NULL, readouts, &count);
    for (size_t k = 0; k < count; k++)
        width += ls_padded(readouts[k].linear->matrix.inputs);

    ls_net copy = {0};
    ls_status status = LS_OK;
    *features = (ls_atom_features){0};
    if (count == 0) LS_TRY(ls_fail(LS_ERR_ARG, "no matrix of the network leads to its output"));
    LS_TRY(LS_POOL_ALLOC(pool, features->columns, width));
    LS_TRY(copy_hidden_part(net, width, &copy));
    gather_inputs(&copy, readouts, count, features);
    status = ls_lower(pool, &copy, (ls_wanted){.results = LS_IN_VALUE}, &features->routine);
done:
    ls_net_release(&copy);
    free(readouts);
    return status;
}

void ls_pick_features(const ls_atom_features *features, ls_dtype dtype, const void *rows, size_t atom_count,
                      double *picked) {
    const size_t width = features->routine.arrays[LS_OUTPUT].width;
    for (size_t atom = 0; atom < atom_count; atom++)
        for (size_t k = 0; k < features->count; k++)
            picked[atom * features->count + k] =
                ls_real_get(dtype, rows, atom * width + features->columns[k]);
}

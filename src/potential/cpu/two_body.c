#include "potential/cpu/two_body.h"

#include <string.h>

#include "base/team.h"

ls_status ls_two_body_create(ls_pool *pool, const ls_cpu *cpu, const ls_routine *curve, ls_two_body **out) {
    const size_t pairs = cpu->weights->type_count * cpu->weights->type_count;
    const ls_table shape = {cpu, .width = curve->arrays[LS_OUTPUT].width};
    *out = NULL;
    if (!ls_tabulates(cpu->kernels.dtype) ||
        pairs * ls_table_bytes(&shape, LS_COARSEST_TABLE) > LS_TWO_BODY_BYTES)
        return LS_OK;

    LS_CHECK(LS_POOL_ALLOC(pool, *out, 1));
    LS_CHECK(LS_POOL_ALLOC(pool, (*out)->by_pair, pairs));
    LS_CHECK(LS_POOL_ALLOC(pool, (*out)->rows, LS_TWO_BODY_BYTES));
    return ls_table_create(pool, cpu, curve, &(*out)->table);
}

/* It gives up as soon as the tables so far have more than their share of the room. */
static bool make_tables(ls_two_body *self) {
    ls_table *table = &self->table;
    const size_t types = table->cpu->weights->type_count, share = LS_TWO_BODY_BYTES / (types * types);

    self->used_bytes = 0;
    for (size_t pair = 0; pair < types * types; pair++) {
        table->receiver_type = pair / types;
        table->sender_type = pair % types;
        ls_table_fit(table);

        const size_t intervals = ls_table_intervals(table), bytes = ls_table_bytes(table, intervals);
        if (intervals == 0 || self->used_bytes + bytes > share * (pair + 1)) return false;
        self->by_pair[pair] = (ls_pair_table){intervals, self->used_bytes};
        memcpy(self->rows + self->used_bytes, table->rows, bytes);
        self->used_bytes += bytes;
    }
    return true;
}

bool ls_two_body_is_usable(ls_two_body *self, size_t preparations) {
    if (!self) return false;

    if (self->made_for != preparations) {
        ls_lock(&self->making);
        if (self->made_for != preparations) {
            self->usable = make_tables(self);
            ls_table_discard(&self->table);
        }
        self->made_for = preparations;
        ls_unlock(&self->making);
    }
    return self->usable;
}

void ls_two_body_look_up(const ls_two_body *self, const ls_call_context *context, const ls_call *call) {
    const ls_spline_kernels *spline = context->cpu->kernels.spline;
    const ls_graph *graph = context->graph;
    const size_t row_bytes = call->width * context->cpu->kernels.element_size;
    char *values = ls_operand_start(context, &call->out[0], 0),
         *slopes = ls_operand_start(context, &call->out[1], 0);
    int32_t *pairs = context->by_key[LS_BY_BOTH].keys;
    ls_graph_list_keys(graph, LS_BY_BOTH, context->cpu->weights->type_count, context->first_atom,
                       context->rows[LS_ATOMS], pairs);

    for (size_t edge = 0; edge < context->rows[LS_EDGES]; edge++) {
        const ls_pair_table *table = &self->by_pair[pairs[edge]];
        const double length = ls_edge_length(graph, context->first_edge + edge);
        ls_stencil stencil;
        spline->locate(table->intervals, 0, &length, 1, &stencil);
        spline->interpolate(table->intervals, call->width, self->rows + table->start, &stencil,
                            (ls_rows){.count = 1}, values + edge * row_bytes, slopes + edge * row_bytes);
    }
}

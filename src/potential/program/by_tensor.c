#include "potential/program/by_tensor.h"

typedef struct {
    const ls_call *given;
    bool *is_listed; /* by given call */
    ls_calls *calls;
    bool *cuts;
} ordering;

static void list_call(const ordering *self, size_t index, bool is_cut) {
    self->cuts[self->calls->count] = is_cut;
    self->calls->at[self->calls->count++] = self->given[index];
    self->is_listed[index] = true;
}

/* Roughly, the multiply-adds for each atom. */
static size_t cost_of(const ls_call *call) {
    const size_t usual_neighbours = 20;
    const size_t each = call->kind == LS_CALL_OUTER
                            ? call->components * call->matrix.inputs * call->matrix.outputs
                        : call->kind == LS_CALL_CUBIC_TERMS ? call->width * call->cubic->terms
                                                            : call->width;
    return each * (call->space == LS_EDGES ? usual_neighbours : 1);
}

static bool waits_for(const ordering *self, size_t index, size_t tensor) {
    return !self->is_listed[index] && self->given[index].out[0].index == tensor;
}

/* Of the tensors that have calls put off before `end`. SIZE_MAX if there is none. */
static size_t costliest_tensor(const ordering *self, size_t end) {
    size_t found = SIZE_MAX, most = 0;
    for (size_t first = 0; first < end; first++) {
        if (self->is_listed[first]) continue;
        const size_t tensor = self->given[first].out[0].index;
        size_t cost = 1;
        for (size_t index = first; index < end; index++)
            cost += waits_for(self, index, tensor) ? cost_of(&self->given[index]) : 0;
        if (cost > most) found = tensor, most = cost;
    }
    return found;
}

/* Lists the calls before `end` that were put off. */
static void list_sums(const ordering *self, size_t end, bool is_cut) {
    for (size_t tensor; (tensor = costliest_tensor(self, end)) != SIZE_MAX;)
        for (size_t index = 0; index < end; index++) {
            if (!waits_for(self, index, tensor)) continue;
            list_call(self, index, is_cut);
            is_cut = false;
        }
}

ls_status ls_order_by_tensor(ls_pool *pool, const ls_routine *training, ls_by_tensor_routine *out) {
    const size_t count = training->calls.count;
    out->routine = *training;
    out->routine.calls = (ls_calls){.capacity = count};
    ordering self = {training->calls.at, .calls = &out->routine.calls};
    LS_CHECK(LS_POOL_ALLOC(pool, self.is_listed, count));
    LS_CHECK(LS_POOL_ALLOC(pool, self.calls->at, count));
    LS_CHECK(LS_POOL_ALLOC(pool, self.cuts, count));
    out->cuts = self.cuts;

    bool follows_sums = false;
    for (size_t index = 0; index < count; index++) {
        const ls_call *call = &self.given[index];
        if (call->out[0].storage == LS_TERM) continue;
        list_call(&self, index, follows_sums || call->kind == LS_CALL_CONVOLVE);
        follows_sums = call->kind == LS_CALL_CONVOLVE && call->pass == LS_SECOND;
        if (follows_sums) list_sums(&self, index, false);
    }
    list_sums(&self, count, true);
    return LS_OK;
}

#include "potential/program/lean.h"

#include <string.h>

#define NO_ARRAY SIZE_MAX

/* The temporary array of a call's k-th operand, or NO_ARRAY. The outputs come first. */
static size_t array_at(const ls_call *call, size_t k) {
    const ls_operand *operand = LS_OPERAND_OF(call, k);
    return operand->storage == LS_TEMPORARY ? operand->index : NO_ARRAY;
}

static void set_array(ls_call *call, size_t k, size_t array) {
    LS_OPERAND_OF(call, k)->index = (uint32_t)array;
}

static bool writes(const ls_call *call, size_t array) {
    bool found = false;
    for (size_t k = 0; k < LS_MOST_OUTPUTS; k++)
        found |= array_at(call, k) == array;
    return found;
}

/* An array of the routine that is being rewritten. */
typedef struct {
    bool is_costly; /* a convolution or a polynomial writes it */
    bool is_node, is_value, is_kept;
    size_t name; /* where the present stretch has it, or 0 */
} array_state;

typedef struct {
    ls_call call;
    bool is_cut;
} listed_call;

/* Adding cannot fail: the first failure is kept. */
typedef struct {
    const ls_routine *forces;
    ls_status status;
    array_state *arrays;
    bool *has_run; /* by call of `forces`, in the present stretch */

    listed_call *calls;
    ls_array_shape *shapes;
    size_t call_count, call_capacity, shape_count, shape_capacity;
    bool is_cut; /* before the next call */
} rewriter;

static void add_call(rewriter *self, const ls_call *call) {
    if (self->status == LS_OK)
        self->status = LS_RESERVE(self->calls, self->call_capacity, self->call_count + 1);
    if (self->status == LS_OK) self->calls[self->call_count++] = (listed_call){*call, self->is_cut};
    self->is_cut = false;
}

static size_t add_array(rewriter *self, ls_array_shape shape) {
    if (self->status == LS_OK)
        self->status = LS_RESERVE(self->shapes, self->shape_capacity, self->shape_count + 1);
    if (self->status != LS_OK) return 0;
    self->shapes[self->shape_count] = shape;
    return self->shape_count++;
}

/* Forming values again */

static void choose_kept(rewriter *self, bool has_ghosts) {
    const ls_calls *calls = &self->forces->calls;
    for (const ls_call *call = calls->at; call < calls->at + calls->count && call->pass == LS_VALUE; call++) {
        const bool is_costly = call->kind == LS_CALL_CONVOLVE || call->kind == LS_CALL_CUBIC;
        bool follows_costly = false;
        for (size_t k = LS_MOST_OUTPUTS; k < LS_MOST_OPERANDS; k++)
            follows_costly |= array_at(call, k) != NO_ARRAY && self->arrays[array_at(call, k)].is_costly;

        for (size_t k = 0; k < LS_MOST_OUTPUTS && array_at(call, k) != NO_ARRAY; k++) {
            array_state *result = &self->arrays[array_at(call, k)];
            result->is_value = true;
            result->is_costly |= is_costly;
            result->is_kept |= is_costly || follows_costly;
        }

        if (call->kind != LS_CALL_CONVOLVE) continue;
        self->arrays[call->in[LS_NODE].index].is_node = true;
        self->arrays[call->in[LS_NODE].index].is_kept |= has_ghosts;
    }
}

static void start_stretch(rewriter *self) {
    self->is_cut = true;
    memset(self->has_run, 0, self->forces->calls.count * sizeof *self->has_run);
    for (size_t array = 0; array < self->forces->array_count; array++)
        self->arrays[array].name = 0;
}

static void form_again(rewriter *self, size_t array);

/* Points a call at the present stretch's own copies of the values that are not kept. */
static void form_inputs(rewriter *self, ls_call *call) { // NOLINT(misc-no-recursion): within one layer
    for (size_t k = LS_MOST_OUTPUTS; k < LS_MOST_OPERANDS; k++) {
        const size_t array = array_at(call, k);
        if (array == NO_ARRAY || !self->arrays[array].is_value || self->arrays[array].is_kept) continue;
        form_again(self, array);
        set_array(call, k, self->arrays[array].name);
    }
}

static void form_again(rewriter *self, size_t array) { // NOLINT(misc-no-recursion)
    const ls_calls *calls = &self->forces->calls;
    for (size_t index = 0; index < calls->count; index++) {
        if (self->has_run[index] || !writes(&calls->at[index], array)) continue;
        self->has_run[index] = true;
        ls_call call = calls->at[index];
        form_inputs(self, &call);

        for (size_t k = 0; k < LS_MOST_OUTPUTS && array_at(&call, k) != NO_ARRAY; k++) {
            array_state *result = &self->arrays[array_at(&call, k)];
            if (!result->name) result->name = add_array(self, self->forces->arrays[array_at(&call, k)]);
            set_array(&call, k, result->name);
        }
        add_call(self, &call);
    }
}

/* The adjoint of the message that the next reverse convolution reads. */
static size_t next_message(const ls_calls *calls, size_t index) {
    while (++index < calls->count)
        if (calls->at[index].kind == LS_CALL_CONVOLVE) return calls->at[index].in[LS_MESSAGE_ADJOINT].index;
    return NO_ARRAY;
}

/* Notes that the present stretch has a forward call's results. The last layer's reverse pass starts in
 * that same stretch, and need not form them again. */
static void note_results(rewriter *self, size_t index) {
    const ls_calls *calls = &self->forces->calls;
    for (size_t k = 0; k < LS_MOST_OUTPUTS; k++) {
        const size_t array = array_at(&calls->at[index], k);
        if (array == NO_ARRAY) continue;
        self->arrays[array].name = array;
        for (size_t earlier = 0; earlier <= index; earlier++)
            self->has_run[earlier] |= writes(&calls->at[earlier], array);
    }
}

static void list_calls(rewriter *self, bool has_ghosts) {
    const ls_calls *calls = &self->forces->calls;
    size_t message = NO_ARRAY;
    for (size_t index = 0; index < calls->count; index++) {
        ls_call call = calls->at[index];
        const bool convolves = call.kind == LS_CALL_CONVOLVE, is_reverse = call.pass == LS_ADJOINT;
        const bool starts_message = message != NO_ARRAY && writes(&call, message);
        if (index == 0 || convolves || starts_message) start_stretch(self);
        if (starts_message) message = NO_ARRAY;
        if (convolves && is_reverse) message = next_message(calls, index);

        if (is_reverse) form_inputs(self, &call);
        add_call(self, &call);
        if (convolves && is_reverse && has_ghosts) start_stretch(self);
        if (!is_reverse) note_results(self, index);
    }
}

/* Adjoints in their values' places */

typedef struct {
    size_t first, last; /* calls */
} use;

static void find_uses(const listed_call *calls, size_t count, use *uses) {
    for (size_t index = count; index-- > 0;)
        for (size_t k = 0; k < LS_MOST_OPERANDS; k++) {
            const size_t array = array_at(&calls[index].call, k);
            if (array != NO_ARRAY) uses[array] = (use){index, ls_max_size(uses[array].last, index)};
        }
}

/* Ends the stretch of the calls from `first` to `end`, by moving adjoints into the values that die in it.
 * A value may be read until its adjoint is complete, so the adjoint is made in the block and then copied. */
static void move_adjoints(rewriter *self, const use *uses, size_t first, size_t end) {
    for (size_t value = LS_GIVEN_ARRAYS; value < self->forces->array_count; value++) {
        const size_t adjoint = value + LS_ADJOINT - LS_VALUE, width = self->forces->arrays[value].width;
        if (value % LS_PASSES != LS_VALUE || !self->arrays[value].is_kept || self->arrays[value].is_node)
            continue;
        const bool value_ends =
            uses[value].first < first && uses[value].last >= first && uses[value].last < end;
        if (!value_ends || uses[adjoint].first < first || uses[adjoint].first >= end ||
            uses[adjoint].last < end)
            continue;

        add_call(self, &(ls_call){LS_CALL_ADD, LS_ADJOINT, self->forces->arrays[value].space, .components = 1,
                                  .width = width,
                                  .out = {ls_operand_at(ls_operand_in(LS_TEMPORARY, value), 0, width)},
                                  .in = {ls_operand_at(ls_operand_in(LS_TEMPORARY, adjoint), 0, width)}});
        self->arrays[adjoint].name = value;
    }
}

/* Lists the calls anew, with those moves, and with each moved adjoint under its value's name. */
static ls_status reuse_values(rewriter *self, ls_pool *scratch) {
    use *uses;
    LS_CHECK(LS_POOL_ALLOC(scratch, uses, self->shape_count));
    listed_call *calls = self->calls;
    const size_t count = self->call_count;
    find_uses(calls, count, uses);

    self->calls = NULL;
    self->call_count = self->call_capacity = 0;
    start_stretch(self);

    for (size_t index = 0, first = 0; index < count; index++) {
        if (index && calls[index].is_cut) {
            move_adjoints(self, uses, first, index);
            first = index;
        }
        for (size_t k = 0; k < LS_MOST_OPERANDS; k++) {
            const size_t array = array_at(&calls[index].call, k);
            if (array < self->forces->array_count && self->arrays[array].name)
                set_array(&calls[index].call, k, self->arrays[array].name);
        }
        self->is_cut = calls[index].is_cut;
        add_call(self, &calls[index].call);
    }

    free(calls);
    return self->status;
}

static ls_status deliver(ls_pool *pool, const rewriter *self, ls_lean_routine *lean) {
    ls_call *calls;
    ls_array_shape *shapes;
    LS_CHECK(LS_POOL_ALLOC(pool, calls, self->call_count));
    LS_CHECK(LS_POOL_ALLOC(pool, shapes, self->shape_count));
    LS_CHECK(LS_POOL_ALLOC(pool, lean->cuts, self->call_count));

    for (size_t array = 0; array < self->shape_count; array++)
        shapes[array] = self->shapes[array];
    for (size_t index = 0; index < self->call_count; index++) {
        calls[index] = self->calls[index].call;
        lean->cuts[index] = self->calls[index].is_cut;
    }

    lean->routine = *self->forces;
    lean->routine.calls = (ls_calls){calls, self->call_count, self->call_count};
    lean->routine.second_half = self->call_count;
    lean->routine.arrays = shapes;
    lean->routine.array_count = self->shape_count;
    return LS_OK;
}

ls_status ls_make_lean(ls_pool *pool, const ls_routine *forces, bool has_ghosts, ls_lean_routine *lean) {
    rewriter self = {.forces = forces};
    ls_pool scratch = {0};
    ls_status status = LS_OK;

    LS_TRY(LS_POOL_ALLOC(&scratch, self.arrays, forces->array_count));
    LS_TRY(LS_POOL_ALLOC(&scratch, self.has_run, forces->calls.count));
    for (size_t array = 0; array < forces->array_count; array++)
        add_array(&self, forces->arrays[array]);

    choose_kept(&self, has_ghosts);
    list_calls(&self, has_ghosts);
    LS_TRY(self.status);
    LS_TRY(reuse_values(&self, &scratch));
    LS_TRY(deliver(pool, &self, lean));
done:
    free(self.calls);
    free(self.shapes);
    ls_pool_release(&scratch);
    return status;
}

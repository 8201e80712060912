#include "engine/sum/sum.h"

#include <string.h>

#include "base/memory.h"

/* One worker's running sum of one tensor. When its limbs are full, the terms go on in the next bank. */
typedef struct bank {
    char *limbs;
    int8_t *levels;
    size_t terms;
    struct bank *next;
} bank;

typedef struct {
    ls_sum_tensor declared;
    size_t element_size, blocks;
    const ls_sum_kernels *kernels;
    const char *kept;
    int8_t *kept_levels;
} tensor_state;

typedef struct {
    ls_pool pool;
    bank *banks; /* [tensors] */
} worker_state;

struct ls_sum {
    ls_pool pool;
    size_t tensor_count, worker_count, ranks;
    tensor_state *tensors;
    worker_state *workers;
};

static size_t block_bytes(const tensor_state *tensor) {
    return tensor->element_size * LS_LIMBS * LS_BLOCK;
}

/* Gives banks[count] the memory for tensors[count]. They share one allocation: only a large one leaves its
 * pages untouched. */
static ls_status open_banks(ls_pool *pool, const tensor_state *tensors, size_t count, bank **banks) {
    size_t blocks = 0, bytes = 0;
    for (size_t t = 0; t < count; t++) {
        blocks += tensors[t].blocks;
        bytes += tensors[t].blocks * block_bytes(&tensors[t]);
    }
    char *limbs;
    int8_t *levels;
    LS_CHECK(LS_POOL_ALLOC(pool, limbs, bytes));
    LS_CHECK(LS_POOL_ALLOC(pool, levels, blocks));
    LS_CHECK(LS_POOL_ALLOC(pool, *banks, count));
    for (size_t t = 0; t < count; t++) {
        (*banks)[t] = (bank){.limbs = limbs, .levels = levels};
        limbs += tensors[t].blocks * block_bytes(&tensors[t]);
        levels += tensors[t].blocks;
    }
    return LS_OK;
}

static ls_status allocate(ls_sum *sum, const ls_sum_tensor *tensors, ls_isa isa) {
    LS_CHECK(LS_POOL_ALLOC(&sum->pool, sum->tensors, sum->tensor_count));
    for (size_t t = 0; t < sum->tensor_count; t++) {
        tensor_state *tensor = &sum->tensors[t];
        *tensor = (tensor_state){.declared = tensors[t],
                                 .element_size = ls_dtype_size(tensors[t].dtype),
                                 .blocks = ls_divide_up(tensors[t].count, LS_BLOCK),
                                 .kernels = ls_sum_kernels_for(isa, tensors[t].dtype)};
        LS_CHECK(LS_POOL_ALLOC(&sum->pool, tensor->kept_levels, tensor->blocks));
    }
    LS_CHECK(LS_POOL_ALLOC(&sum->pool, sum->workers, sum->worker_count));
    for (worker_state *worker = sum->workers; worker < sum->workers + sum->worker_count; worker++)
        LS_CHECK(open_banks(&worker->pool, sum->tensors, sum->tensor_count, &worker->banks));
    return LS_OK;
}

ls_status ls_sum_create(const ls_sum_tensor *tensors, size_t count, size_t workers, size_t ranks, ls_isa isa,
                        ls_sum **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    **out = (ls_sum){.tensor_count = count, .worker_count = workers, .ranks = ranks};
    const ls_status status = allocate(*out, tensors, isa);
    if (status != LS_OK) {
        ls_sum_destroy(*out);
        *out = NULL;
    }
    return status;
}

void ls_sum_destroy(ls_sum *sum) {
    if (!sum) return;
    for (size_t w = 0; sum->workers && w < sum->worker_count; w++)
        ls_pool_release(&sum->workers[w].pool);
    ls_pool_release(&sum->pool);
    free(sum);
}

void ls_sum_clear(ls_sum *sum) {
    for (size_t w = 0; w < sum->worker_count; w++)
        for (size_t t = 0; t < sum->tensor_count; t++)
            for (bank *b = &sum->workers[w].banks[t]; b && b->terms; b = b->next)
                b->terms = 0;
    for (size_t t = 0; t < sum->tensor_count; t++)
        sum->tensors[t].kept = NULL;
}

static ls_status not_finite(const tensor_state *tensor) {
    return ls_fail(LS_ERR_NUMERIC, "the gradient of %s is not finite", tensor->declared.name);
}

ls_status ls_sum_add(ls_sum *sum, size_t worker, size_t tensor, const void *terms) {
    const tensor_state *state = &sum->tensors[tensor];
    bank *b = &sum->workers[worker].banks[tensor];
    for (; b->terms == LS_MOST_TERMS; b = b->next)
        if (!b->next) LS_CHECK(open_banks(&sum->workers[worker].pool, state, 1, &b->next));
    if (b->terms++ == 0) memset(b->levels, 0, state->blocks);
    return state->kernels->add(b->limbs, b->levels, terms, state->declared.count) ? LS_OK : not_finite(state);
}

ls_status ls_sum_keep(ls_sum *sum, size_t tensor, const void *terms) {
    tensor_state *state = &sum->tensors[tensor];
    if (!state->kernels->measure(state->kept_levels, terms, state->declared.count)) return not_finite(state);
    state->kept = terms;
    return LS_OK;
}

const void *ls_sum_kept(const ls_sum *sum, size_t tensor) {
    return sum->tensors[tensor].kept;
}

static void raise_levels(int8_t *restrict levels, const int8_t *restrict other, size_t blocks) {
    for (size_t i = 0; i < blocks; i++)
        levels[i] = (int8_t)(other[i] > levels[i] ? other[i] : levels[i]);
}

int8_t ls_sum_use(const ls_sum *sum, size_t tensor) {
    const tensor_state *state = &sum->tensors[tensor];
    size_t terms = state->kept != NULL;
    for (size_t w = 0; w < sum->worker_count; w++)
        for (const bank *b = &sum->workers[w].banks[tensor]; b && b->terms; b = b->next)
            terms += b->terms;
    if (terms == 0) return LS_UNUSED;
    if (state->declared.dtype != LS_F32) return LS_USED_WIDE;
    if (terms == 1 && state->kept && sum->ranks <= LS_MOST_AT_HAND) return LS_USED_ONCE;
    /* No rank knows the others' counts, so each keeps within an equal share of what a packed total holds. */
    return terms * sum->ranks <= LS_MOST_TERMS ? LS_USED_PACKED : LS_USED_WIDE;
}

void ls_sum_levels(const ls_sum *sum, size_t tensor, int8_t *levels) {
    const tensor_state *state = &sum->tensors[tensor];
    memset(levels, 0, state->blocks);
    if (state->kept) raise_levels(levels, state->kept_levels, state->blocks);
    for (size_t w = 0; w < sum->worker_count; w++)
        for (const bank *b = &sum->workers[w].banks[tensor]; b && b->terms; b = b->next)
            raise_levels(levels, b->levels, state->blocks);
}

void ls_sum_pack(const ls_sum *sum, size_t tensor, size_t block, int level, bool packed, int64_t *totals) {
    const tensor_state *state = &sum->tensors[tensor];
    const size_t count = ls_min_size(LS_BLOCK, state->declared.count - block * LS_BLOCK);
    memset(totals, 0, (packed ? 1 : LS_LIMBS) * count * sizeof *totals);
    for (size_t w = 0; w < sum->worker_count; w++)
        for (const bank *b = &sum->workers[w].banks[tensor]; b && b->terms; b = b->next)
            if (b->levels[block] != 0)
                state->kernels->collect(totals, packed, b->limbs + block * block_bytes(state),
                                        (size_t)(level - b->levels[block]), count);
    if (!state->kept || state->kept_levels[block] == 0) return;

    _Alignas(LS_ALIGNMENT) int64_t limbs[LS_LIMBS * LS_BLOCK];
    int8_t own = 0;
    (void)state->kernels->add(limbs, &own, state->kept + block * LS_BLOCK * state->element_size, count);
    state->kernels->collect(totals, packed, limbs, (size_t)(level - own), count);
}

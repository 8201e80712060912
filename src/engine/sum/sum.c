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

/* Limbs are three times the size of a term, and are read and written again for each. So a worker holds copies
 * of its last few float32 terms, and a step with no more than that never touches its limbs. */
enum { HELD_TERMS = 4, HELD_BYTES = 32 << 20 /* for each worker */ };

typedef struct {
    float *terms;   /* [HELD_TERMS, elements], or NULL */
    int8_t *levels; /* [HELD_TERMS, blocks] */
    size_t count;
} holding;

typedef struct {
    ls_sum_tensor declared;
    size_t element_size, blocks;
    const ls_sum_kernels *kernels;
    const char *kept;
    int8_t *kept_levels;
} tensor_state;

typedef struct {
    ls_pool pool;
    bank *banks;   /* [tensors] */
    holding *held; /* [tensors] */
    size_t held_bytes;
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
    for (worker_state *worker = sum->workers; worker < sum->workers + sum->worker_count; worker++) {
        LS_CHECK(open_banks(&worker->pool, sum->tensors, sum->tensor_count, &worker->banks));
        LS_CHECK(LS_POOL_ALLOC(&worker->pool, worker->held, sum->tensor_count));
    }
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
        for (size_t t = 0; t < sum->tensor_count; t++) {
            sum->workers[w].held[t].count = 0;
            for (bank *b = &sum->workers[w].banks[t]; b && b->terms; b = b->next)
                b->terms = 0;
        }
    for (size_t t = 0; t < sum->tensor_count; t++)
        sum->tensors[t].kept = NULL;
}

static ls_status not_finite(const tensor_state *tensor) {
    return ls_fail(LS_ERR_NUMERIC, "the gradient of %s is not finite", tensor->declared.name);
}

/* Counts `terms` more in the first of the worker's banks that has room for them. */
static ls_status open_bank(worker_state *worker, const tensor_state *state, size_t tensor, size_t terms,
                           bank **out) {
    bank *b = &worker->banks[tensor];
    for (; b->terms + terms > LS_MOST_TERMS; b = b->next)
        if (!b->next) LS_CHECK(open_banks(&worker->pool, state, 1, &b->next));
    if (b->terms == 0) memset(b->levels, 0, state->blocks);
    b->terms += terms;
    *out = b;
    return LS_OK;
}

static size_t block_length(const tensor_state *state, size_t block) {
    return ls_min_size(LS_BLOCK, state->declared.count - block * LS_BLOCK);
}

static const float *held_block(const tensor_state *state, const holding *held, size_t term, size_t block) {
    return held->terms + (term * state->blocks + block) * LS_BLOCK;
}

static ls_status bank_held(worker_state *worker, const tensor_state *state, size_t tensor) {
    holding *held = &worker->held[tensor];
    bank *b;
    LS_CHECK(open_bank(worker, state, tensor, held->count, &b));
    for (size_t block = 0; block < state->blocks; block++)
        for (size_t k = 0; k < held->count; k++)
            if (held->levels[k * state->blocks + block] != 0)
                (void)state->kernels->add(b->limbs + block * block_bytes(state), b->levels + block,
                                          held_block(state, held, k, block), block_length(state, block));
    held->count = 0;
    return LS_OK;
}

static ls_status hold(worker_state *worker, const tensor_state *state, size_t tensor, const float *terms) {
    holding *held = &worker->held[tensor];
    if (held->count == HELD_TERMS) LS_CHECK(bank_held(worker, state, tensor));
    int8_t *levels = held->levels + held->count * state->blocks;
    if (!state->kernels->measure(levels, terms, state->declared.count)) return not_finite(state);
    memcpy(held->terms + held->count++ * state->blocks * LS_BLOCK, terms,
           state->declared.count * sizeof *terms);
    return LS_OK;
}

ls_status ls_sum_add(ls_sum *sum, size_t worker, size_t tensor, const void *terms) {
    const tensor_state *state = &sum->tensors[tensor];
    worker_state *own = &sum->workers[worker];
    holding *held = &own->held[tensor];
    const size_t elements = HELD_TERMS * state->blocks * LS_BLOCK;
    if (!held->terms && state->declared.dtype == LS_F32 &&
        own->held_bytes + elements * sizeof(float) <= HELD_BYTES) {
        LS_CHECK(LS_POOL_ALLOC(&own->pool, held->levels, HELD_TERMS * state->blocks));
        LS_CHECK(LS_POOL_ALLOC(&own->pool, held->terms, elements));
        own->held_bytes += elements * sizeof(float);
    }
    if (held->terms) return hold(own, state, tensor, terms);
    bank *b;
    LS_CHECK(open_bank(own, state, tensor, 1, &b));
    return state->kernels->add(b->limbs, b->levels, terms, state->declared.count) ? LS_OK : not_finite(state);
}

ls_status ls_sum_adopt(ls_sum *sum, size_t worker, size_t tensor, size_t terms, void **limbs,
                       int8_t **levels) {
    bank *b; /* only an empty one has room for the most */
    LS_CHECK(open_bank(&sum->workers[worker], &sum->tensors[tensor], tensor, LS_MOST_TERMS, &b));
    b->terms = terms;
    *limbs = b->limbs;
    *levels = b->levels;
    return LS_OK;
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
    for (size_t w = 0; w < sum->worker_count; w++) {
        terms += sum->workers[w].held[tensor].count;
        for (const bank *b = &sum->workers[w].banks[tensor]; b && b->terms; b = b->next)
            terms += b->terms;
    }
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
    for (size_t w = 0; w < sum->worker_count; w++) {
        const holding *held = &sum->workers[w].held[tensor];
        for (size_t k = 0; k < held->count; k++)
            raise_levels(levels, held->levels + k * state->blocks, state->blocks);
        for (const bank *b = &sum->workers[w].banks[tensor]; b && b->terms; b = b->next)
            raise_levels(levels, b->levels, state->blocks);
    }
}

/* Adds blocks of terms that are in no limbs. */
static void collect_terms(const tensor_state *state, const void *const *terms, size_t term_count, int level,
                          bool packed, size_t count, int64_t *totals) {
    if (term_count == 0) return;
    if (packed) {
        state->kernels->collect_at_hand(totals, (const float *const *)terms, term_count, level, count);
        return;
    }
    _Alignas(LS_ALIGNMENT) int64_t limbs[LS_LIMBS * LS_BLOCK];
    int8_t own = 0;
    for (size_t k = 0; k < term_count; k++)
        (void)state->kernels->add(limbs, &own, terms[k], count);
    state->kernels->collect(totals, packed, limbs, (size_t)(level - own), count);
}

void ls_sum_pack(const ls_sum *sum, size_t tensor, size_t block, int level, bool packed, int64_t *totals) {
    const tensor_state *state = &sum->tensors[tensor];
    const size_t count = block_length(state, block);
    const void *terms[LS_MOST_AT_HAND];
    size_t term_count = 0;
    memset(totals, 0, (packed ? 1 : LS_LIMBS) * count * sizeof *totals);
    if (state->kept && state->kept_levels[block] != 0)
        terms[term_count++] = state->kept + block * LS_BLOCK * state->element_size;
    for (size_t w = 0; w < sum->worker_count; w++) {
        for (const bank *b = &sum->workers[w].banks[tensor]; b && b->terms; b = b->next)
            if (b->levels[block] != 0)
                state->kernels->collect(totals, packed, b->limbs + block * block_bytes(state),
                                        (size_t)(level - b->levels[block]), count);
        const holding *held = &sum->workers[w].held[tensor];
        for (size_t k = 0; k < held->count; k++)
            if (held->levels[k * state->blocks + block] != 0)
                terms[term_count++] = held_block(state, held, k, block);
        if (term_count + HELD_TERMS <= LS_MOST_AT_HAND) continue;
        collect_terms(state, terms, term_count, level, packed, count, totals);
        term_count = 0;
    }
    collect_terms(state, terms, term_count, level, packed, count, totals);
}

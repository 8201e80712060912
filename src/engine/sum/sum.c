#include "engine/sum/sum.h"

#include <stdatomic.h>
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

/* One worker's terms of one tensor. */
typedef struct {
    size_t step; /* in which it last had any */
    bank *banks;
    holding held;
} worker_terms;

/* Workers keep a tensor's tally as they add, so that no thread has to visit them all afterwards. */
typedef struct {
    _Alignas(LS_ALIGNMENT) ls_sum_tensor declared;
    size_t element_size, blocks;
    const ls_sum_kernels *kernels;
    const char *kept;
    int8_t *kept_levels;

    atomic_size_t terms, giver_count;
    worker_terms **givers; /* [workers]: those that have terms in this step */
    atomic_schar *levels;  /* [blocks], of all but what was adopted */
    atomic_bool has_adopted;
} tensor_state;

typedef struct {
    ls_pool pool;
    worker_terms *terms; /* [tensors] */
    size_t held_bytes;
} worker_state;

struct ls_sum {
    ls_pool pool;
    size_t tensor_count, worker_count, ranks;
    size_t step; /* from 1 */
    tensor_state *tensors;
    worker_state *workers;
};

static size_t block_bytes(const tensor_state *tensor) {
    return tensor->element_size * LS_LIMBS * LS_BLOCK;
}

/* Gives banks[count] the memory for tensors[count]. They share one allocation, because only a large one
 * leaves its pages untouched. */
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
        LS_CHECK(LS_POOL_ALLOC(&sum->pool, tensor->levels, tensor->blocks));
        // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
        LS_CHECK(LS_POOL_ALLOC(&sum->pool, tensor->givers, sum->worker_count));
    }

    LS_CHECK(LS_POOL_ALLOC(&sum->pool, sum->workers, sum->worker_count));
    for (worker_state *worker = sum->workers; worker < sum->workers + sum->worker_count; worker++) {
        bank *banks;
        LS_CHECK(open_banks(&worker->pool, sum->tensors, sum->tensor_count, &banks));
        LS_CHECK(LS_POOL_ALLOC(&worker->pool, worker->terms, sum->tensor_count));
        for (size_t t = 0; t < sum->tensor_count; t++)
            worker->terms[t].banks = &banks[t];
    }
    return LS_OK;
}

ls_status ls_sum_create(const ls_sum_tensor *tensors, size_t count, size_t workers, size_t ranks, ls_isa isa,
                        ls_sum **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    **out = (ls_sum){.tensor_count = count, .worker_count = workers, .ranks = ranks, .step = 1};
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
    sum->step++;
    for (tensor_state *state = sum->tensors; state < sum->tensors + sum->tensor_count; state++) {
        if (state->terms == 0) continue;
        state->kept = NULL;
        atomic_store_explicit(&state->terms, 0, memory_order_relaxed);
        atomic_store_explicit(&state->giver_count, 0, memory_order_relaxed);
        atomic_store_explicit(&state->has_adopted, false, memory_order_relaxed);
        for (size_t block = 0; block < state->blocks; block++)
            atomic_store_explicit(&state->levels[block], 0, memory_order_relaxed);
    }
}

static ls_status not_finite(const tensor_state *tensor) {
    return ls_fail(LS_ERR_NUMERIC, "the gradient of %s is not finite", tensor->declared.name);
}

/* Counts `terms` more from a worker. With its first of a step, it drops those of an earlier one. */
static worker_terms *count_terms(ls_sum *sum, size_t worker, size_t tensor, size_t terms) {
    tensor_state *state = &sum->tensors[tensor];
    worker_terms *own = &sum->workers[worker].terms[tensor];
    state->terms += terms;
    if (own->step == sum->step) return own;

    own->step = sum->step;
    own->held.count = 0;
    for (bank *b = own->banks; b && b->terms; b = b->next)
        b->terms = 0;
    state->givers[state->giver_count++] = own;
    return own;
}

static void raise_levels(tensor_state *state, const int8_t *levels) {
    for (size_t block = 0; block < state->blocks; block++) {
        signed char seen = atomic_load_explicit(&state->levels[block], memory_order_relaxed);
        while (seen < levels[block] &&
               !atomic_compare_exchange_weak(&state->levels[block], &seen, levels[block])) {
        }
    }
}

/* Counts `terms` more in the first of the banks that has room for them. */
static ls_status open_bank(ls_pool *pool, const tensor_state *state, bank *b, size_t terms, bank **out) {
    for (; b->terms + terms > LS_MOST_TERMS; b = b->next)
        if (!b->next) LS_CHECK(open_banks(pool, state, 1, &b->next));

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

static ls_status bank_held(ls_pool *pool, const tensor_state *state, worker_terms *own) {
    holding *held = &own->held;
    bank *b;
    LS_CHECK(open_bank(pool, state, own->banks, held->count, &b));
    for (size_t block = 0; block < state->blocks; block++)
        for (size_t k = 0; k < held->count; k++)
            if (held->levels[k * state->blocks + block] != 0)
                (void)state->kernels->add(b->limbs + block * block_bytes(state), b->levels + block,
                                          held_block(state, held, k, block), block_length(state, block));
    held->count = 0;
    return LS_OK;
}

static ls_status hold(ls_pool *pool, tensor_state *state, worker_terms *own, const float *terms) {
    holding *held = &own->held;
    if (held->count == HELD_TERMS) LS_CHECK(bank_held(pool, state, own));

    int8_t *levels = held->levels + held->count * state->blocks;
    if (!state->kernels->measure(levels, terms, state->declared.count)) return not_finite(state);
    memcpy(held->terms + held->count++ * state->blocks * LS_BLOCK, terms,
           state->declared.count * sizeof *terms);
    raise_levels(state, levels);
    return LS_OK;
}

ls_status ls_sum_add(ls_sum *sum, size_t worker, size_t tensor, const void *terms) {
    tensor_state *state = &sum->tensors[tensor];
    worker_state *giver = &sum->workers[worker];
    worker_terms *own = count_terms(sum, worker, tensor, 1);

    const size_t elements = HELD_TERMS * state->blocks * LS_BLOCK;
    if (!own->held.terms && state->declared.dtype == LS_F32 &&
        giver->held_bytes + elements * sizeof(float) <= HELD_BYTES) {
        LS_CHECK(LS_POOL_ALLOC(&giver->pool, own->held.levels, HELD_TERMS * state->blocks));
        LS_CHECK(LS_POOL_ALLOC(&giver->pool, own->held.terms, elements));
        giver->held_bytes += elements * sizeof(float);
    }
    if (own->held.terms) return hold(&giver->pool, state, own, terms);

    bank *b;
    LS_CHECK(open_bank(&giver->pool, state, own->banks, 1, &b));
    const bool is_finite = state->kernels->add(b->limbs, b->levels, terms, state->declared.count);
    raise_levels(state, b->levels);
    return is_finite ? LS_OK : not_finite(state);
}

ls_status ls_sum_adopt(ls_sum *sum, size_t worker, size_t tensor, size_t terms, void **limbs,
                       int8_t **levels) {
    tensor_state *state = &sum->tensors[tensor];
    const worker_terms *own = count_terms(sum, worker, tensor, terms);
    state->has_adopted = true;

    bank *b; /* only an empty one has room for the most */
    LS_CHECK(open_bank(&sum->workers[worker].pool, state, own->banks, LS_MOST_TERMS, &b));
    b->terms = terms;
    *limbs = b->limbs;
    *levels = b->levels;
    return LS_OK;
}

ls_status ls_sum_keep(ls_sum *sum, size_t tensor, const void *terms) {
    tensor_state *state = &sum->tensors[tensor];
    if (!state->kernels->measure(state->kept_levels, terms, state->declared.count)) return not_finite(state);
    state->kept = terms;
    state->terms++;
    raise_levels(state, state->kept_levels);
    return LS_OK;
}

const void *ls_sum_kept(const ls_sum *sum, size_t tensor) {
    return sum->tensors[tensor].kept;
}

int8_t ls_sum_use(const ls_sum *sum, size_t tensor) {
    const tensor_state *state = &sum->tensors[tensor];
    const size_t terms = state->terms;
    if (terms == 0) return LS_UNUSED;
    if (state->declared.dtype != LS_F32) return LS_USED_WIDE;
    if (terms == 1 && state->kept && sum->ranks <= LS_MOST_AT_HAND) return LS_USED_ONCE;

    /* No rank knows the others' counts, so each keeps within an equal share of what a packed total holds. */
    return terms * sum->ranks <= LS_MOST_TERMS ? LS_USED_PACKED : LS_USED_WIDE;
}

void ls_sum_levels(const ls_sum *sum, size_t tensor, int8_t *levels) {
    const tensor_state *state = &sum->tensors[tensor];
    for (size_t block = 0; block < state->blocks; block++)
        levels[block] = atomic_load_explicit(&state->levels[block], memory_order_relaxed);

    for (size_t g = 0; state->has_adopted && g < state->giver_count; g++)
        for (const bank *b = state->givers[g]->banks; b && b->terms; b = b->next)
            for (size_t block = 0; block < state->blocks; block++)
                if (b->levels[block] > levels[block]) levels[block] = b->levels[block];
}

/* These two append the blocks that are not all zero to terms[count], and return the new count. */

static size_t list_kept(const tensor_state *state, size_t block, const void **terms, size_t count) {
    if (state->kept && state->kept_levels[block] != 0)
        terms[count++] = state->kept + block * LS_BLOCK * state->element_size;
    return count;
}

static size_t list_held(const tensor_state *state, const holding *held, size_t block, const void **terms,
                        size_t count) {
    for (size_t k = 0; k < held->count; k++)
        if (held->levels[k * state->blocks + block] != 0) terms[count++] = held_block(state, held, k, block);
    return count;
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
    size_t term_count = list_kept(state, block, terms, 0);

    memset(totals, 0, (packed ? 1 : LS_LIMBS) * count * sizeof *totals);

    for (size_t g = 0; g < state->giver_count; g++) {
        for (const bank *b = state->givers[g]->banks; b && b->terms; b = b->next)
            if (b->levels[block] != 0)
                state->kernels->collect(totals, packed, b->limbs + block * block_bytes(state),
                                        (size_t)(level - b->levels[block]), count);
        term_count = list_held(state, &state->givers[g]->held, block, terms, term_count);

        if (term_count + HELD_TERMS <= LS_MOST_AT_HAND) continue;
        collect_terms(state, terms, term_count, level, packed, count, totals);
        term_count = 0;
    }
    collect_terms(state, terms, term_count, level, packed, count, totals);
}

void ls_sum_alone(const ls_sum *sum, size_t tensor, size_t block, int level, bool packed, double divisor,
                  void *values) {
    const tensor_state *state = &sum->tensors[tensor];
    const size_t count = block_length(state, block);
    const void *terms[LS_MOST_AT_HAND];
    size_t term_count = list_kept(state, block, terms, 0);
    bool are_at_hand = packed && state->terms <= LS_MOST_AT_HAND;
    for (size_t g = 0; are_at_hand && g < state->giver_count; g++) {
        are_at_hand = state->givers[g]->banks->terms == 0;
        term_count = list_held(state, &state->givers[g]->held, block, terms, term_count);
    }
    if (are_at_hand) {
        state->kernels->sum_at_hand(values, (const float *const *)terms, term_count, level, count, divisor);
        return;
    }

    _Alignas(LS_ALIGNMENT) int64_t totals[LS_LIMBS * LS_BLOCK];
    ls_sum_pack(sum, tensor, block, level, packed, totals);
    state->kernels->round(values, totals, packed, level, count, divisor);
}

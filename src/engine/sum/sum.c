#include "engine/sum/sum.h"

#include <string.h>

#include "base/memory.h"
#include "base/team.h"
#include "engine/sum/kernels.h"

enum { PIECE_BLOCKS = 32 };
#define MOST_ELEMENTS ((size_t)1 << 40) /* in a tensor, so that no count of bytes overflows */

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
    int8_t *levels;
    char *result;
} tensor_state;

typedef struct {
    ls_pool pool;
    bank *banks; /* [tensors] */
} worker_state;

/* A thread's task: up to PIECE_BLOCKS blocks of one tensor. */
typedef struct {
    size_t tensor, first_block, end_block;
    size_t first_total;
} piece;

struct ls_sum {
    ls_pool pool;
    size_t tensor_count, worker_count, ranks;
    tensor_state *tensors;
    worker_state *workers;
    int8_t *uses;
    piece *pieces;
    size_t piece_count;
    int64_t *totals;
};

static size_t block_bytes(const tensor_state *tensor) {
    return tensor->element_size * LS_LIMBS * LS_BLOCK;
}

static size_t block_length(const tensor_state *tensor, size_t block) {
    return ls_min_size(LS_BLOCK, tensor->declared.count - block * LS_BLOCK);
}

static size_t result_bytes(const tensor_state *tensor) {
    return ls_round_up(tensor->declared.count * tensor->element_size, LS_ALIGNMENT);
}

/* Gives banks[count] the memory for tensors[count]. Here and for the results, all tensors share one
 * allocation: only a large one leaves its pages untouched. */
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

static ls_status allocate_results(ls_sum *sum) {
    size_t pieces = 0, blocks = 0, bytes = 0;
    for (const tensor_state *tensor = sum->tensors; tensor < sum->tensors + sum->tensor_count; tensor++) {
        pieces += ls_divide_up(tensor->blocks, PIECE_BLOCKS);
        blocks += tensor->blocks;
        bytes += result_bytes(tensor);
    }
    char *results;
    int8_t *levels;
    LS_CHECK(LS_POOL_ALLOC(&sum->pool, results, bytes));
    LS_CHECK(LS_POOL_ALLOC(&sum->pool, levels, blocks));
    for (tensor_state *tensor = sum->tensors; tensor < sum->tensors + sum->tensor_count; tensor++) {
        tensor->result = results;
        tensor->levels = levels;
        results += result_bytes(tensor);
        levels += tensor->blocks;
    }
    if (sum->ranks > 1) LS_CHECK(LS_POOL_ALLOC(&sum->pool, sum->totals, blocks * LS_LIMBS * LS_BLOCK));
    return LS_POOL_ALLOC(&sum->pool, sum->pieces, pieces);
}

static ls_status allocate(ls_sum *sum, const ls_sum_tensor *tensors, ls_isa isa) {
    LS_CHECK(LS_POOL_ALLOC(&sum->pool, sum->tensors, sum->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(&sum->pool, sum->uses, sum->tensor_count));
    LS_CHECK(LS_POOL_ALLOC(&sum->pool, sum->workers, sum->worker_count));
    for (size_t t = 0; t < sum->tensor_count; t++) {
        if (tensors[t].count > MOST_ELEMENTS)
            return ls_fail(LS_ERR_ARG, "tensor %s has %zu elements; the limit is 2^40", tensors[t].name,
                           tensors[t].count);
        sum->tensors[t] = (tensor_state){.declared = tensors[t],
                                         .element_size = ls_dtype_size(tensors[t].dtype),
                                         .blocks = ls_divide_up(tensors[t].count, LS_BLOCK),
                                         .kernels = ls_sum_kernels_for(isa, tensors[t].dtype)};
    }
    for (worker_state *worker = sum->workers; worker < sum->workers + sum->worker_count; worker++)
        LS_CHECK(open_banks(&worker->pool, sum->tensors, sum->tensor_count, &worker->banks));
    return allocate_results(sum);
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

size_t ls_sum_tensor_count(const ls_sum *sum) {
    return sum->tensor_count;
}

size_t ls_sum_blocks(const ls_sum *sum, size_t tensor) {
    return sum->tensors[tensor].blocks;
}

void ls_sum_clear(ls_sum *sum) {
    for (size_t w = 0; w < sum->worker_count; w++)
        for (size_t t = 0; t < sum->tensor_count; t++)
            for (bank *b = &sum->workers[w].banks[t]; b && b->terms; b = b->next)
                b->terms = 0;
    memset(sum->uses, LS_UNUSED, sum->tensor_count);
}

ls_status ls_sum_add(ls_sum *sum, size_t worker, size_t tensor, const void *terms) {
    const tensor_state *state = &sum->tensors[tensor];
    bank *b = &sum->workers[worker].banks[tensor];
    for (; b->terms == LS_MOST_TERMS; b = b->next)
        if (!b->next) LS_CHECK(open_banks(&sum->workers[worker].pool, state, 1, &b->next));
    if (b->terms++ == 0) memset(b->levels, 0, state->blocks);
    if (!state->kernels->add(b->limbs, b->levels, terms, state->declared.count))
        return ls_fail(LS_ERR_NUMERIC, "the gradient of %s is not finite", state->declared.name);
    return LS_OK;
}

static void raise_levels(int8_t *restrict levels, const int8_t *restrict other, size_t blocks) {
    for (size_t i = 0; i < blocks; i++)
        levels[i] = (int8_t)(other[i] > levels[i] ? other[i] : levels[i]);
}

static int8_t survey_tensor(ls_sum *sum, size_t t) {
    const tensor_state *tensor = &sum->tensors[t];
    size_t terms = 0;
    for (size_t w = 0; w < sum->worker_count; w++)
        for (const bank *b = &sum->workers[w].banks[t]; b && b->terms; b = b->next) {
            if (terms == 0) memset(tensor->levels, 0, tensor->blocks);
            raise_levels(tensor->levels, b->levels, tensor->blocks);
            terms += b->terms;
        }
    if (terms == 0) return LS_UNUSED;
    /* No rank knows the others' counts, so each keeps within an equal share of what a packed total holds. */
    return tensor->declared.dtype == LS_F32 && terms * sum->ranks <= LS_MOST_TERMS ? LS_USED_PACKED
                                                                                   : LS_USED_WIDE;
}

int8_t *ls_sum_survey(ls_sum *sum) {
    for (size_t t = 0; t < sum->tensor_count; t++)
        sum->uses[t] = survey_tensor(sum, t);
    return sum->uses;
}

static bool has_local_terms(const ls_sum *sum, size_t tensor) {
    for (size_t w = 0; w < sum->worker_count; w++)
        if (sum->workers[w].banks[tensor].terms) return true;
    return false;
}

size_t ls_sum_get_levels(const ls_sum *sum, size_t tensor, int8_t *levels) {
    const tensor_state *state = &sum->tensors[tensor];
    if (has_local_terms(sum, tensor))
        memcpy(levels, state->levels, state->blocks);
    else
        memset(levels, 0, state->blocks);
    return state->blocks;
}

size_t ls_sum_set_levels(ls_sum *sum, size_t tensor, const int8_t *levels) {
    const tensor_state *state = &sum->tensors[tensor];
    memcpy(state->levels, levels, state->blocks);
    return state->blocks;
}

static size_t totals_in_block(const ls_sum *sum, size_t t, size_t block) {
    const tensor_state *tensor = &sum->tensors[t];
    if (tensor->levels[block] == 0) return 0;
    return block_length(tensor, block) * (sum->uses[t] == LS_USED_PACKED ? 1 : LS_LIMBS);
}

/* Returns how many totals the pieces have. */
static size_t cut_pieces(ls_sum *sum) {
    size_t totals = 0;
    sum->piece_count = 0;
    for (size_t t = 0; t < sum->tensor_count; t++) {
        const size_t blocks = sum->uses[t] == LS_UNUSED ? 0 : sum->tensors[t].blocks;
        for (size_t block = 0; block < blocks; block++) {
            if (block % PIECE_BLOCKS == 0)
                sum->pieces[sum->piece_count++] =
                    (piece){t, block, ls_min_size(block + PIECE_BLOCKS, blocks), totals};
            totals += totals_in_block(sum, t, block);
        }
    }
    return totals;
}

static void pack_block(const ls_sum *sum, size_t t, size_t block, int64_t *totals) {
    const tensor_state *tensor = &sum->tensors[t];
    memset(totals, 0, totals_in_block(sum, t, block) * sizeof *totals);
    for (size_t w = 0; w < sum->worker_count; w++)
        for (const bank *b = &sum->workers[w].banks[t]; b && b->terms; b = b->next)
            if (b->levels[block] != 0)
                tensor->kernels->collect(
                    totals, sum->uses[t] == LS_USED_PACKED, b->limbs + block * block_bytes(tensor),
                    (size_t)(tensor->levels[block] - b->levels[block]), block_length(tensor, block));
}

static void round_block(const ls_sum *sum, size_t t, size_t block, const int64_t *totals) {
    const tensor_state *tensor = &sum->tensors[t];
    char *values = tensor->result + block * LS_BLOCK * tensor->element_size;
    if (tensor->levels[block] == 0)
        memset(values, 0, block_length(tensor, block) * tensor->element_size);
    else
        tensor->kernels->round(values, totals, sum->uses[t] == LS_USED_PACKED, tensor->levels[block],
                               block_length(tensor, block));
}

typedef struct {
    const ls_sum *sum;
    bool packs, rounds;
} sweep;

static ls_status sweep_piece(void *context, size_t index, size_t worker) {
    (void)worker;
    const sweep *job = context;
    const piece *part = &job->sum->pieces[index];
    _Alignas(LS_ALIGNMENT) int64_t passing[LS_LIMBS * LS_BLOCK];
    size_t at = part->first_total;
    for (size_t block = part->first_block; block < part->end_block; block++) {
        int64_t *totals = job->packs && job->rounds ? passing : job->sum->totals + at;
        if (job->packs) pack_block(job->sum, part->tensor, block, totals);
        if (job->rounds) round_block(job->sum, part->tensor, block, totals);
        at += totals_in_block(job->sum, part->tensor, block);
    }
    return LS_OK;
}

static void run_sweep(sweep job) {
    (void)ls_team_run(job.sum->worker_count, job.sum->piece_count, sweep_piece, &job);
}

int64_t *ls_sum_pack(ls_sum *sum, size_t *count) {
    *count = cut_pieces(sum);
    run_sweep((sweep){sum, .packs = true});
    return sum->totals;
}

void ls_sum_round(ls_sum *sum) {
    run_sweep((sweep){sum, .rounds = true});
}

void ls_sum_finish(ls_sum *sum) {
    cut_pieces(sum);
    run_sweep((sweep){sum, .packs = true, .rounds = true});
}

const void *ls_sum_result(const ls_sum *sum, size_t tensor) {
    return sum->uses[tensor] == LS_UNUSED ? NULL : sum->tensors[tensor].result;
}

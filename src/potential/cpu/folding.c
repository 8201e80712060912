#include "potential/cpu/folding.h"

#include <string.h>

#include "base/team.h"

struct ls_folding {
    const ls_kernels *kernels;
    const ls_fold *blocks; /* by rising offset */
    size_t block_count, embedding;

    /* Of the latest call. The embeddings are copies, since an optimizer moves the parameter. */
    ls_folded_types types;
    char *embeddings;
    void *folded[LS_MAX_TYPES];

    char *block_sums; /* [blocks, types.count, embedding]: the parts of the embeddings' gradient */
};

ls_status ls_folding_create(ls_pool *pool, const ls_cpu *cpu, const ls_calls *pullback, ls_folding **out) {
    *out = NULL;
    for (size_t k = 0; k < pullback->count; k++) {
        const ls_call *call = &pullback->at[k];
        if (call->kind != LS_CALL_UNFOLD || call->folds.count == 0) continue;
        LS_CHECK(LS_POOL_ALLOC(pool, *out, 1));
        ls_folding *self = *out;
        *self = (ls_folding){&cpu->kernels, call->folds.at, call->folds.count,
                             .embedding = call->folds.at->embedding};

        const size_t bytes = call->keys * self->embedding * cpu->kernels.element_size;
        LS_CHECK(LS_POOL_ALLOC(pool, self->embeddings, bytes));
        LS_CHECK(LS_POOL_ALLOC(pool, self->block_sums, self->block_count * bytes));
        self->types = (ls_folded_types){0, self->embeddings, self->folded};
    }
    return LS_OK;
}

static size_t size_of(const ls_fold *block) {
    return block->inputs * block->embedding * block->outputs;
}

/* Running a call */

static void list_types(const ls_call_context *context, const ls_call *call, const ls_operand *embeddings,
                       const ls_operand *folded) {
    ls_folding *self = context->folding;
    const size_t bytes = self->embedding * self->kernels->element_size;
    const char *rows = ls_operand_start(context, embeddings, 0);

    self->types.count = 0;
    for (size_t type = 0; type < call->keys; type++) {
        if (ls_key_is_skipped(context, call, type)) continue;
        memcpy(self->embeddings + self->types.count * bytes, rows + type * bytes, bytes);
        self->folded[self->types.count++] = ls_operand_start(context, folded, type);
    }
}

typedef struct {
    const ls_folding *self;
    const void *weights;
    char *gradient; /* or NULL */
} block_work;

static void fold_block(void *given, size_t index, size_t seat) {
    (void)seat;
    const block_work *work = given;
    const ls_folding *self = work->self;
    self->kernels->folding->fold(&self->blocks[index], &self->types, work->weights);
}

static void unfold_block(void *given, size_t index, size_t seat) {
    (void)seat;
    const block_work *work = given;
    const ls_folding *self = work->self;
    const ls_folding_kernels *kernels = self->kernels->folding;
    const ls_fold *block = &self->blocks[index];
    const size_t size = self->kernels->element_size;

    kernels->unfold_embeddings(block, &self->types, work->weights,
                               self->block_sums + index * self->types.count * self->embedding * size);
    if (work->gradient)
        kernels->unfold_weights(block, &self->types, 0, size_of(block),
                                work->gradient + block->offset * size);
}

static void run_blocks(const ls_call_context *context, ls_piece piece, block_work work) {
    if (context->shares)
        ls_team_share(work.self->block_count, piece, &work);
    else
        for (size_t block = 0; block < work.self->block_count; block++)
            piece(&work, block, 0);
}

static void add_block_sums(const ls_call_context *context, const ls_call *call) {
    const ls_folding *self = context->folding;
    const size_t width = self->embedding;
    for (size_t type = 0, listed = 0; type < call->keys; type++) {
        if (ls_key_is_skipped(context, call, type)) continue;
        const ls_view out = {ls_operand_start(context, &call->out[1], 0), .offset = type * width};
        const ls_view in = {self->block_sums, listed++ * width, .row_stride = self->types.count * width};
        self->kernels->folding->add_blocks(self->block_count, width, out, in);
    }
}

void ls_run_fold(const ls_call_context *context, const ls_call *call) {
    const ls_folding *self = context->folding;
    if (!self) return;
    if (call->kind == LS_CALL_FOLD) {
        list_types(context, call, &call->in[1], &call->out[0]);
        run_blocks(context, fold_block,
                   (block_work){self, .weights = ls_operand_start(context, &call->in[0], 0)});
        return;
    }

    list_types(context, call, &call->in[2], &call->in[3]);
    run_blocks(context, unfold_block,
               (block_work){self, ls_operand_start(context, &call->in[1], 0),
                            ls_operand_start(context, &call->out[0], 0)});
    add_block_sums(context, call);
}

/* The deferred gradient */

/* dW[u, v, w] is the sum over types of e[t, v] dF[t][u, w], so the sum of their largest factors bounds it. */
double ls_folding_bound_gradient(const ls_folding *self) {
    const ls_folding_kernels *kernels = self->kernels->folding;
    const ls_fold *last = &self->blocks[self->block_count - 1];
    const size_t folded_count = last->folded_offset + last->inputs * last->outputs;

    double bound = 0;
    for (size_t t = 0; t < self->types.count; t++) {
        const char *embedding = self->embeddings + t * self->embedding * self->kernels->element_size;
        bound +=
            kernels->largest(embedding, self->embedding) * kernels->largest(self->folded[t], folded_count);
    }
    return 2 * bound; /* ample for the roundings */
}

void ls_folding_write_gradient(const ls_folding *self, size_t first, size_t count, void *out) {
    const size_t size = self->kernels->element_size, end = first + count;
    size_t done = first;
    for (const ls_fold *block = self->blocks; block < self->blocks + self->block_count && block->offset < end;
         block++) {
        const size_t from = ls_max_size(block->offset, done),
                     to = ls_min_size(block->offset + size_of(block), end);
        if (from >= to) continue;

        /* Between the blocks lie weights that cannot reach the energy. */
        memset((char *)out + (done - first) * size, 0, (from - done) * size);
        self->kernels->folding->unfold_weights(block, &self->types, from - block->offset, to - from,
                                               (char *)out + (from - first) * size);
        done = to;
    }
    memset((char *)out + (done - first) * size, 0, (end - done) * size);
}

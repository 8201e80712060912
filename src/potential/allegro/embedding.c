#include "potential/allegro/embedding.h"

#include "base/dtype.h"
#include "base/elementary.h"
#include "potential/runs.h"

void ls_embedding_lay_out(ls_embedding_work *work, const ls_layout *layout, const ls_embedding *embedding,
                          size_t edges) {
    const size_t basis_width = ls_padded(embedding->basis_count);
    const ls_pass same = layout->for_gradient ? LS_SECOND : LS_VALUE,
                  own = layout->for_gradient ? LS_ADJOINT : LS_TANGENT;
    ls_quantity_lay_out(&work->basis, layout, edges, basis_width);
    if (!embedding->roots.trainable) work->basis.data[LS_SECOND] = NULL;
    work->functions.row_stride = basis_width;
    work->functions.data[same] = work->basis.data[same];
    work->functions.data[own] = ls_take_reals(layout, edges * basis_width);
    if (layout->for_gradient) return;
    LS_TAKE(layout->scratch, work->lengths, edges);
    for (size_t k = 0; k < embedding->keys_of_edge; k++) {
        LS_TAKE(layout->scratch, work->keys[k], edges);
        LS_TAKE(layout->scratch, work->by_key[k], edges);
    }
}

/* Bump n is sin^4(pi t), while t = (count x + span - n) / (span + 1) is between 0 and 1. */
static void evaluate_bumps(const ls_embedding *bumps, ls_dtype dtype, const double *x, size_t count,
                           const ls_quantity *basis) {
    const double rate = (double)bumps->basis_count / (double)(bumps->bump_span + 1);
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < bumps->basis_count; n++) {
            const double t =
                rate * x[i] + ((double)bumps->bump_span - (double)n) / (double)(bumps->bump_span + 1);
            double sine = 0, cosine = 0;
            if (t > 0 && t < 1) ls_sincospi(t, &sine, &cosine);
            const double cube = sine * sine * sine;
            ls_real_set(dtype, basis->data[LS_VALUE], i * basis->row_stride + n, cube * sine);
            ls_real_set(dtype, basis->data[LS_TANGENT], i * basis->row_stride + n,
                        4 * LS_PI * rate * cube * cosine);
        }
}

static size_t key_of(const ls_embedding *embedding, size_t k, size_t centre, size_t neighbour) {
    if (embedding->kind != LS_EMBED_BESSEL) return centre * embedding->type_count + neighbour;
    return k == 0 ? centre : embedding->type_count + neighbour;
}

static void evaluate_basis(const ls_embedding *embedding, ls_dtype dtype, const double *x, size_t count,
                           const ls_quantity *basis) {
    if (embedding->kind == LS_EMBED_BESSEL)
        ls_bessel_evaluate(&embedding->bessel, embedding->roots.values, dtype, x, count, basis);
    else
        evaluate_bumps(embedding, dtype, x, count, basis);
}

void ls_embed_lengths(const ls_embedding *embedding, ls_sweep sweep, size_t centre, size_t neighbour,
                      const double *x, ls_quantity basis, ls_quantity out) {
    evaluate_basis(embedding, sweep.kernels->dtype, x, sweep.rows.count, &basis);
    for (size_t k = 0; k < embedding->keys_of_edge; k++) {
        const ls_packed *packed = &embedding->by_key[key_of(embedding, k, centre, neighbour)];
        for (sweep.pass = 0; sweep.pass < LS_PASSES; sweep.pass++)
            if (ls_is_forward(sweep.pass))
                ls_apply_matrix(sweep, packed, embedding->matrix, basis, out, k > 0);
    }
}

static void read_edges(const ls_block_pass *block, const ls_embedding *embedding,
                       const ls_embedding_work *work) {
    for (size_t atom = 0; atom < block->atom_count; atom++) {
        const ls_rows edges = ls_atom_sweep(block, atom).rows;
        for (size_t edge = edges.first; edge < edges.first + edges.count; edge++) {
            work->lengths[edge] = ls_block_length(block, edge);
            for (size_t k = 0; k < embedding->keys_of_edge; k++)
                work->keys[k][edge] = (int32_t)key_of(embedding, k, ls_block_type(block, atom),
                                                      ls_block_neighbour_type(block, edge));
        }
    }
    for (size_t k = 0; k < embedding->keys_of_edge; k++)
        ls_sort_rows(work->keys[k], 0, block->edge_count, work->by_key[k]);
    evaluate_basis(embedding, block->kernels->dtype, work->lengths, block->edge_count, &work->functions);
}

/* to = from times the tangent of each edge's length */
static void scale_by_length_tangent(const ls_block_pass *block, size_t count, size_t stride, const void *from,
                                    void *to) {
    const ls_dtype dtype = block->kernels->dtype;
    const ls_quantity *harmonics = &block->geometry->harmonics;
    for (size_t edge = 0; edge < block->edge_count; edge++) {
        const double tangent = ls_real_get(dtype, harmonics->data[LS_TANGENT],
                                           (block->first_edge + edge) * harmonics->row_stride);
        for (size_t i = edge * stride; i < edge * stride + count; i++)
            ls_real_set(dtype, to, i, tangent * ls_real_get(dtype, from, i));
    }
}

static void apply_basis(const ls_block_pass *block, const ls_embedding *embedding,
                        const ls_embedding_work *work) {
    const ls_dtype dtype = block->kernels->dtype;
    const size_t count = embedding->basis_count, stride = work->basis.row_stride;
    const void *slopes = work->functions.data[LS_TANGENT], *adjoints = work->basis.data[LS_ADJOINT];
    if (block->pass == LS_VALUE) {
        read_edges(block, embedding, work);
    } else if (block->pass == LS_TANGENT) {
        scale_by_length_tangent(block, count, stride, slopes, work->basis.data[LS_TANGENT]);
    } else if (block->pass == LS_ADJOINT) {
        for (size_t edge = 0; edge < block->edge_count; edge++)
            for (size_t i = edge * stride; i < edge * stride + count; i++)
                *ls_block_edge_adjoints(block, edge) +=
                    ls_real_get(dtype, adjoints, i) * ls_real_get(dtype, slopes, i);
    } else if (embedding->roots.trainable) {
        scale_by_length_tangent(block, count, stride, adjoints, work->functions.data[LS_ADJOINT]);
        ls_bessel_add_gradient(&embedding->bessel, embedding->roots.values, dtype, work->lengths,
                               block->edge_count, &work->functions,
                               ls_direct_gradient(&embedding->roots, block->gradients));
    }
}

void ls_apply_embedding(const ls_block_pass *block, const ls_embedding *embedding,
                        const ls_embedding_work *work, ls_quantity out) {
    if (ls_is_forward(block->pass)) apply_basis(block, embedding, work);
    for (size_t k = 0; k < embedding->keys_of_edge; k++) {
        ls_rows run = {.components = 1, .list = work->by_key[k]};
        for (size_t key; ls_next_run(&run, work->keys[k], block->edge_count, &key);) {
            const ls_packed *packed = &embedding->by_key[key];
            ls_apply_matrix(ls_sweep_of(block->kernels, block->pass, run, block->gradients, packed), packed,
                            embedding->matrix, work->basis, out, k > 0);
        }
    }
    if (!ls_is_forward(block->pass)) apply_basis(block, embedding, work);
}

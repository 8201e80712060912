#include "potential/allegro/embedding.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/elementary.h"
#include "potential/runs.h"

#define MODULE "radial_chemical_embed"

/* Weights */

static ls_status declare_bessel(ls_weights *weights, const ls_model_spec *spec, ls_embedding *embedding) {
    static const char *const names[] = {"center_embed.weight", "neighbor_embed.weight"};
    ls_bessel_embedding *self = &embedding->bessel;
    const size_t half = spec->allegro.radial_chemical_embed_dim / 2;
    embedding->basis_count = spec->num_bessels;
    LS_CHECK(ls_bessel_declare(weights, MODULE ".bessel_encode", spec, 1, &self->basis));
    LS_CHECK(ls_direct_declare(weights, self->basis.roots, self->basis.trainable, &self->roots));
    for (size_t end = 0; end < 2; end++) {
        const ls_tensor_request request = {MODULE ".type_embed", names[end], .rows = spec->type_count,
                                           .columns = half, .draw = LS_DRAW_NORMAL};
        LS_CHECK(ls_linear_add_table(weights, &self->types, request, &self->type_matrices[end]));
        ls_spans_add(&embedding->channels, end * half, half);
    }
    LS_CHECK(ls_linear_finish(weights, &self->types));
    return ls_mlp_declare_group(weights, MODULE ".type_embed.basis_linear",
                                (ls_mlp_end){.channels = spec->num_bessels}, (ls_mlp_spec){0},
                                (ls_mlp_end){2 * half, {&embedding->channels}}, &self->linear);
}

static void prepare_bumps(void *part, const void *const *values) {
    const ls_bump_embedding *self = part;
    const void *converted = self->converted;
    for (size_t c = 0; c < self->class_count; c++) {
        ls_real_convert(self->kernels->dtype, self->converted, LS_F64,
                        (const double *)values[0] + c * self->class_size, self->class_size);
        ls_pack(self->kernels, &self->packing, &converted, &self->by_class[c]);
    }
}

static void pull_bumps_back(void *part, const void *const *values, const void *const *derived,
                            void *const *gradients) {
    (void)values;
    const ls_bump_embedding *self = part;
    for (size_t c = 0; c < self->class_count; c++) {
        memset(self->converted, 0, self->class_size * self->kernels->element_size);
        if (derived[c]) ls_unpack(self->kernels, &self->packing, derived[c], &self->converted);
        ls_real_convert(LS_F64, (double *)gradients[0] + c * self->class_size, self->kernels->dtype,
                        self->converted, self->class_size);
    }
}

static ls_status declare_bumps(ls_weights *weights, const ls_model_spec *spec, ls_embedding *embedding) {
    ls_bump_embedding *self = &embedding->bumps;
    const size_t width = spec->allegro.radial_chemical_embed_dim;
    *self = (ls_bump_embedding){
        .count = spec->allegro.num_splines,
        .span = spec->allegro.spline_span,
        .class_count = spec->type_count * spec->type_count,
        .class_size = width * spec->allegro.num_splines,
        .kernels = &weights->kernels,
    };
    embedding->basis_count = self->count;
    embedding->channels = ls_whole(width);

    ls_model_tensor tensor;
    const ls_tensor_request request = {
        MODULE ".spline", "class_embed.weight", LS_F64, self->class_count, self->class_size,
        LS_DRAW_UNIFORM,  .fan_in = self->span,
    };
    LS_CHECK(ls_weights_add_tensor(weights, request, &tensor));
    LS_CHECK(
        ls_weights_add_group(weights, (ls_group_owner){self, prepare_bumps, pull_bumps_back}, &tensor, 1));

    /* A class is stored as [channel, bump]: the transpose of our matrix. */
    const ls_spans rows = ls_whole(self->count), columns = {1, {{0, width, self->count}}};
    LS_CHECK(ls_packing_add(weights, &self->packing,
                            (ls_cut){.stride = 1, .scale = 1, .rows = &rows, .columns = &columns},
                            &self->matrix));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self->by_class, self->class_count));
    for (size_t c = 0; c < self->class_count; c++)
        LS_CHECK(ls_packed_create(weights, &self->packing,
                                  ls_pool_format(&weights->pool, MODULE "/class%zu", c), &self->by_class[c]));
    return ls_weights_alloc(weights, self->class_size, &self->converted);
}

ls_status ls_embedding_declare(ls_weights *weights, const ls_model_spec *spec, ls_embedding *embedding) {
    embedding->kind = spec->allegro.embedding;
    embedding->type_count = spec->type_count;
    return (embedding->kind == LS_EMBED_BESSEL ? declare_bessel : declare_bumps)(weights, spec, embedding);
}

/* Passes */

void ls_embedding_lay_out(ls_embedding_work *work, const ls_layout *layout, const ls_embedding *embedding,
                          size_t edges) {
    const size_t width = ls_spans_width(&embedding->channels),
                 basis_width = ls_padded(embedding->basis_count);
    const ls_pass same = layout->for_gradient ? LS_SECOND : LS_VALUE,
                  own = layout->for_gradient ? LS_ADJOINT : LS_TANGENT;
    ls_quantity_lay_out(&work->out, layout, edges, width);
    ls_quantity_lay_out(&work->basis, layout, edges, basis_width);
    work->functions.row_stride = basis_width;
    work->functions.data[same] = work->basis.data[same];
    work->functions.data[own] = ls_take_reals(layout, edges * basis_width);
    if (!layout->for_gradient) {
        LS_TAKE(layout->scratch, work->lengths, edges);
        LS_TAKE(layout->scratch, work->classes, edges);
        LS_TAKE(layout->scratch, work->by_class, edges);
    }
    if (embedding->kind != LS_EMBED_BESSEL) return;
    ls_fixed_lay_out(&work->one_hot, layout, edges, 2 * embedding->type_count);
    ls_learned_lay_out(&work->of_types, layout, edges, width);
    ls_quantity_lay_out(&work->of_length, layout, edges, width);
}

/* Bump n is sin^4(pi t), while t = (count x + span - n) / (span + 1) is between 0 and 1. */
static void evaluate_bumps(const ls_bump_embedding *bumps, ls_dtype dtype, const double *x, size_t count,
                           const ls_quantity *basis) {
    const double rate = (double)bumps->count / (double)(bumps->span + 1);
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < bumps->count; n++) {
            const double t = rate * x[i] + ((double)bumps->span - (double)n) / (double)(bumps->span + 1);
            double sine = 0, cosine = 0;
            if (t > 0 && t < 1) ls_sincospi(t, &sine, &cosine);
            const double cube = sine * sine * sine;
            ls_real_set(dtype, basis->data[LS_VALUE], i * basis->row_stride + n, cube * sine);
            ls_real_set(dtype, basis->data[LS_TANGENT], i * basis->row_stride + n,
                        4 * LS_PI * rate * cube * cosine);
        }
}

static void read_edges(const ls_block_pass *block, const ls_embedding *embedding,
                       const ls_embedding_work *work) {
    const ls_graph *graph = block->geometry->graph;
    const ls_dtype dtype = block->kernels->dtype;
    const size_t types = embedding->type_count;
    for (size_t atom = 0; atom < block->atom_count; atom++) {
        const ls_rows edges = ls_atom_sweep(block, atom).rows;
        for (size_t edge = edges.first; edge < edges.first + edges.count; edge++) {
            const ls_link link = graph->by_receiver.links[block->first_edge + edge];
            work->lengths[edge] = graph->lengths[link.pair];
            work->classes[edge] =
                (int32_t)(ls_block_type(block, atom) * types) + graph->system.types[link.other];
        }
    }
    if (embedding->kind != LS_EMBED_BESSEL) {
        ls_sort_rows(work->classes, 0, block->edge_count, work->by_class);
        evaluate_bumps(&embedding->bumps, dtype, work->lengths, block->edge_count, &work->functions);
        return;
    }
    ls_bessel_evaluate(&embedding->bessel.basis, embedding->bessel.roots.values, dtype, work->lengths,
                       block->edge_count, &work->functions);
    ls_clear(ls_block_sweep(block, block->edge_count, NULL), &work->one_hot);
    for (size_t edge = 0; edge < block->edge_count; edge++) {
        const size_t row = edge * work->one_hot.row_stride, class = (size_t)work->classes[edge];
        ls_real_set(dtype, work->one_hot.data[LS_VALUE], row + class / types, 1);
        ls_real_set(dtype, work->one_hot.data[LS_VALUE], row + types + class % types, 1);
    }
}

/* to = from times the tangent of each edge's length */
static void scale_by_length_tangent(const ls_block_pass *block, size_t count, size_t stride, const void *from,
                                    void *to) {
    const ls_dtype dtype = block->kernels->dtype;
    const ls_link *links = block->geometry->graph->by_receiver.links + block->first_edge;
    for (size_t edge = 0; edge < block->edge_count; edge++) {
        const double tangent = ls_real_get(dtype, block->geometry->length_tangents, (size_t)links[edge].pair);
        for (size_t i = edge * stride; i < edge * stride + count; i++)
            ls_real_set(dtype, to, i, tangent * ls_real_get(dtype, from, i));
    }
}

static void apply_basis(const ls_block_pass *block, const ls_embedding *embedding,
                        const ls_embedding_work *work) {
    const ls_dtype dtype = block->kernels->dtype;
    const size_t count = embedding->basis_count, stride = work->basis.row_stride;
    const void *slopes = work->functions.data[LS_TANGENT], *adjoints = work->basis.data[LS_ADJOINT];
    const ls_bessel_embedding *bessel = &embedding->bessel;
    if (block->pass == LS_VALUE) {
        read_edges(block, embedding, work);
    } else if (block->pass == LS_TANGENT) {
        scale_by_length_tangent(block, count, stride, slopes, work->basis.data[LS_TANGENT]);
    } else if (block->pass == LS_ADJOINT) {
        for (size_t edge = 0; edge < block->edge_count; edge++)
            for (size_t i = edge * stride; i < edge * stride + count; i++)
                *ls_block_edge_adjoints(block, edge) +=
                    ls_real_get(dtype, adjoints, i) * ls_real_get(dtype, slopes, i);
    } else if (bessel->roots.trainable) {
        scale_by_length_tangent(block, count, stride, adjoints, work->functions.data[LS_ADJOINT]);
        ls_bessel_add_gradient(&bessel->basis, bessel->roots.values, dtype, work->lengths, block->edge_count,
                               &work->functions, ls_direct_gradient(&bessel->roots, block->gradients));
    }
}

static void apply_bessel_maps(const ls_block_pass *block, const ls_embedding *embedding,
                              const ls_embedding_work *work) {
    const ls_bessel_embedding *self = &embedding->bessel;
    const ls_sweep edges = ls_block_sweep(block, block->edge_count, NULL);
    const size_t width = work->out.row_stride;
    if (!ls_is_forward(block->pass))
        ls_apply_product(edges, width, work->of_length, work->of_types, work->out, false);
    for (size_t end = 0; end < 2; end++)
        ls_apply_matrix(ls_block_sweep(block, block->edge_count, &self->types.packed), &self->types.packed,
                        self->type_matrices[end], ls_slice(work->one_hot, end * embedding->type_count, 0),
                        ls_slice(work->of_types, end * width / 2, 0), false);
    ls_apply_mlp(ls_block_sweep(block, block->edge_count, &self->linear.linear.packed), &self->linear, NULL,
                 &work->basis, &work->of_length, false);
    if (ls_is_forward(block->pass))
        ls_apply_product(edges, width, work->of_length, work->of_types, work->out, false);
}

static void apply_class_maps(const ls_block_pass *block, const ls_bump_embedding *self,
                             const ls_embedding_work *work) {
    ls_rows run = {.components = 1, .list = work->by_class};
    for (size_t class; ls_next_run(&run, work->classes, block->edge_count, &class);) {
        const ls_packed *packed = &self->by_class[class];
        ls_apply_matrix(ls_sweep_of(block->kernels, block->pass, run, block->gradients, packed), packed,
                        self->matrix, work->basis, work->out, false);
    }
}

void ls_apply_embedding(const ls_block_pass *block, const ls_embedding *embedding,
                        const ls_embedding_work *work) {
    if (ls_is_forward(block->pass)) apply_basis(block, embedding, work);
    if (embedding->kind == LS_EMBED_BESSEL)
        apply_bessel_maps(block, embedding, work);
    else
        apply_class_maps(block, &embedding->bumps, work);
    if (!ls_is_forward(block->pass)) apply_basis(block, embedding, work);
}

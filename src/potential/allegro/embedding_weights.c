/* The embedding's matrices, from its parameters and back. */
#include <string.h>

#include "base/dtype.h"
#include "potential/allegro/embedding.h"

#define MODULE "radial_chemical_embed"

/* The group's parameters. Bumps have only the first two. */
enum { FOLLOWING, FIRST_TABLE, BASIS_LINEAR = FIRST_TABLE + LS_MOST_KEYS, MOST_PARAMETERS };

/* Entry [n, c] of a Bessel key's matrix is scale basis_linear[n, c] table[type, c], in its half of the
 * channels. Without `gradients` this sets the entries, and with them it adds their own to those of the
 * factors. */
static void visit_bessel(const ls_embedding *self, size_t key, const void *const *values,
                         void *const *gradients) {
    const ls_dtype dtype = self->following.kernels->dtype;
    const size_t half = self->width / 2, end = key / self->type_count, type = key % self->type_count,
                 table = FIRST_TABLE + end;
    const double scale = self->basis_linear.layers[0].scale;
    for (size_t n = 0; n < self->basis_count; n++)
        for (size_t c = 0; c < half; c++) {
            const size_t entry = (key * self->basis_count + n) * self->plain.row_stride + end * half + c;
            const size_t i = n * self->width + end * half + c, j = type * half + c;
            const double a = ls_real_get(dtype, values[BASIS_LINEAR], i),
                         b = ls_real_get(dtype, values[table], j);
            if (!gradients) {
                ls_real_set(dtype, self->plain.data[LS_VALUE], entry, scale * a * b);
                continue;
            }
            const double slope = scale * ls_real_get(dtype, self->plain.data[LS_SECOND], entry);
            ls_real_set(dtype, gradients[BASIS_LINEAR], i,
                        ls_real_get(dtype, gradients[BASIS_LINEAR], i) + slope * b);
            ls_real_set(dtype, gradients[table], j, ls_real_get(dtype, gradients[table], j) + slope * a);
        }
}

/* The same for bumps, whose table is float64 in every model, and has a key's matrix transposed. */
static void visit_bumps(const ls_embedding *self, size_t key, const void *const *values,
                        void *const *gradients) {
    const ls_dtype dtype = self->following.kernels->dtype;
    for (size_t n = 0; n < self->basis_count; n++)
        for (size_t c = 0; c < self->width; c++) {
            const size_t entry = (key * self->basis_count + n) * self->plain.row_stride + c;
            const size_t i = (key * self->width + c) * self->basis_count + n;
            if (gradients)
                ((double *)gradients[FIRST_TABLE])[i] =
                    ls_real_get(dtype, self->plain.data[LS_SECOND], entry);
            else
                ls_real_set(dtype, self->plain.data[LS_VALUE], entry,
                            ((const double *)values[FIRST_TABLE])[i]);
        }
}

static void visit(const ls_embedding *self, size_t key, const void *const *values, void *const *gradients) {
    (self->kind == LS_EMBED_BESSEL ? visit_bessel : visit_bumps)(self, key, values, gradients);
}

static void fold(const ls_embedding *self, size_t key, ls_pass pass) {
    const ls_sweep sweep = {self->following.kernels,
                            pass,
                            {key * self->basis_count, self->basis_count, .components = 1},
                            self->following_gradient};
    ls_apply_matrix(sweep, &self->following.packed, self->following_matrix, self->plain, self->folded, false);
}

static void *folded_of(const ls_embedding *self, size_t key, ls_pass pass) {
    return (char *)self->folded.data[pass] +
           key * self->basis_count * self->folded.row_stride * self->following.kernels->element_size;
}

static void prepare(void *part, const void *const *values) {
    ls_embedding *self = part;
    ls_linear_prepare(&self->following, values);
    for (size_t key = 0; key < self->key_count; key++) {
        visit(self, key, values, NULL);
        fold(self, key, LS_VALUE);
        ls_pack(self->following.kernels, &self->packing, (const void *[]){folded_of(self, key, LS_VALUE)},
                &self->by_key[key]);
    }
}

static void pullback(void *part, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    ls_embedding *self = part;
    const ls_kernels *kernels = self->following.kernels;
    const bool is_bessel = self->kind == LS_EMBED_BESSEL;
    for (size_t k = 0; k < self->keys_of_edge; k++)
        memset(gradients[FIRST_TABLE + k], 0,
               self->tables[k].count * (is_bessel ? kernels->element_size : sizeof(double)));
    if (is_bessel)
        memset(gradients[BASIS_LINEAR], 0, self->basis_count * self->width * kernels->element_size);
    memset(self->following_gradient, 0, self->following.packing.size * kernels->element_size);
    for (size_t key = 0; key < self->key_count; key++) {
        if (!derived[key]) continue;
        ls_unpack(kernels, &self->packing, derived[key], (void *[]){folded_of(self, key, LS_SECOND)});
        fold(self, key, LS_SECOND);
        visit(self, key, values, gradients);
    }
    ls_linear_pullback(&self->following, values, (const void *[]){self->following_gradient}, gradients);
}

static ls_status declare_bessel(ls_weights *weights, const ls_model_spec *spec, ls_embedding *self) {
    static const char *const names[] = {"center_embed.weight", "neighbor_embed.weight"};
    self->basis_count = spec->num_bessels;
    self->keys_of_edge = LS_COUNT(names);
    self->key_count = self->keys_of_edge * spec->type_count;
    LS_CHECK(ls_bessel_declare(weights, MODULE ".bessel_encode", spec, 1, &self->bessel));
    LS_CHECK(ls_direct_declare(weights, self->bessel.roots, self->bessel.trainable, &self->roots));
    for (size_t end = 0; end < LS_COUNT(names); end++) {
        const ls_tensor_request request = {MODULE ".type_embed", names[end],      weights->kernels.dtype,
                                           spec->type_count,     self->width / 2, .draw = LS_DRAW_NORMAL};
        LS_CHECK(ls_weights_add_tensor(weights, request, &self->tables[end]));
    }
    return ls_mlp_declare(weights, MODULE ".type_embed.basis_linear",
                          (ls_mlp_end){self->basis_count, .open = true}, (ls_mlp_spec){0},
                          (ls_mlp_end){.channels = self->width}, &self->basis_linear);
}

static ls_status declare_bumps(ls_weights *weights, const ls_model_spec *spec, ls_embedding *self) {
    self->basis_count = spec->allegro.num_splines;
    self->bump_span = spec->allegro.spline_span;
    self->keys_of_edge = 1;
    self->key_count = spec->type_count * spec->type_count;
    const ls_tensor_request request = {
        MODULE ".spline", "class_embed.weight",      LS_F64, self->key_count, self->width * self->basis_count,
        LS_DRAW_UNIFORM,  .fan_in = self->bump_span,
    };
    return ls_weights_add_tensor(weights, request, &self->tables[0]);
}

ls_status ls_embedding_declare(ls_weights *weights, const ls_model_spec *spec, ls_embedding *embedding) {
    embedding->kind = spec->allegro.embedding;
    embedding->type_count = spec->type_count;
    embedding->width = spec->allegro.radial_chemical_embed_dim;
    return (embedding->kind == LS_EMBED_BESSEL ? declare_bessel : declare_bumps)(weights, spec, embedding);
}

static ls_status allocate_rows(ls_weights *weights, size_t rows, size_t columns, ls_quantity *quantity) {
    quantity->row_stride = ls_padded(columns);
    LS_CHECK(ls_weights_alloc(weights, rows * quantity->row_stride, &quantity->data[LS_VALUE]));
    return ls_weights_alloc(weights, rows * quantity->row_stride, &quantity->data[LS_SECOND]);
}

ls_status ls_embedding_fold_into(ls_weights *weights, const ls_mlp_layer *layer, const ls_spans *columns,
                                 ls_embedding *self) {
    LS_CHECK(ls_linear_add_factor(weights, &self->following, (ls_factor){layer, 0, layer->inputs, columns},
                                  &self->following_matrix));
    LS_CHECK(ls_packed_alloc(weights, &self->following.packing, &self->following.packed));
    LS_CHECK(ls_weights_alloc(weights, self->following.packing.size, &self->following_gradient));
    const size_t rows = self->key_count * self->basis_count, outputs = self->following_matrix.outputs;
    LS_CHECK(allocate_rows(weights, rows, self->width, &self->plain));
    LS_CHECK(allocate_rows(weights, rows, outputs, &self->folded));

    const ls_spans basis = ls_whole(self->basis_count), all = ls_whole(outputs);
    const ls_cut cut = {.stride = self->folded.row_stride, .scale = 1, .rows = &basis, .columns = &all};
    LS_CHECK(ls_packing_add(weights, &self->packing, cut, &self->matrix));

    const ls_model_tensor parameters[MOST_PARAMETERS] = {layer->tensor, self->tables[0], self->tables[1],
                                                         self->basis_linear.layers[0].tensor};
    LS_CHECK(ls_weights_add_group(weights, (ls_group_owner){self, prepare, .pullback = pullback}, parameters,
                                  self->kind == LS_EMBED_BESSEL ? MOST_PARAMETERS : FIRST_TABLE + 1));
    LS_CHECK(LS_POOL_ALLOC(&weights->pool, self->by_key, self->key_count));
    for (size_t key = 0; key < self->key_count; key++)
        LS_CHECK(ls_packed_create(weights, &self->packing,
                                  ls_pool_format(&weights->pool, MODULE "/key%zu", key), &self->by_key[key]));
    return LS_OK;
}

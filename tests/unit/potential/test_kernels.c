/* Each kernel against its plain formula in double, on every ISA and precision, at sizes around the tiles.
 * Outputs start as NaN. The path kernels meet nequip's results in tests/parity. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/random.h"
#include "potential/cpu/kernels/kernels.h"
#include "support/check.h"

static ls_kernels kernels;
static ls_pool pool;
static ls_random generator;

static void on_every_variant(void (*check)(void)) {
    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++)
        for (ls_dtype dtype = LS_F32; ls_isa_supported(isa) && dtype <= LS_F64; dtype++) {
            kernels = ls_kernels_for(isa, dtype);
            ls_random_seed(&generator, 1);
            check();
            ls_pool_release(&pool);
        }
}

/* For a sum of `terms` products of numbers below 1: each addition rounds by at most half a unit. */
static double rounding(size_t terms) {
    return (double)(terms + 1) * (kernels.dtype == LS_F32 ? FLT_EPSILON : DBL_EPSILON) *
           sqrt((double)terms + 1);
}

static double get(const void *values, size_t i) {
    return ls_real_get(kernels.dtype, values, i);
}

static void *nans(size_t count) {
    void *values = ls_pool_alloc(&pool, count, kernels.element_size);
    assert_non_null(values);
    return memset(values, 0xff, count * kernels.element_size);
}

static void *randoms(size_t count) {
    void *values = nans(count);
    for (size_t i = 0; i < count; i++)
        ls_real_set(kernels.dtype, values, i, 2 * ls_random_uniform(&generator) - 1);
    return values;
}

static void *copy_of(const void *values, size_t count) {
    return memcpy(nans(count), values, count * kernels.element_size);
}

static const size_t row_counts[] = {0, 1, 2, 5, 6, 7, 8, 13, 35}, widths[] = {1, 7, 16, 17, 48};
enum { COMPONENTS = 3 };

static ls_view dense_view(void *data, size_t channels) {
    return (ls_view){data, 0, COMPONENTS * ls_padded(channels), ls_padded(channels)};
}

static void check_product_of(size_t rows, ls_matrix matrix, bool accumulate) {
    const size_t lines = rows * COMPONENTS, in_width = ls_padded(matrix.inputs),
                 out_width = ls_padded(matrix.outputs);
    void *in = randoms(lines * in_width), *weights = randoms(matrix.offset + in_width * out_width);
    const void *before = accumulate ? randoms(lines * out_width) : nans(lines * out_width);
    void *out = copy_of(before, lines * out_width);
    kernels.dense->product((ls_rows){0, rows, COMPONENTS, NULL}, dense_view(out, out_width),
                           dense_view(in, in_width), weights, matrix, accumulate);
    for (size_t i = 0; i < lines * out_width; i++) {
        double sum = accumulate ? get(before, i) : 0;
        for (size_t k = 0; k < matrix.inputs; k++)
            sum += get(in, i / out_width * in_width + k) *
                   get(weights, ls_matrix_index(matrix, k, i % out_width));
        assert_near(get(out, i), sum, rounding(matrix.inputs));
    }
}

static void check_outer_of(size_t rows, ls_matrix matrix) {
    const size_t lines = rows * COMPONENTS, in_width = ls_padded(matrix.inputs),
                 out_width = ls_padded(matrix.outputs);
    const size_t size = matrix.offset + in_width * out_width;
    const ls_view in[2] = {dense_view(randoms(lines * in_width), in_width),
                           dense_view(randoms(lines * in_width), in_width)};
    const ls_view out[2] = {dense_view(randoms(lines * out_width), out_width),
                            dense_view(randoms(lines * out_width), out_width)};
    void *before = randoms(size), *gradient = copy_of(before, size);
    kernels.dense->add_outer((ls_rows){0, rows, COMPONENTS, NULL}, gradient, matrix, in, out);
    for (size_t i = 0; i < matrix.inputs; i++)
        for (size_t j = 0; j < matrix.outputs; j++) {
            double sum = get(before, ls_matrix_index(matrix, i, j));
            for (size_t term = 0; term < 2 * lines; term++)
                sum += get(in[term % 2].data, term / 2 * in_width + i) *
                       get(out[term % 2].data, term / 2 * out_width + j);
            assert_near(get(gradient, ls_matrix_index(matrix, i, j)), sum, rounding(2 * lines));
        }
}

static void check_dense(void) {
    for (size_t r = 0; r < LS_COUNT(row_counts); r++)
        for (size_t w = 0; w < LS_COUNT(widths); w++) {
            const ls_matrix matrix = {widths[w], widths[(w + r) % LS_COUNT(widths)], LS_LANES};
            check_product_of(row_counts[r], matrix, false);
            check_product_of(row_counts[r], matrix, true);
            check_outer_of(row_counts[r], matrix);
        }
}

TEST(matrix_products_match_plain_sums) {
    on_every_variant(check_dense);
}

static void exact_jet(ls_nonlinearity f, double z, double jet[3]) {
    const double s = 1 / (1 + exp(-z)), rest = 1 / (1 + exp(z)), t = tanh(z);
    jet[0] = f == LS_SILU ? z * s : t;
    jet[1] = f == LS_SILU ? s * (1 + z * rest) : 1 - t * t;
    jet[2] = f == LS_SILU ? s * rest * (2 + z * (rest - s)) : -2 * t * (1 - t * t);
}

static void check_activations(void) {
    enum { COUNT = 20 * LS_LANES };
    static const double special[] = {0, 1e-20, -1e-7, 1e-3, 39, -39, 90, -90, 1000, -1000, NAN};
    void *in = randoms(COUNT), *out[3] = {nans(COUNT), nans(COUNT), nans(COUNT)};
    for (size_t i = 0; i < COUNT; i++)
        ls_real_set(kernels.dtype, in, i, i < LS_COUNT(special) ? special[i] : 12 * get(in, i));

    for (ls_nonlinearity f = LS_SILU; f <= LS_TANH; f++) {
        kernels.pointwise->activate((ls_rows){0, 1, 1, NULL}, COUNT, f, 2, (ls_view){.data = in},
                                    (ls_view){.data = out[0]}, (ls_view){.data = out[1]},
                                    (ls_view){.data = out[2]});
        for (size_t i = 0; i < COUNT; i++) {
            double jet[3];
            const double z = get(in, i);
            exact_jet(f, z, jet);
            for (size_t order = 0; order < 3 && isnan(z); order++)
                assert_true(isnan(get(out[order], i)));
            if (isnan(z)) continue;
            /* A handful of roundings: of a value the size of z, and of derivatives the size of 1. */
            assert_near(get(out[0], i) / 2, jet[0], rounding(2) * fabs(z));
            assert_near(get(out[1], i) / 2, jet[1], rounding(2));
            assert_near(get(out[2], i) / 2, jet[2], rounding(2));
        }
    }
}

static void check_positive_functions(void) {
    enum { COUNT = 4 * LS_LANES };
    void *in = randoms(COUNT), *out[3] = {nans(COUNT), nans(COUNT), nans(COUNT)};
    for (size_t i = 0; i < COUNT; i++)
        ls_real_set(kernels.dtype, in, i, exp(2 * get(in, i)));

    for (ls_nonlinearity f = LS_SIGMOID; f <= LS_INVERSE_ROOT; f++) {
        kernels.pointwise->activate((ls_rows){0, 1, 1, NULL}, COUNT, f, 1, (ls_view){.data = in},
                                    (ls_view){.data = out[0]}, (ls_view){.data = out[1]},
                                    (ls_view){.data = out[2]});
        for (size_t i = 0; i < COUNT; i++) {
            const double z = get(in, i), s = 1 / (1 + exp(-z)), p = f == LS_RECIPROCAL ? -1 : -0.5;
            const double sigmoid[] = {s, s * (1 - s), s * (1 - s) * (1 - 2 * s)};
            const double power[] = {pow(z, p), p * pow(z, p - 1), p * (p - 1) * pow(z, p - 2)};
            for (size_t order = 0; order < 3; order++) /* at most a dozen roundings */
                assert_near(get(out[order], i), f == LS_SIGMOID ? sigmoid[order] : power[order],
                            rounding(12) * (f == LS_SIGMOID ? 1 : fabs(power[order])));
        }
    }
}

TEST(activations_and_their_derivatives_match_libm) {
    on_every_variant(check_positive_functions);
    on_every_variant(check_activations);
}

static void check_pack_of(size_t rows, size_t columns) {
    const ls_matrix matrix = {LS_LANES + rows, LS_LANES + columns, 0};
    const ls_tile tile = {0, 3, columns + 2, rows, columns, 0.5, matrix, LS_LANES, LS_LANES, 1};
    const size_t size = ls_padded(matrix.inputs) * ls_padded(matrix.outputs),
                 count = tile.offset + rows * tile.stride;
    void *parameter = randoms(count), *weights = nans(size), *transposed = nans(size), *back = nans(count);
    kernels.packing->pack(&tile, parameter, weights, transposed);
    kernels.packing->unpack(&tile, weights, back);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < tile.stride; j++) {
            const size_t at = tile.offset + i * tile.stride + j;
            assert_true(j < columns ? get(back, at) == get(parameter, at) / 4 : isnan(get(back, at)));
            if (j >= columns) continue;
            assert_true(get(weights, ls_matrix_index(matrix, LS_LANES + i, LS_LANES + j)) ==
                        get(parameter, at) / 2);
            assert_true(get(transposed, ls_matrix_index(ls_matrix_transposed(matrix), LS_LANES + j,
                                                        LS_LANES + i)) == get(parameter, at) / 2);
        }
}

static void check_packing(void) {
    for (size_t i = 0; i < LS_COUNT(widths); i++)
        for (size_t j = 0; j < LS_COUNT(widths); j++)
            check_pack_of(widths[i], widths[j]);
}

TEST(packing_scales_and_transposes_a_rectangle) {
    on_every_variant(check_packing);
}

/* In runs that start and end anywhere in a row. */
static void *unfold_in_runs(const ls_fold *fold, const ls_folded_types *types, size_t count) {
    char *gradient = nans(count);
    for (size_t first = 0, length = 1; first < count; first += length, length = 3 * length + 2)
        kernels.folding->unfold_weights(fold, types, first, ls_min_size(length, count - first),
                                        gradient + first * kernels.element_size);
    return gradient;
}

/* The folded weights stand in for their own gradient. */
static void check_fold_of(size_t types, ls_fold fold) {
    enum { MOST_TYPES = 9 };
    const size_t count = fold.inputs * fold.embedding * fold.outputs,
                 folded_count = fold.inputs * fold.outputs;
    const void *weights = randoms(count), *embeddings = randoms(types * fold.embedding);
    void *folded[MOST_TYPES], *by_embedding = nans(types * fold.embedding);
    for (size_t t = 0; t < types; t++)
        folded[t] = nans(folded_count);

    const ls_folded_types listed = {types, embeddings, folded};
    kernels.folding->fold(&fold, &listed, weights);
    kernels.folding->unfold_embeddings(&fold, &listed, weights, by_embedding);
    const void *by_weight = unfold_in_runs(&fold, &listed, count);

    double *sums = ls_pool_alloc(&pool, types * (folded_count + fold.embedding), sizeof(double));
    double *embedding_sums = sums + types * folded_count;
    for (size_t i = 0; i < count; i++) {
        const size_t v = i / fold.outputs % fold.embedding;
        const size_t uw = i / fold.outputs / fold.embedding * fold.outputs + i % fold.outputs;
        double weight_sum = 0;
        for (size_t t = 0; t < types; t++) {
            sums[t * folded_count + uw] += get(embeddings, t * fold.embedding + v) * get(weights, i);
            weight_sum += get(embeddings, t * fold.embedding + v) * get(folded[t], uw);
            embedding_sums[t * fold.embedding + v] += get(weights, i) * get(folded[t], uw);
        }
        assert_near(get(by_weight, i), weight_sum, rounding(types + fold.embedding));
    }

    for (size_t t = 0; t < types; t++)
        assert_near(largest_error(kernels.dtype, folded[t], sums + t * folded_count, folded_count), 0,
                    rounding(fold.embedding));
    for (size_t i = 0; i < types * fold.embedding; i++)
        assert_near(get(by_embedding, i), embedding_sums[i], rounding(folded_count + fold.embedding));
}

static void check_folding(void) {
    assert_true(isnan(kernels.folding->largest(nans(1), 1)));
    for (size_t types = 0; types <= 9; types++)
        check_fold_of(types, (ls_fold){3, types % 2 ? 33 : 2, widths[types % LS_COUNT(widths)], 0, 0});
}

TEST(folding_and_unfolding_match_plain_sums) {
    on_every_variant(check_folding);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrix_products_match_plain_sums),
        cmocka_unit_test(activations_and_their_derivatives_match_libm),
        cmocka_unit_test(packing_scales_and_transposes_a_rectangle),
        cmocka_unit_test(folding_and_unfolding_match_plain_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

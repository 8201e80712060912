/* A float32 model's radial tables, against the float64 network with the same weights. */
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "potential/cpu/calls.h"
#include "potential/irreps_list.h"
#include "potential/model_parts.h"
#include "support/models.h"

/* One layer, whose radial network gets sharper as `sharpness` scales its first matrix. With an `xplor_start`
 * it is SevenNet's, whose table has a join. */
static ls_model *sharpened_from(double xplor_start, ls_dtype dtype, double sharpness) {
    ls_model_spec *spec = default_spec(dtype, (const char *[]){"H", "C", "O", NULL});
    spec->nequip = (ls_nequip_spec){1, 0, false, {20}, 20, {2, 24, LS_SILU}, {0}};
    spec->bessel_trainable = true;
    if (xplor_start > 0) {
        spec->architecture = LS_SEVENNET;
        spec->sevennet.xplor_start = xplor_start;
        assert_true(ls_irreps_parse("20x0e", &spec->layers.irreps[0]));
    }

    ls_model *model;
    assert_ok(ls_model_create(spec, &model));
    free(spec);
    draw_sharpened(model, 5, xplor_start > 0 ? "edge_mlp.layer0." : "edge_mlp.mlp.0.", sharpness);
    return model;
}

static ls_model *sharpened(ls_dtype dtype, double sharpness) {
    return sharpened_from(0, dtype, sharpness);
}

static size_t intervals_of(const ls_model *model) {
    return ls_table_intervals(&model->cpu.radials[0].table);
}

static gradient_sum frame_gradient(ls_model *model, kept_prediction *prediction) {
    crystal atoms;
    make_crystal(&atoms, 3, 2, 2, 9);
    ls_evaluator *evaluator;
    assert_ok(ls_evaluator_create(model, &evaluator));
    predict(evaluator, &atoms.frame, prediction);
    gradient_sum gradient = gradient_start(model);
    gradient_add(&gradient, evaluator, &(ls_loss_slopes){.energy = 0.1, .forces = (double *)atoms.positions});
    ls_evaluator_destroy(evaluator);
    return gradient;
}

static gradient_sum evaluate(ls_model *model, kept_prediction *prediction) {
    gradient_sum gradient = frame_gradient(model, prediction);
    gradient_finish(&gradient);
    return gradient;
}

static void assert_close(const double *actual, const double *expected, size_t count, double relative) {
    assert_near(largest_error(LS_F64, actual, expected, count), 0,
                relative * largest_magnitude(expected, count));
}

/* Returns the table's intervals. The tolerances are those that float32 must meet against nequip. */
static size_t compare_with_network(double xplor_start, double sharpness) {
    ls_model *single = sharpened_from(xplor_start, LS_F32, sharpness),
             *exact = sharpened_from(xplor_start, LS_F64, sharpness);
    kept_prediction actual, expected;
    gradient_sum gradient = evaluate(single, &actual), exact_gradient = evaluate(exact, &expected);
    assert_close((double *)actual.forces, (double *)expected.forces, sizeof actual.forces / sizeof(double),
                 2e-5);
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(exact, &count);
    for (size_t k = 0; k < count; k++)
        assert_close(gradient.parameters[k], exact_gradient.parameters[k], parameters[k].count, 2e-4);

    assert_int_equal(intervals_of(exact), 0);
    const size_t intervals = intervals_of(single);
    ls_pool_release(&gradient.pool);
    ls_pool_release(&exact_gradient.pool);
    ls_model_destroy(single);
    ls_model_destroy(exact);
    return intervals;
}

TEST(a_sharper_network_gets_a_finer_table_and_then_none) {
    size_t last = compare_with_network(0, 0.5), distinct = 1;
    assert_int_equal(last, LS_COARSEST_TABLE);
    for (int doubling = 0; doubling <= 5; doubling++) {
        const size_t intervals = compare_with_network(0, 1 << doubling);
        assert_true(intervals == 0 || (last > 0 && intervals >= last));
        distinct += intervals != last;
        last = intervals;
    }
    assert_int_equal(last, 0);
    assert_true(distinct >= 5);
}

/* The frame has pairs on both sides of each join. */
TEST(a_table_holds_across_the_start_of_xplors_envelope) {
    static const double starts[] = {1.9, 3, 3.6};
    for (size_t k = 0; k < LS_COUNT(starts); k++)
        assert_in_range(compare_with_network(starts[k], 1), LS_COARSEST_TABLE, 192);
}

/* R' at x[count], from the table or the network as a frame would have it. For free(). */
static void *slopes_at(const ls_model *model, double *x, size_t count) {
    const ls_cpu_radial *radial = &model->cpu.radials[0];
    const ls_kernels *kernels = &model->cpu.cpu.kernels;
    const size_t size = radial->table.width * kernels->element_size,
                 intervals = ls_table_intervals(&radial->table);
    char *slopes = calloc(2 * count, size);
    if (intervals) {
        ls_stencil *stencils = calloc(count, sizeof *stencils);
        kernels->spline->locate(intervals, model->cpu.cpu.grids->join, x, count, stencils);
        kernels->spline->interpolate(intervals, radial->table.width, radial->table.rows, stencils,
                                     (ls_rows){.count = count}, slopes + count * size, slopes);
        free(stencils);
        return slopes;
    }

    char *room = calloc(count, radial->at_pairs.row_bytes[LS_BLOCK_BANK]);
    void *const output[LS_PASSES] = {[LS_VALUE] = slopes + count * size, [LS_TANGENT] = slopes};
    ls_call_context context = ls_curve_context(&model->cpu.cpu, &radial->at_pairs, room, x, count, output);
    ls_run_calls(&context, &radial->network->at_pairs.calls, 0, radial->network->at_pairs.calls.count);
    free(room);
    return slopes;
}

/* A table is checked in a few intervals, against a network that rounds: twice the tolerance allows for both.
 */
TEST(a_table_that_passes_its_check_is_good_everywhere) {
    enum { POINTS = 5000, WIDTH = 32 };
    static double x[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        x[i] = ((double)i + 0.5) / POINTS;
    for (int step = 0; step < 18; step++) {
        const double xplor_start = step < 12 ? 0 : 3.6, sharpness = 0.5 * pow(1.3, step % 12);
        ls_model *single = sharpened_from(xplor_start, LS_F32, sharpness),
                 *exact = sharpened_from(xplor_start, LS_F64, sharpness);
        assert_true(intervals_of(single) > 0);
        void *actual = slopes_at(single, x, POINTS), *expected = slopes_at(exact, x, POINTS);
        const size_t count = (size_t)POINTS * WIDTH;
        assert_near(largest_error(LS_F32, actual, expected, count) / largest_magnitude(expected, count), 0,
                    2 * LS_TABLE_TOLERANCE);
        free(actual);
        free(expected);
        ls_model_destroy(single);
        ls_model_destroy(exact);
    }
}

TEST(the_table_follows_from_the_weights_and_not_from_their_history) {
    ls_model *model = sharpened(LS_F32, 8), *smooth = sharpened(LS_F32, 0.5);
    size_t count;
    const ls_named_array *to = ls_model_parameters(model, &count),
                         *from = ls_model_parameters(smooth, &count);
    assert_true(intervals_of(model) > LS_COARSEST_TABLE);
    for (size_t k = 0; k < count; k++)
        ls_real_convert(to[k].dtype, to[k].values, from[k].dtype, from[k].values, to[k].count);
    ls_model_prepare_all(model);

    kept_prediction actual, expected;
    gradient_sum gradients[] = {evaluate(model, &actual), evaluate(smooth, &expected)};
    assert_memory_equal(&actual, &expected, sizeof actual);
    ls_pool_release(&gradients[0].pool);
    ls_pool_release(&gradients[1].pool);
    ls_model_destroy(model);
    ls_model_destroy(smooth);
}

/* The loading model starts from other weights, and so from another table, or none. */
TEST(a_model_that_loads_a_prepared_network_predicts_as_the_one_that_saved_it) {
    static const double sharpnesses[] = {0.5, 8, 32};
    for (size_t i = 0; i < LS_COUNT(sharpnesses); i++) {
        ls_model *saver = sharpened(LS_F32, sharpnesses[i]),
                 *loader = sharpened(LS_F32, sharpnesses[(i + 1) % LS_COUNT(sharpnesses)]);
        assert_true(intervals_of(loader) != intervals_of(saver));

        size_t count;
        const ls_weight_group *groups = ls_model_groups(saver, &count);
        for (size_t g = 0; g < count; g++) {
            if (groups[g].prepared_bytes == 0) continue;
            void *bytes = malloc(groups[g].prepared_bytes);
            ls_model_save_prepared(saver, g, bytes);
            ls_model_load_prepared(loader, g, bytes);
            free(bytes);
        }

        kept_prediction actual, expected;
        gradient_sum gradients[] = {frame_gradient(loader, &actual), frame_gradient(saver, &expected)};
        assert_memory_equal(&actual, &expected, sizeof actual);
        const ls_derived_tensor *derived = ls_model_derived(saver, &count);
        for (size_t k = 0; k < count; k++)
            if (gradients[1].derived[k])
                assert_memory_equal(gradients[0].derived[k], gradients[1].derived[k],
                                    derived[k].count * sizeof(double));

        ls_pool_release(&gradients[0].pool);
        ls_pool_release(&gradients[1].pool);
        ls_model_destroy(saver);
        ls_model_destroy(loader);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sharper_network_gets_a_finer_table_and_then_none),
        cmocka_unit_test(a_table_holds_across_the_start_of_xplors_envelope),
        cmocka_unit_test(a_table_that_passes_its_check_is_good_everywhere),
        cmocka_unit_test(the_table_follows_from_the_weights_and_not_from_their_history),
        cmocka_unit_test(a_model_that_loads_a_prepared_network_predicts_as_the_one_that_saved_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A float32 model's radial tables, against the float64 network with the same weights. */
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "potential/model_parts.h"
#include "potential/nequip/network.h"
#include "support/models.h"

/* One layer, whose radial network gets sharper as `sharpness` scales its first matrix. */
static ls_model *sharpened(ls_dtype dtype, double sharpness) {
    ls_model_spec *spec = default_spec(dtype, (const char *[]){"H", "C", "O", NULL});
    spec->nequip = (ls_nequip_spec){1, 0, false, {20}, 20, {2, 24, LS_SILU}, {0}};
    spec->bessel_trainable = true;
    ls_model *model;
    assert_ok(ls_model_create(spec, &model));
    free(spec);
    ls_model_draw(model, 5);
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (const ls_named_array *array = parameters; array < parameters + count; array++)
        for (size_t i = 0; i < array->count; i++) {
            const double factor = strstr(array->name, "edge_mlp.mlp.0.") ? sharpness : 1;
            ls_real_set(array->dtype, array->values, i,
                        factor * (float)ls_real_get(array->dtype, array->values, i));
        }
    ls_model_prepare_all(model);
    return model;
}

static size_t intervals_of(const ls_model *model) {
    return ls_radial_intervals(((const ls_nequip *)model->network)->layers[0].radial);
}

static gradient_sum evaluate(ls_model *model, kept_prediction *prediction) {
    crystal atoms;
    make_crystal(&atoms, 3, 2, 2, 9);
    ls_evaluator *evaluator;
    assert_ok(ls_evaluator_create(model, &evaluator));
    predict(evaluator, &atoms.frame, prediction);
    gradient_sum gradient = gradient_start(model);
    gradient_add(&gradient, evaluator, &(ls_loss_slopes){.energy = 0.1, .forces = (double *)atoms.positions});
    gradient_finish(&gradient);
    ls_evaluator_destroy(evaluator);
    return gradient;
}

static void assert_close(const double *actual, const double *expected, size_t count, double relative) {
    assert_near(largest_error(LS_F64, actual, expected, count), 0,
                relative * largest_magnitude(expected, count));
}

/* Returns the table's intervals. The tolerances are those that float32 must meet against nequip. */
static size_t compare_with_network(double sharpness) {
    ls_model *single = sharpened(LS_F32, sharpness), *exact = sharpened(LS_F64, sharpness);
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
    size_t expected = LS_COARSEST_TABLE;
    for (int doubling = 0; doubling <= 6; doubling++) {
        const size_t intervals = compare_with_network(0.5 * (1 << doubling));
        if (intervals != expected)
            expected = expected < LS_COARSEST_TABLE << (LS_TABLE_LEVELS - 1) ? 2 * expected : 0;
        assert_int_equal(intervals, expected);
    }
    assert_int_equal(expected, 0);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sharper_network_gets_a_finer_table_and_then_none),
        cmocka_unit_test(the_table_follows_from_the_weights_and_not_from_their_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

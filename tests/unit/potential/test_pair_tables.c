/* MACE's tables by pair of types, against the radial networks that they stand for. */
#include <string.h>

#include "support/models.h"

static ls_model *new_model(void) {
    ls_model_spec *spec = mace_of_many_types(LS_F32);
    ls_model *model = drawn_model(spec, 3);
    free(spec);
    return model;
}

static crystal *with_types(crystal *atoms, const ls_model *model, size_t first, size_t count) {
    make_crystal(atoms, 3, 2, 2, 4);
    deal_types(atoms, ls_model_get_spec(model), first, count);
    return atoms;
}

/* By a new evaluator, which reads no table if a gradient may follow. */
static kept_prediction predict_afresh(const ls_model *model, const crystal *atoms, bool gradient_follows) {
    ls_evaluator *evaluator;
    kept_prediction kept;
    assert_ok(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, gradient_follows);
    predict(evaluator, &atoms->frame, &kept);
    ls_evaluator_destroy(evaluator);
    return kept;
}

/* The largest difference of a force between tables and networks, over the largest force. */
static double error_of_tables(const ls_model *model, const crystal *atoms) {
    const kept_prediction tabulated = predict_afresh(model, atoms, false),
                          plain = predict_afresh(model, atoms, true);
    const size_t count = 3 * atoms->frame.atom_count;
    return largest_error(LS_F64, tabulated.forces, (const double *)plain.forces, count) /
           largest_magnitude((const double *)plain.forces, count);
}

/* The tolerance is the one that float32 must meet against the real packages. */
TEST(frames_of_up_to_six_types_read_tables_that_follow_the_networks) {
    ls_model *model = new_model();
    crystal atoms;
    for (size_t count = 1; count <= 8; count++) {
        const double error = error_of_tables(model, with_types(&atoms, model, count, count));
        assert_near(error, 0, 2e-5);
        assert_int_equal(error > 0, count <= 6);
    }
    ls_model_destroy(model);
}

TEST(a_pair_whose_table_steps_aside_runs_the_network) {
    ls_model *model = new_model();
    crystal atoms;
    make_crystal(&atoms, 3, 2, 2, 4);
    sharpen_until_some_pairs_have_no_table(model);
    const double error = error_of_tables(model, &atoms);
    assert_true(error > 0);
    assert_near(error, 0, 2e-5);
    ls_model_destroy(model);
}

TEST(no_result_depends_on_the_frames_or_the_weights_that_came_before) {
    static const size_t types[][2] = {{0, 6}, {4, 6}, {7, 1}, {0, 8}, {1, 3}, {0, 6}};
    ls_model *model = new_model();
    ls_evaluator *evaluator;
    assert_ok(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, false);

    for (size_t k = 0; k < 2 * LS_COUNT(types); k++) {
        crystal atoms;
        kept_prediction actual;
        if (k == LS_COUNT(types)) draw_sharpened(model, 8, "conv_tp_weights", 1);
        with_types(&atoms, model, types[k % LS_COUNT(types)][0], types[k % LS_COUNT(types)][1]);
        predict(evaluator, &atoms.frame, &actual);
        const kept_prediction expected = predict_afresh(model, &atoms, false);
        assert_memory_equal(&actual, &expected, sizeof actual);
    }
    ls_evaluator_destroy(evaluator);
    ls_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_of_up_to_six_types_read_tables_that_follow_the_networks),
        cmocka_unit_test(a_pair_whose_table_steps_aside_runs_the_network),
        cmocka_unit_test(no_result_depends_on_the_frames_or_the_weights_that_came_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

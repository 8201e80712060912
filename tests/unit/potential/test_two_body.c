/* Allegro's two-body tables, against the float64 network with the same weights. */
#include "potential/model_parts.h"
#include "support/models.h"

static const char *const few_types[] = {"H", "C", "O", NULL};

/* Last layers that are folded, that narrow, and that are all there is; and a network with no nonlinearity. */
static const ls_allegro_spec shapes[] = {
    {2,
     1,
     true,
     true,
     24,
     8,
     {1, 24, LS_SILU},
     {1, 20, LS_SILU},
     {1, 16, LS_SILU},
     16,
     LS_EMBED_BESSEL,
     0,
     0},
    {3, 2, true, false, 17, 18, {2, 33, LS_TANH}, {2, 20, LS_SILU}, {0}, 34, LS_EMBED_BESSEL, 0, 0},
    {1, 0, false, true, 5, 3, {0}, {0}, {1, 7, LS_SILU}, 6, LS_EMBED_BESSEL, 0, 0},
    {2, 1, false, true, 9, 4, {1, 5, LS_IDENTITY}, {0}, {0}, 8, LS_EMBED_BESSEL, 0, 0},
};

/* The two-body functions get sharper as `sharpness` scales the map from the basis. */
static void draw(ls_model *model, uint64_t seed, double sharpness) {
    draw_sharpened(model, seed, "basis_linear", sharpness);
}

static ls_model *allegro(ls_dtype dtype, const char *const *symbols, ls_allegro_spec shape,
                         double sharpness) {
    ls_model_spec *spec = default_spec(dtype, symbols);
    spec->architecture = LS_ALLEGRO;
    spec->allegro = shape;
    spec->has_pair_cutoffs = true;
    for (size_t centre = 0; centre < spec->type_count; centre++)
        for (size_t neighbour = 0; neighbour < spec->type_count; neighbour++)
            spec->pair_cutoffs[centre][neighbour] = centre == 0 ? 2.7 : spec->r_max;
    ls_model *model;
    assert_ok(ls_model_create(spec, &model));
    free(spec);
    draw(model, 3, sharpness);
    return model;
}

static kept_prediction predicted(const ls_model *model, bool for_gradient) {
    crystal atoms;
    make_crystal(&atoms, 3, 2, 2, 9);
    ls_evaluator *evaluator;
    kept_prediction prediction;
    assert_ok(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, for_gradient);
    predict(evaluator, &atoms.frame, &prediction);
    ls_evaluator_destroy(evaluator);
    return prediction;
}

/* Returns whether tables served. The tolerance is that which float32 must meet against allegro. */
static bool compare_with_network(ls_allegro_spec shape, double sharpness) {
    ls_model *single = allegro(LS_F32, few_types, shape, sharpness),
             *exact = allegro(LS_F64, few_types, shape, sharpness);
    const kept_prediction actual = predicted(single, false), untabulated = predicted(single, true),
                          expected = predicted(exact, false);
    const bool tabulated = ls_cpu_has_two_body_tables(&single->cpu);
    const size_t count = sizeof actual.forces / sizeof(double);
    assert_int_equal(largest_error(LS_F64, actual.forces, (double *)untabulated.forces, count) > 0,
                     tabulated);
    assert_false(ls_cpu_has_two_body_tables(&exact->cpu));
    if (tabulated) {
        const double allowed = 2e-5 * largest_magnitude((double *)expected.forces, count);
        assert_near(largest_error(LS_F64, actual.forces, (double *)expected.forces, count), 0, allowed);
        assert_near(actual.energy, expected.energy, allowed);
    }
    ls_model_destroy(single);
    ls_model_destroy(exact);
    return tabulated;
}

TEST(tables_predict_what_the_network_does) {
    for (size_t i = 0; i < LS_COUNT(shapes); i++)
        for (int halvings = 0; halvings <= 2; halvings++)
            assert_true(compare_with_network(shapes[i], 1.0 / (1 << halvings)));
}

TEST(tables_step_aside_for_a_network_that_is_too_sharp) {
    assert_false(compare_with_network(shapes[0], 1000));
}

TEST(tables_step_aside_when_together_they_outgrow_their_room) {
    const char *const many[] = {"H",  "C",  "O", "N", "F",  "S",  "P", "Si",
                                "Cl", "Br", "I", "B", "Li", "Na", NULL};
    ls_model *few = allegro(LS_F32, few_types, shapes[0], 1), *model = allegro(LS_F32, many, shapes[0], 0.01);
    assert_true(ls_cpu_has_two_body_tables(&few->cpu));
    assert_true(ls_cpu_has_two_body_tables(&model->cpu));
    draw(model, 3, 1);
    assert_false(ls_cpu_has_two_body_tables(&model->cpu));
    const kept_prediction actual = predicted(model, false), expected = predicted(model, true);
    assert_memory_equal(&actual, &expected, sizeof actual);
    ls_model_destroy(few);
    ls_model_destroy(model);
}

TEST(tables_follow_from_the_weights_and_not_from_their_history) {
    ls_model *fresh = allegro(LS_F32, few_types, shapes[0], 1),
             *used = allegro(LS_F32, few_types, shapes[0], 1);
    const kept_prediction expected = predicted(fresh, false);
    static const double sharpnesses[] = {1000, 0.25};
    for (size_t i = 0; i < LS_COUNT(sharpnesses); i++) {
        draw(used, 4, sharpnesses[i]);
        assert_true(predicted(used, false).energy != expected.energy);
        draw(used, 3, 1);
        const kept_prediction actual = predicted(used, false);
        assert_memory_equal(&actual, &expected, sizeof actual);
    }
    ls_model_destroy(fresh);
    ls_model_destroy(used);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_predict_what_the_network_does),
        cmocka_unit_test(tables_step_aside_for_a_network_that_is_too_sharp),
        cmocka_unit_test(tables_step_aside_when_together_they_outgrow_their_room),
        cmocka_unit_test(tables_follow_from_the_weights_and_not_from_their_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The features of every network: invariant, and all that its energy depends on. */
#include <math.h>
#include <string.h>

#include "labels/regression.h"
#include "support/models.h"

static double *describe(const ls_model *model, ls_evaluator *evaluator, const ls_frame *frame,
                        ls_pool *pool) {
    double *features;
    ls_neighbours pairs = {0};
    assert_ok(LS_POOL_ALLOC(pool, features, frame->atom_count * ls_model_feature_count(model)));
    assert_ok(ls_neighbours_find(&pairs, frame, ls_model_get_spec(model)->r_max));
    assert_ok(ls_describe_pairs(evaluator, frame, &pairs, features));
    ls_neighbours_release(&pairs);
    return features;
}

static void check_invariance(ls_model *model, ls_evaluator *evaluator) {
    ls_pool pool = {0};
    crystal atoms;
    make_crystal(&atoms, 3, 3, 2, 1);
    const size_t count = atoms.frame.atom_count * ls_model_feature_count(model);
    const double *before = describe(model, evaluator, &atoms.frame, &pool);
    ls_evaluator_set_threads(evaluator, 2);
    assert_memory_equal(describe(model, evaluator, &atoms.frame, &pool), before, count * sizeof *before);
    ls_evaluator_set_threads(evaluator, 1);

    deform(&atoms, (double[3][3]){{0.6, -0.8, 0}, {0, 0, -1}, {0.8, 0.6, 0}});
    const double largest = largest_magnitude(before, count), rounding = 1e-11;
    assert_true(largest > 1e-3);
    assert_near(largest_error(LS_F64, describe(model, evaluator, &atoms.frame, &pool), before, count), 0,
                rounding * largest);
    ls_pool_release(&pool);
}

TEST(features_change_neither_with_a_rotation_nor_with_threads) {
    for_each_varied_model(LS_F64, check_invariance);
}

/* Each row has a 1 for the shift. The carbon atoms are twice as many as the unknowns, so no fit is by chance.
 */
static void check_linearity(ls_model *model, ls_evaluator *evaluator) {
    if (ls_model_get_spec(model)->zbl.units != LS_ZBL_NONE) return;
    const size_t count = ls_model_feature_count(model), wanted = 2 * (count + 1);
    ls_pool pool = {0};
    double *rows, *energies;
    ls_regression fit;
    assert_ok(LS_POOL_ALLOC(&pool, rows, wanted * (count + 1)));
    assert_ok(LS_POOL_ALLOC(&pool, energies, wanted));
    assert_ok(ls_regression_start(&fit, count + 1, &pool));

    for (uint64_t seed = 0; fit.rows < wanted; seed++) {
        crystal atoms;
        ls_prediction prediction;
        make_crystal(&atoms, 4, 3, 3, seed);
        const double *features = describe(model, evaluator, &atoms.frame, &pool);
        assert_ok(ls_evaluate(evaluator, &atoms.frame, &prediction));
        for (size_t atom = 0; atom < atoms.frame.atom_count && fit.rows < wanted; atom++) {
            if (atoms.atomic_numbers[atom] != 6) continue;
            double *row = rows + fit.rows * (count + 1);
            memcpy(row, features + atom * count, count * sizeof *row);
            row[count] = 1;
            energies[fit.rows] = prediction.atom_energies[atom];
            ls_regression_add(&fit, row, prediction.atom_energies[atom], 1);
        }
    }

    /* The normal equations square the features' condition, and so keep about half the digits. */
    ls_regression_solve(&fit, 1e-15);
    double spread = 0, missed = 0;
    for (size_t k = 0; k < wanted; k++) {
        spread = fmax(spread, fabs(energies[k] - energies[0]));
        missed = fmax(missed, fabs(energies[k] - ls_regression_predict(&fit, rows + k * (count + 1))));
    }
    assert_true(spread > 0);
    assert_near(missed, 0, 1e-5 * spread);
    ls_pool_release(&pool);
}

TEST(an_atoms_energy_is_linear_in_its_features) {
    for_each_varied_model(LS_F64, check_linearity);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_change_neither_with_a_rotation_nor_with_threads),
        cmocka_unit_test(an_atoms_energy_is_linear_in_its_features),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A committee against its members, each evaluated as a plain model. */
#include <math.h>
#include <string.h>

#include "potential/file/model_file.h"
#include "support/models.h"

enum { MEMBERS = 3, WITH_EVERY_OPTION = 1 /* of varied_spec() */ };

static const ls_calibration CALIBRATION = {.energy = 2, .forces = 3};

typedef struct {
    kept_prediction of_frame;
    double virials[CRYSTAL_CAPACITY][3][3], forces_std[CRYSTAL_CAPACITY], max_forces_std, energy_std;
} outcome;

static outcome outcome_of(const ls_model *model, size_t threads) {
    crystal atoms;
    make_crystal(&atoms, 2, 2, 1, 1);
    ls_evaluator *evaluator;
    assert_ok(ls_evaluator_create(model, &evaluator));
    ls_evaluator_set_threads(evaluator, threads);

    outcome found = {0};
    ls_prediction prediction;
    predict(evaluator, &atoms.frame, &found.of_frame);
    assert_ok(ls_evaluate(evaluator, &atoms.frame, &prediction));
    ls_evaluator_atom_virials(evaluator, found.virials);
    assert_int_equal(prediction.forces_std != NULL, ls_model_member_count(model) > 1);
    if (prediction.forces_std)
        memcpy(found.forces_std, prediction.forces_std, atoms.frame.atom_count * sizeof(double));
    found.max_forces_std = prediction.max_forces_std;
    found.energy_std = prediction.energy_std;
    ls_evaluator_destroy(evaluator);
    return found;
}

static ls_model *drawn_committee(ls_model_spec *spec) {
    spec->members = MEMBERS;
    ls_model *committee;
    assert_ok(ls_model_create(spec, &committee));
    ls_model_draw(committee, 5);
    ls_model_prepare_all(committee);
    ls_model_set_calibration(committee, CALIBRATION);
    return committee;
}

/* Checks the mean of three, and returns their variance by the formula of pairs. Only rounding differs. */
static double check_mean(double mean, double a, double b, double c) {
    assert_near(mean, (a + b + c) / 3, 1e-12 * (fabs(a) + fabs(b) + fabs(c)) + 1e-13);
    return ((a - b) * (a - b) + (b - c) * (b - c) + (a - c) * (a - c)) / 6;
}

#define CHECK_MEAN(field) check_mean(all.field, each[0].field, each[1].field, each[2].field)

static void check_against_members(const ls_model *committee) {
    const outcome all = outcome_of(committee, 2);
    outcome each[MEMBERS];
    for (size_t k = 0; k < MEMBERS; k++)
        each[k] = outcome_of(ls_model_member(committee, k), 1);

    assert_near(all.energy_std, CALIBRATION.energy * sqrt(CHECK_MEAN(of_frame.energy)),
                1e-9 * all.energy_std);
    CHECK_MEAN(of_frame.stress[0][1]);
    double largest = 0;
    for (size_t atom = 0; atom < CRYSTAL_CAPACITY; atom++) {
        double variance = 0;
        for (size_t d = 0; d < 3; d++) {
            variance += CHECK_MEAN(of_frame.forces[atom][d]);
            CHECK_MEAN(virials[atom][d][0]);
        }
        assert_near(all.forces_std[atom], CALIBRATION.forces * sqrt(variance), 1e-9 * all.max_forces_std);
        largest = fmax(largest, all.forces_std[atom]);
    }
    assert_true(largest > 0 && all.energy_std > 0);
    assert_near(all.max_forces_std, largest, 0);
}

TEST(a_committee_of_any_network_gives_its_members_mean_and_calibrated_spread) {
    ls_model_spec *spec;
    for (size_t index = 0; (spec = varied_spec(index, LS_F64)); index++) {
        ls_model *committee = drawn_committee(spec);
        check_against_members(committee);
        ls_model_destroy(committee);
        free(spec);
    }
}

static double *shifts_of(const ls_model *committee, size_t member) {
    return ls_model_find_tensor(ls_model_member(committee, member), LS_SHIFTS_TENSOR)->values;
}

TEST(members_keep_their_own_shifts_in_a_file_and_their_distances_under_new_ones) {
    ls_model_spec *spec = varied_spec(WITH_EVERY_OPTION, LS_F32);
    ls_model *committee = drawn_committee(spec), *loaded, *shifted;
    shifts_of(committee, 2)[1] += 0.25;
    ls_model_prepare_all(committee);

    const char *path = scratch_path("committee");
    assert_ok(ls_model_save(committee, path));
    assert_ok(ls_model_load(path, &loaded));
    const outcome expected = outcome_of(committee, 1), actual = outcome_of(loaded, 1);
    assert_memory_equal(&actual, &expected, sizeof actual);

    spec->shifts = (ls_per_type){3, {1, 2, 3}};
    spec->shifts_trainable = false;
    assert_ok(ls_model_create_like(spec, loaded, &shifted));
    assert_memory_equal(shifts_of(shifted, 1), spec->shifts.values, 3 * sizeof(double));
    assert_near(shifts_of(shifted, 2)[1], 2.25, 1e-15);

    ls_model_destroy(shifted);
    ls_model_destroy(loaded);
    ls_model_destroy(committee);
    free(spec);
}

TEST(one_model_may_start_a_committee_but_a_committee_keeps_its_size) {
    ls_model_spec *spec = varied_spec(0, LS_F32);
    ls_model *committee = drawn_committee(spec), *model;
    assert_ok(ls_model_create_like(spec, ls_model_member(committee, 1), &model));
    const outcome original = outcome_of(ls_model_member(committee, 1), 1),
                  copy = outcome_of(ls_model_member(model, 2), 1);
    assert_memory_equal(&copy, &original, sizeof copy);
    ls_model_destroy(model);

    spec->members = 1;
    assert_fails(ls_model_create_like(spec, committee, &model), LS_ERR_INPUT, "a committee of 3, not of 1");

    spec->members = 0;
    assert_ok(ls_model_create_like(spec, committee, &model));
    assert_int_equal(ls_model_member_count(model), MEMBERS);
    ls_model_destroy(model);
    ls_model_destroy(committee);
    free(spec);
}

TEST(a_committee_of_format_version_2_still_predicts_the_same) {
    ls_model *committee;
    assert_ok(ls_model_load(FIXTURES "/formats/committee-v2.safetensors", &committee));
    const outcome found = outcome_of(committee, 1);

    /* As the release that wrote it predicted. A later one may round differently. */
    assert_near(found.of_frame.energy, 11.25277, 1e-3);
    assert_near(found.of_frame.forces[1][2], 0.113553347, 1e-4);
    assert_near(found.energy_std, 150.385192, 1e-2);
    assert_near(found.max_forces_std, 51.8146505, 1e-2);
    ls_model_destroy(committee);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_committee_of_any_network_gives_its_members_mean_and_calibrated_spread),
        cmocka_unit_test(members_keep_their_own_shifts_in_a_file_and_their_distances_under_new_ones),
        cmocka_unit_test(one_model_may_start_a_committee_but_a_committee_keeps_its_size),
        cmocka_unit_test(a_committee_of_format_version_2_still_predicts_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

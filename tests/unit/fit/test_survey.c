#include <math.h>

#include "unit/fit/specs.h"

static ls_data_statistics statistics;

static ls_status survey_file(const char *path, const ls_model_spec *spec, ls_label_choice labels,
                             size_t threads) {
    ls_world *world = world_of(threads);
    ls_dataset *dataset = read_path(path, NULL);
    const ls_terms loss = ls_standard_loss(labels, (const double[]){1, 1, 1}, true);
    ls_fit_set set = {.frames = ls_dataset_whole(dataset), .loss = &loss};
    ls_pool pool = {0};
    const ls_status status = ls_survey(world, spec, &pool, &set, &statistics);
    for (size_t k = 0; status == LS_OK && k < set.frames.count; k++)
        assert_true(set.costs[k] > 0);
    ls_pool_release(&pool);
    ls_dataset_destroy(dataset);
    ls_world_destroy(world);
    return status;
}

static void assert_statistic(const char *name, size_t count, const double *expected) {
    ls_per_type found;
    bool is_per_type;
    assert_ok(ls_data_statistics_get(&statistics, name, &found, &is_per_type));
    assert_int_equal(found.count, count);
    assert_int_equal(is_per_type, count > 1);
    for (size_t k = 0; k < count; k++) /* nequip's running means round at every frame */
        assert_near(found.values[k], expected[k], 1e-14 * fabs(expected[k]));
}

static const ls_label_choice no_stress = {.uses = {true, true}};

/* The expected values here and in the next case are from nequip 0.19's CommonDataStatisticsManager. */
TEST(statistics_of_molecules_are_those_of_nequip) {
    assert_ok(survey_file(FIXTURES "/nequip/l1_parity_zbl/frames.xyz", spec_of("O H C N", 4), no_stress, 1));
    assert_statistic("num_neighbors_mean", 1, (const double[]){12.074074074074074});
    assert_statistic("per_type_num_neighbors_mean", 4,
                     (const double[]){10.625, 11.232142857142858, 13.305555555555555, 13.875});
    assert_statistic("per_atom_energy_mean", 1, (const double[]){-611.0138283745491});
    assert_statistic("forces_rms", 1, (const double[]){3.139313765706302});
    assert_statistic(
        "per_type_forces_rms", 4,
        (const double[]){1.3502002811183529, 3.087726181767709, 2.6711317880529797, 5.690146146511177});
}

TEST(statistics_with_pair_cutoffs_are_those_of_nequip_on_any_threads) {
    ls_model_spec *spec = spec_of("Cu Al Ni", 5);
    const double cutoffs[3][3] = {{4.4, 4.4, 4.4}, {4.8, 3.9, 4.1}, {5, 5, 5}};
    spec->has_pair_cutoffs = true;
    for (int type = 0; type < 3; type++)
        memcpy(spec->pair_cutoffs[type], cutoffs[type], sizeof cutoffs[type]);
    assert_ok(survey_file(CRYSTALS, spec, all_labels, 1));
    assert_statistic("num_neighbors_mean", 1, (const double[]){15.681818181818185});
    assert_statistic("per_type_num_neighbors_mean", 3,
                     (const double[]){12.999999999999998, 14.285714285714286, 21.333333333333332});
    assert_statistic("per_atom_energy_mean", 1, (const double[]){0.7340722666526974});
    assert_statistic("forces_rms", 1, (const double[]){0.6528987471232058});
    const ls_data_statistics on_one = statistics;
    assert_ok(survey_file(CRYSTALS, spec, all_labels, 3));
    assert_memory_equal(&statistics, &on_one, sizeof on_one);
}

TEST(a_type_with_no_atoms_gets_the_statistics_of_all) {
    const ls_text *log = capture_log();
    assert_ok(survey_file(CRYSTALS, spec_of("Cu Au Al Ni", 5), all_labels, 1));
    assert_contains(log, "no atoms of type Au");
    assert_contains(log, "leaving out the absent or NaN stress of 1 of 4 frames");
    assert_near(statistics.per_type_forces_rms[1], statistics.forces_rms, 0);
    assert_near(statistics.per_type_num_neighbors_mean[1], statistics.num_neighbors_mean, 0);
}

TEST(a_statistic_that_cannot_be_had_is_refused) {
    const ls_label_choice energy_only = {.uses = {true}};
    assert_ok(survey_file(scratch_file("a.xyz", "1\nenergy=1\nH 0 0 0\n"), spec_of("H", 4), energy_only, 1));
    ls_per_type values;
    bool is_per_type;
    assert_fails(ls_data_statistics_get(&statistics, "forces_rms", &values, &is_per_type), LS_ERR_INPUT,
                 "lack the finite labels that forces_rms needs");
    assert_fails(ls_data_statistics_get(&statistics, "force_rms", &values, &is_per_type), LS_ERR_INPUT,
                 "no statistic force_rms; there are num_neighbors_mean, per_atom_energy_mean, forces_rms");
}

#define COLUMNS "Properties=species:S:1:pos:R:3:forces:R:3"
#define GOOD "1\n" COLUMNS " energy=1\nCu 0 0 0 0 0 0\n"

TEST(frames_that_cannot_be_trained_on_are_named) {
    const ls_label_choice lenient = {.uses = {true, true, true}, .ignore_nan = {true, true, true}};
    const ls_label_choice strict = {.uses = {true, true, true}};
    const struct {
        const char *path;
        ls_label_choice labels;
        const char *cause;
    } cases[] = {
        {FIXTURES "/inputs/bad_nan_force.xyz", no_stress, "frame 2, line 9: the force is not finite (nan)"},
        {FIXTURES "/inputs/bad_no_labels.xyz", lenient, "bad_no_labels.xyz: no energy or forces in the file"},
        {scratch_file("no_stress.xyz",
                      "1\nenergy=1 Properties=species:S:1:pos:R:3:forces:R:3\nCu 0 0 0 0 0 0\n"),
         strict, "frame 1, line 2: the frame has no stress"},
        {CRYSTALS, strict, "the stress is not finite (nan): correct it, or set ignore_nan"},
        {scratch_file("a.xyz", GOOD "1\nenergy=1\nH 0 0 0\n"), lenient,
         "frame 2, line 6: the model has no type for the element H; it has Al, Ni, Cu"},
        {scratch_file("b.xyz", GOOD "1\nenergy=inf\nCu 0 0 0\n"), lenient,
         "line 5: the energy is not finite (inf)"},
        {scratch_file("c.xyz", GOOD "1\nstress=\"1 1 1 0 0 0\"\nCu 0 0 0\n"), lenient,
         "a stress but no cell volume"},
        {scratch_file("d.xyz", GOOD "2\n\nCu 0 0 1\nAl 0 0 1\n2\n\nCu 0 0 0\nAl 0 0 0\n"), lenient,
         "d.xyz: frame 2, line 4: atoms 1 and 2 are on the same spot"},
    };

    for (size_t k = 0; k < LS_COUNT(cases); k++)
        assert_fails(survey_file(cases[k].path, spec_of("Cu Al Ni", 4), cases[k].labels, 2), LS_ERR_INPUT,
                     cases[k].cause);
    assert_ok(survey_file(cases[0].path, spec_of("Cu Al Ni", 4), lenient, 2));
    assert_true(isfinite(statistics.forces_rms));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statistics_of_molecules_are_those_of_nequip),
        cmocka_unit_test(statistics_with_pair_cutoffs_are_those_of_nequip_on_any_threads),
        cmocka_unit_test(a_type_with_no_atoms_gets_the_statistics_of_all),
        cmocka_unit_test(a_statistic_that_cannot_be_had_is_refused),
        cmocka_unit_test(frames_that_cannot_be_trained_on_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

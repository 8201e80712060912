/* Which labels a file is found to have, and in which units. */
#include <math.h>

#include "data/vetting.h"
#include "unit/data/reading.h"

#define CELL "Lattice=\"2 0 0 0 2 0 0 0 2\" "
#define FRAME_OF(column, keys)                                                                               \
    "2\nProperties=species:S:1:pos:R:3:" column ":R:3 " keys "\nCu 0 0 0 1 2 3\nCu 1 1 1 -1 -2 -3\n"
#define FRAME(keys) FRAME_OF("forces", keys)
#define HARTREE 27.211386245988
#define BOHR 0.529177210903
#define GPA (1 / 160.2176634)

/* The sample lasts until the next call. */
static ls_sample first_of(const char *text, ls_read_options options) {
    static ls_dataset *dataset;
    ls_dataset_destroy(dataset);
    dataset = read_text(text, &options);
    return ls_dataset_sample(dataset, 0);
}

static ls_status vet(const char *text, ls_read_options options, ls_demands demands) {
    ls_dataset *dataset = read_text(text, &options);
    const ls_status status = ls_dataset_vet(dataset, &demands);
    ls_dataset_destroy(dataset);
    return status;
}

static const ls_read_options PLAINLY = {0};
static const ls_demands ALL = {LS_ALL_LABELS};

TEST(units_have_their_sizes) {
    static const struct {
        ls_quantity quantity;
        const char *name;
        double size;
    } cases[] = {
        {LS_QUANTITY_ENERGY, "KCAL/MOL", 0.0433641},
        {LS_QUANTITY_ENERGY, "Ry", 13.605693},
        {LS_QUANTITY_FORCE, "kJ/mol/nm", 0.00103642697},
        {LS_QUANTITY_FORCE, "au", 51.422067},
        {LS_QUANTITY_FORCE, "meV/Å", 0.001},
        {LS_QUANTITY_FORCE, "kcal/mol", 0},
        {LS_QUANTITY_STRESS, "bar", 6.241509e-7},
        {LS_QUANTITY_STRESS, "Ha/Bohr**3", 183.63154},
        {LS_QUANTITY_STRESS, "eV/Å³", 1},
        {LS_QUANTITY_STRESS, "eV/Ang", 0},
        {LS_QUANTITY_LENGTH, "nm", 10},
        {LS_QUANTITY_LENGTH, "eV", 0},
    };
    for (size_t k = 0; k < LS_COUNT(cases); k++)
        assert_near(ls_unit_size(cases[k].quantity, cases[k].name), cases[k].size, 1e-6 * cases[k].size);
}

TEST(every_order_of_the_stress_is_mended) {
    static const char *const cases[][2] = {
        {"voigt", FRAME(CELL "stress='11 22 33 23 13 12'")},
        {"vasp", FRAME(CELL "stress='11 22 33 12 23 13'")},
        {"lammps", FRAME(CELL "stress='11 22 33 12 13 23'")},
        {"upper", FRAME(CELL "stress='11 12 13 22 23 33'")},
        {"lower", FRAME(CELL "stress='11 12 22 13 23 33'")},
        {"zz,yy,xx,yx,zy,zx", FRAME(CELL "virial='-264 -176 -88 -96 -184 -104'")},
        {"vasp", FRAME(CELL "stress='11 13 23 13 22 12 23 12 33'")},
    };
    const double expected[9] = {11, 12, 13, 12, 22, 23, 13, 23, 33};
    for (size_t k = 0; k < LS_COUNT(cases); k++) {
        const ls_sample sample =
            first_of(cases[k][1], (ls_read_options){.mending.stress_order = cases[k][0]});
        assert_near(largest_error(LS_F64, sample.stress, expected, 9), 0, 0);
    }
}

TEST(stated_units_are_converted_to_the_models) {
    const char *text = FRAME(CELL "energy=-0.5 energy-unit=hartree force-unit=hartree/bohr "
                                  "stress='1.2 0 0 0 0 0' stress-unit=GPa");
    ls_sample sample = first_of(text, PLAINLY);
    assert_near(sample.energy, -0.5 * HARTREE, 1e-12);
    assert_near(sample.forces[0], HARTREE / BOHR, 1e-12);
    assert_near(sample.stress[0][0], 1.2 * GPA, 1e-12);
    assert_near(first_of(text, (ls_read_options){.energy_unit = HARTREE}).energy, -0.5, 0);
    assert_near(first_of(text, (ls_read_options){.mending.units = {"meV"}}).energy, -0.0005, 0);
    assert_near(first_of(text, (ls_read_options){.as_in_0_1 = true}).energy, -0.5, 0);
    assert_fails(vet(text, PLAINLY, (ls_demands){.has_fixed_shifts = true}), LS_ERR_INPUT,
                 "lockstep.energy_unit");

    /* A virial is an energy. */
    sample = first_of(FRAME(CELL "virial='8 0 0 0 0 0' Energy_Units=Ha unit_length=Bohr"), PLAINLY);
    assert_near(sample.stress[0][0], -HARTREE / (BOHR * BOHR * BOHR), 1e-10);
    assert_near(sample.frame.positions[3], BOHR, 0);

    ls_dataset *dataset;
    text = FRAME("energy=1 energy_unit=erg");
    assert_fails(ls_dataset_read(write_bytes(text, strlen(text)), NULL, &dataset), LS_ERR_INPUT,
                 "energy_unit=erg is not a known unit: say what it is with --convert-energy");
}

TEST(the_one_candidate_is_read) {
    const char *text = FRAME_OF("forces_pbe", CELL "potential_energy=-3 kinetic_energy=1 MACE_energy=2 "
                                                   "pbe_virial='8 0 0 0 0 0' energy_sigma=0.1");
    const ls_text *log = capture_log();
    const ls_sample sample = first_of(text, PLAINLY);
    assert_contains(
        log, "the energy from potential_energy, the forces from forces_pbe, the stress from pbe_virial");
    assert_true(sample.energy == -3 && sample.forces[2] == 3 && sample.stress[0][0] == -1);
    assert_ok(vet(text, PLAINLY, ALL));
    assert_fails(vet(text, PLAINLY, (ls_demands){.uses[LS_FORCES] = true}), LS_ERR_INPUT, "forces_pbe may");
    assert_false(first_of(text, (ls_read_options){.as_in_0_1 = true}).has[LS_FORCES]);
}

TEST(unclear_labels_are_refused_where_they_are_used) {
    static const char *const cases[][2] = {
        {FRAME("energy_pbe=1 energy_scan=2"), "the energy is under energy_pbe, energy_scan"},
        {FRAME("total_energy=1 potential_energy=2"), "potential_energy, total_energy"},
        {FRAME("energy=1") FRAME_OF("F", "energy=1"), "the forces are under F, forces"},
        {FRAME_OF("F", "energy=1") FRAME("energy=1"), "the forces are under F, forces"},
        {FRAME_OF("gradient", "energy=1"), "the forces are under gradient"},
        {"1\nenergy=1\nH 0 0 0 1 2 3\n", "columns that Properties does not name"},
        {FRAME(CELL "stress_a='1 2 3 4 5 6' stress_b='1 2 3 4 5 6'"),
         "the stress is under stress_a, stress_b"},
    };
    const ls_read_options chosen = {.keys = {.energy = "", .forces = "", .stress = ""}};
    for (size_t k = 0; k < LS_COUNT(cases); k++) {
        assert_fails(vet(cases[k][0], PLAINLY, ALL), LS_ERR_INPUT, cases[k][1]);
        assert_ok(vet(cases[k][0], chosen, ALL));
        assert_ok(vet(cases[k][0], PLAINLY, (ls_demands){0}));
    }
    assert_ok(vet(FRAME_OF("momenta", "energy=1"), PLAINLY, ALL));
    assert_ok(vet(FRAME("energy=1 formation_energy=2 binding_energy=3"), PLAINLY, ALL));
}

TEST(the_free_energy_is_taken_where_it_is_preferred) {
    const ls_read_options preferring = {.prefers_free_energy = true};
    assert_near(first_of(FRAME("energy=1 free_energy=2"), PLAINLY).energy, 1, 0);
    assert_near(first_of(FRAME("energy=1 free_energy=2"), preferring).energy, 2, 0);
    assert_near(first_of(FRAME("DFT_energy=1 dft_free_energy=2"), preferring).energy, 2, 0);
    assert_near(first_of(FRAME("REF_energy=1 free_energy=2"), preferring).energy, 1, 0);
    assert_near(first_of(FRAME("energy=1 free_energy=0"), preferring).energy, 1, 0);
    const ls_read_options named = {.prefers_free_energy = true, .keys.energy = "energy"};
    assert_near(first_of(FRAME("energy=1 free_energy=2"), named).energy, 1, 0);
}

TEST(placeholders_are_left_out_and_counted) {
    static const char *const texts[] = {
        FRAME(CELL "virial='-1e6 -1e6 -1e6 -1e6 -1e6 -1e6 -1e6 -1e6 -1e6'"),
        FRAME(CELL "stress='9999 9999 9999 9999 9999 9999'"),
        FRAME(CELL "stress='0 0 0 0 0 -0.0'"),
        FRAME("stress='0 0 0 0 0 0' config_stress_weight=0"),
    };
    for (size_t k = 0; k < LS_COUNT(texts); k++) {
        const ls_text *log = capture_log();
        const ls_sample sample = first_of(texts[k], PLAINLY);
        assert_true(!sample.has[LS_STRESS] && isnan(sample.stress[1][1]) && sample.has[LS_FORCES]);
        assert_contains(log, "leaving out the stress of 1 of 1 frames");
        assert_true(first_of(texts[k], (ls_read_options){.as_in_0_1 = true}).has[LS_STRESS]);
    }
    assert_false(first_of(FRAME("energy=-1e6"), PLAINLY).has[LS_ENERGY]);
    assert_true(first_of(FRAME("energy=-1000000.5"), PLAINLY).has[LS_ENERGY]);
    const char *both = FRAME(CELL "stress='1 0 0 0 0 0' virial='1e6 1e6 1e6 1e6 1e6 1e6'");
    assert_near(first_of(both, PLAINLY).stress[0][0], 1, 0);

    const ls_text *log = capture_log();
    assert_false(first_of(FRAME("virial='1 2 3 4 5 6'"), PLAINLY).has[LS_STRESS]);
    assert_contains(log, "leaving out the virial of 1 of 1 frames");
}

TEST(what_weighs_nothing_is_hidden) {
    const char *text = FRAME("energy=1 weight=0")
        FRAME("energy=2 config_forces_weight=0 energy_weight=3") "1\nenergy=3 config_weight=0\nCu 0 0 0\n";
    ls_dataset *dataset = read_text(text, &(ls_read_options){.uses_weights = true});
    assert_int_equal(ls_dataset_size(dataset), 2);
    const ls_sample sample = ls_dataset_sample(dataset, 0);
    assert_true(sample.number == 2 && sample.energy == 2 && sample.label_weights[LS_ENERGY] == 3);
    assert_true(!sample.has[LS_FORCES] && isnan(sample.forces[5]));
    assert_near(ls_dataset_sample(dataset, 1).energy, 3, 0); /* an isolated atom */
    ls_dataset_destroy(dataset);

    const ls_demands undecided = {LS_ALL_LABELS, .refuses_zero_weights = true};
    assert_fails(vet(text, PLAINLY, undecided), LS_ERR_INPUT, "frame 1, line 2: the frame has a weight of 0");
    assert_ok(vet(FRAME("energy=1 config_stress_weight=0"), PLAINLY, undecided));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_have_their_sizes),
        cmocka_unit_test(every_order_of_the_stress_is_mended),
        cmocka_unit_test(stated_units_are_converted_to_the_models),
        cmocka_unit_test(the_one_candidate_is_read),
        cmocka_unit_test(unclear_labels_are_refused_where_they_are_used),
        cmocka_unit_test(the_free_energy_is_taken_where_it_is_preferred),
        cmocka_unit_test(placeholders_are_left_out_and_counted),
        cmocka_unit_test(what_weighs_nothing_is_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/random.h"
#include "fit/shifts.h"
#include "unit/fit/specs.h"

static ls_per_type shifts;

static ls_status shifts_of(ls_status (*find)(const ls_model_spec *, const ls_subset *, ls_per_type *),
                           const char *types, const char *text) {
    ls_dataset *dataset = read_text(text, NULL);
    const ls_subset frames = ls_dataset_whole(dataset);
    const ls_status status = find(spec_of(types, 4), &frames, &shifts);
    ls_dataset_destroy(dataset);
    return status;
}

TEST(least_squares_recover_the_energies_of_many_types) {
    enum { TYPES = 40, ATOMS = 6 };
    ls_text types = {0}, text = {0};
    for (int number = 1; number <= TYPES; number++)
        ls_text_printf(&types, "%s ", ls_element_symbol(number));

    ls_random random;
    ls_random_seed(&random, 1);
    for (int frame = 0; frame < 300; frame++) {
        int numbers[ATOMS], energy = 0;
        for (int atom = 0; atom < ATOMS; atom++) {
            numbers[atom] = 1 + (int)(TYPES * ls_random_uniform(&random));
            energy -= 13 * numbers[atom] * numbers[atom];
        }
        ls_text_printf(&text, "%d\nenergy=%d\n", ATOMS, energy);
        for (int atom = 0; atom < ATOMS; atom++)
            ls_text_printf(&text, "%s %d 0 0\n", ls_element_symbol(numbers[atom]), atom);
    }

    assert_ok(shifts_of(ls_shifts_by_least_squares, types.bytes, text.bytes));
    for (int number = 1; number <= TYPES; number++)
        assert_near(shifts.values[number - 1], -13 * number * number, 1e-9); /* 1e-14 of the energies */
    ls_text_release(&types);
    ls_text_release(&text);
}

#define WATER(energy) "3\nenergy=" energy "\nO 0 0 0\nH 1 0 0\nH 0 1 0\n"

TEST(what_the_compositions_leave_open_stays_at_the_mean) {
    const ls_text *log = capture_log();
    assert_ok(shifts_of(ls_shifts_by_least_squares, "H O C N",
                        WATER("-29") WATER("-31") WATER("nan") "1\nenergy=-40\nC 0 0 0\n"));
    assert_contains(log, "decide only 2 of 4 shifts");
    /* From the mean, -20, water needs 30 more: 2 x 12 + 6 is the shortest way. */
    const double expected[] = {-8, -14, -40, -20};
    for (size_t type = 0; type < LS_COUNT(expected); type++)
        assert_near(shifts.values[type], expected[type], 1e-13);
    assert_fails(shifts_of(ls_shifts_by_least_squares, "H O", WATER("nan")), LS_ERR_INPUT, "has an energy");
}

#define LONE(symbol, keys) "1\n" keys "\n" symbol " 0 0 0\n"

TEST(an_isolated_atom_has_no_neighbour_and_one_energy) {
    assert_ok(shifts_of(ls_shifts_of_isolated_atoms, "H O",
                        WATER("-30") LONE("O", "energy=-9 Lattice=\"3 3 3\"") LONE("H", "energy=-1")
                            LONE("O", "energy=-7 Lattice=\"9 9 9\"") LONE("H", "energy=-1")));
    assert_true(shifts.count == 2 && shifts.values[0] == -1 && shifts.values[1] == -7);
    assert_fails(shifts_of(ls_shifts_of_isolated_atoms, "H O", WATER("-30") LONE("H", "energy=-1")),
                 LS_ERR_INPUT, "no frame is an isolated atom of type O");
    assert_fails(shifts_of(ls_shifts_of_isolated_atoms, "H", LONE("H", "energy=-1") LONE("H", "energy=-2")),
                 LS_ERR_INPUT, "frame 2, line 5: this isolated atom of type H has the energy -2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(least_squares_recover_the_energies_of_many_types),
        cmocka_unit_test(what_the_compositions_leave_open_stays_at_the_mean),
        cmocka_unit_test(an_isolated_atom_has_no_neighbour_and_one_energy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

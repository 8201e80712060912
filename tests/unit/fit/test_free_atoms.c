#include <math.h>

#include "fit/cohesion.h"
#include "fit/free_atoms.h"
#include "unit/fit/specs.h"

static double atomization_per_atom(const char *symbols) {
    uint8_t numbers[32];
    ls_frame frame = {.atomic_numbers = numbers};
    for (const char *at = symbols; *at; at += strspn(at, " ")) {
        const size_t length = strcspn(at, " ");
        numbers[frame.atom_count++] = (uint8_t)ls_element_number(at, length);
        at += length;
    }
    return ls_atomization_energy(&frame) / (double)frame.atom_count;
}

/* The measured values follow from standard enthalpies of formation, in eV an atom. */
TEST(the_tables_give_the_binding_of_elements_molecules_and_compounds) {
    assert_near(atomization_per_atom("Si Si"), 4.63, 1e-12);
    assert_near(atomization_per_atom("W"), 8.90, 1e-12);

    const struct {
        const char *symbols;
        double measured;
    } cases[] = {{"H H O", 3.2}, {"C H H H H", 3.45}, {"C O O", 5.55},      {"Na Cl", 3.3},
                 {"Mg O", 5.2},  {"Si O O", 6.4},     {"Al Al O O O", 6.4}, {"Ti O O", 6.6},
                 {"Ga As", 3.3}, {"Cu Au", 3.7},      {"Ti Al", 4.5},       {"Zn S", 3.2}};
    for (size_t i = 0; i < LS_COUNT(cases); i++)
        assert_near(atomization_per_atom(cases[i].symbols), cases[i].measured, 1);
}

static ls_per_type free_atoms_of(const char *types, const char *text, double ev) {
    ls_per_type energies;
    ls_dataset *dataset = read_text(text, NULL);
    const ls_subset frames = ls_dataset_whole(dataset);
    const ls_model_spec *spec = spec_of(types, 5);
    ls_find_free_atoms(spec, &frames, &energies);
    assert_ok(ls_estimate_free_atoms(spec, &frames, ev, &energies));
    ls_dataset_destroy(dataset);
    return energies;
}

#define CRYSTAL(symbol, energy) "1\nenergy=" energy " Lattice=\"2.5 2.5 2.5\"\n" symbol " 0 0 0\n"
#define DIMER(a, b, length, energy) "2\nenergy=" energy "\n" a " 0 0 0\n" b " " length " 0 0\n"
#define LONE(symbol, energy) "1\nenergy=" energy "\n" symbol " 0 0 0\n"
#define WATER(energy) "3\nenergy=" energy "\nO 0 0 0\nH 1 0 0\nH 0 1 0\n"

TEST(a_free_atom_lies_the_cohesive_energy_above_the_most_stable_frame) {
    const char *text = CRYSTAL("Si", "-3") CRYSTAL("Si", "-5.4") DIMER("Si", "Si", "2.2", "-4.8");
    assert_near(free_atoms_of("Si", text, 1).values[0], -5.4 + 4.63, 1e-12);
    assert_near(free_atoms_of("Si", text, 23).values[0], -5.4 + 23 * 4.63, 1e-12);
}

TEST(atoms_that_the_frames_pull_apart_beat_the_tables) {
    const char *stretched =
        CRYSTAL("Si", "-5.4") DIMER("Si", "Si", "4.5", "-0.4") DIMER("Si", "Si", "4.9", "-0.2");
    assert_near(free_atoms_of("Si", stretched, 1).values[0], -0.1, 0);
    const char *two_states = LONE("Si", "-0.1") DIMER("Si", "Si", "4.9", "-3") LONE("Si", "-0.8");
    assert_near(free_atoms_of("Si", two_states, 1).values[0], -0.8, 0);
}

/* Water's one composition leaves open how its energy is shared, and hydrogen's known energy settles that. */
TEST(a_known_atom_settles_what_one_composition_leaves_open) {
    const ls_per_type energies = free_atoms_of("H O", WATER("-2080") LONE("H", "-13.6"), 1);
    assert_near(energies.values[0], -13.6, 0);
    assert_near(energies.values[1], -2080 + 2 * 13.6 + 3 * atomization_per_atom("H H O"), 1e-4);
}

/* The host's cohesion is 0.5 eV from the table's. Its dopant must not take that up for every host atom. */
TEST(a_known_host_does_not_throw_its_dopant_off) {
    ls_text text = {0};
    ls_text_printf(&text, CRYSTAL("Cu", "-4") "40\nenergy=-160\nAg 0 0 0\n");
    for (int atom = 1; atom < 40; atom++)
        ls_text_printf(&text, "Cu %d 0 0\n", 2 * atom);
    ls_dataset *dataset = read_text(text.bytes, NULL);
    const ls_subset frames = ls_dataset_whole(dataset);
    ls_per_type energies = {2, {0, NAN}};
    assert_ok(ls_estimate_free_atoms(spec_of("Cu Ag", 5), &frames, 1, &energies));
    assert_near(energies.values[1], -4 + 2.95, 0.05);
    ls_dataset_destroy(dataset);
    ls_text_release(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tables_give_the_binding_of_elements_molecules_and_compounds),
        cmocka_unit_test(a_free_atom_lies_the_cohesive_energy_above_the_most_stable_frame),
        cmocka_unit_test(atoms_that_the_frames_pull_apart_beat_the_tables),
        cmocka_unit_test(a_known_atom_settles_what_one_composition_leaves_open),
        cmocka_unit_test(a_known_host_does_not_throw_its_dopant_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

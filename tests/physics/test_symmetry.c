/* What must not change when atoms are turned, mirrored, moved, renumbered or repeated. */
#include <math.h>
#include <string.h>

#include "support/models.h"

/* Float64 sums of a few thousand terms, taken in another order. */
static const double rounding = 1e-11;

static void assert_same(const kept_prediction *a, const kept_prediction *b) {
    const double largest_force =
        largest_magnitude((const double *)b->forces, sizeof b->forces / sizeof(double));
    assert_true(largest_force > 1e-3);
    assert_near(a->energy, b->energy, rounding * (1 + fabs(b->energy)));
    assert_near(
        largest_error(LS_F64, a->forces, (const double *)b->forces, sizeof b->forces / sizeof(double)), 0,
        rounding * largest_force);
    assert_near(largest_error(LS_F64, a->stress, (const double *)b->stress, 9), 0,
                rounding * largest_magnitude((const double *)b->stress, 9));
}

static void check_orthogonal(ls_evaluator *evaluator, double matrix[3][3]) {
    crystal atoms;
    kept_prediction before, after, expected = {0};
    make_crystal(&atoms, 2, 2, 1, 1);
    predict(evaluator, &atoms.frame, &before);
    deform(&atoms, matrix);
    predict(evaluator, &atoms.frame, &after);

    expected.energy = before.energy;
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++) {
            for (size_t atom = 0; atom < atoms.frame.atom_count; atom++)
                expected.forces[atom][i] += matrix[i][j] * before.forces[atom][j];
            for (size_t k = 0; k < 9; k++)
                expected.stress[i][j] += matrix[i][k / 3] * before.stress[k / 3][k % 3] * matrix[j][k % 3];
        }
    assert_same(&after, &expected);
}

static void check_rotation(ls_model *model, ls_evaluator *evaluator) {
    (void)model;
    const double a = 0.7, b = -1.9; /* about z, then about x */
    check_orthogonal(evaluator, (double[3][3]){{cos(a), -sin(a), 0},
                                               {cos(b) * sin(a), cos(b) * cos(a), -sin(b)},
                                               {sin(b) * sin(a), sin(b) * cos(a), cos(b)}});
}

TEST(forces_and_stress_turn_with_the_atoms) {
    for_each_varied_model(LS_F64, check_rotation);
}

static void check_inversion(ls_model *model, ls_evaluator *evaluator) {
    double inversion[3][3] = {{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}};
    if (!ls_model_get_spec(model)->layers.even_harmonics) {
        check_orthogonal(evaluator, inversion);
        return;
    }

    crystal atoms;
    kept_prediction before, after;
    make_crystal(&atoms, 2, 2, 1, 1);
    predict(evaluator, &atoms.frame, &before);
    deform(&atoms, inversion);
    predict(evaluator, &atoms.frame, &after);
    assert_true(fabs(after.energy - before.energy) > 1e3 * rounding);
}

TEST(inversion_reverses_the_forces_unless_all_irreps_are_even) {
    for_each_varied_model(LS_F64, check_inversion);
}

static void check_translation(ls_model *model, ls_evaluator *evaluator) {
    (void)model;
    crystal atoms;
    kept_prediction before, after;
    make_crystal(&atoms, 2, 2, 1, 2);
    predict(evaluator, &atoms.frame, &before);
    for (size_t atom = 0; atom < atoms.frame.atom_count; atom++)
        for (size_t d = 0; d < 3; d++)
            atoms.positions[atom][d] += 1.3 * (double)d - 7.1 + (double)atom * atoms.frame.cell[atom % 3][d];
    predict(evaluator, &atoms.frame, &after);
    assert_same(&after, &before);
}

TEST(moving_all_atoms_or_any_by_a_cell_vector_changes_nothing) {
    for_each_varied_model(LS_F64, check_translation);
}

static void check_permutation(ls_model *model, ls_evaluator *evaluator) {
    (void)model;
    enum { COUNT = 36, STEP = 7 }; /* two blocks of atoms; STEP and COUNT share no factor */
    crystal atoms, shuffled;
    kept_prediction before, after;
    make_crystal(&atoms, 4, 3, 3, 3);
    make_crystal(&shuffled, 4, 3, 3, 3);
    predict(evaluator, &atoms.frame, &before);
    kept_prediction expected = before;
    for (size_t atom = 0; atom < COUNT; atom++) {
        const size_t from = atom * STEP % COUNT;
        shuffled.atomic_numbers[atom] = atoms.atomic_numbers[from];
        memcpy(shuffled.positions[atom], atoms.positions[from], sizeof *atoms.positions);
        memcpy(expected.forces[atom], before.forces[from], sizeof *before.forces);
    }
    predict(evaluator, &shuffled.frame, &after);
    assert_same(&after, &expected);
}

TEST(the_order_of_atoms_does_not_matter) {
    for_each_varied_model(LS_F64, check_permutation);
}

enum { CELL_ATOMS = 2, COPIES = CRYSTAL_CAPACITY / CELL_ATOMS };

/* Of a loss on the energy and on the force that each cell's first atom feels. */
static gradient_sum gradient_of(ls_model *model, ls_evaluator *evaluator) {
    double by_forces[CRYSTAL_CAPACITY][3] = {{0}};
    for (size_t atom = 0; atom < CRYSTAL_CAPACITY; atom += CELL_ATOMS)
        by_forces[atom][1] = 1;
    gradient_sum gradient = gradient_start(model);
    gradient_add(&gradient, evaluator, &(ls_loss_slopes){.energy = 0.5, .forces = (double *)by_forces});
    gradient_finish(&gradient);
    return gradient;
}

/* The supercell has several blocks of atoms, and more of them than the widest Allegro model keeps in memory.
 */
static void check_supercell(ls_model *model, ls_evaluator *evaluator) {
    crystal atoms;
    kept_prediction expected, repeated;
    make_crystal(&atoms, 1, CELL_ATOMS, 1, 4); /* smaller than the cutoff, so atoms meet their own images */
    for (size_t i = 0; i < 9; i++) {           /* with few digits, so that the copies' positions are exact */
        atoms.frame.cell[i / 3][i % 3] = (float)atoms.frame.cell[i / 3][i % 3];
        atoms.positions[i / 3 % CELL_ATOMS][i % 3] = (float)atoms.positions[i / 3 % CELL_ATOMS][i % 3];
    }
    predict(evaluator, &atoms.frame, &expected);
    gradient_sum once = gradient_of(model, evaluator);

    expected.energy *= COPIES;
    atoms.frame.atom_count = CRYSTAL_CAPACITY;
    for (size_t atom = CELL_ATOMS; atom < CRYSTAL_CAPACITY; atom++) {
        atoms.atomic_numbers[atom] = atoms.atomic_numbers[atom - CELL_ATOMS];
        for (size_t d = 0; d < 3; d++) {
            atoms.positions[atom][d] = atoms.positions[atom - CELL_ATOMS][d] + atoms.frame.cell[0][d];
            expected.forces[atom][d] = expected.forces[atom - CELL_ATOMS][d];
        }
    }
    for (size_t d = 0; d < 3; d++)
        atoms.frame.cell[0][d] *= COPIES;
    predict(evaluator, &atoms.frame, &repeated);
    assert_same(&repeated, &expected);

    gradient_sum many = gradient_of(model, evaluator);
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (size_t k = 0; k < count; k++) {
        const double largest = largest_magnitude(once.parameters[k], parameters[k].count);
        for (size_t i = 0; i < parameters[k].count; i++)
            assert_near(many.parameters[k][i] / COPIES, once.parameters[k][i], rounding * largest);
    }
    ls_pool_release(&once.pool);
    ls_pool_release(&many.pool);
}

TEST(a_supercell_repeats_its_cell) {
    for_each_varied_model(LS_F64, check_supercell);
}

static void check_cutoff(ls_model *model, ls_evaluator *evaluator) {
    const double cutoff = ls_model_get_spec(model)->r_max;
    double positions[2][3] = {{0}};
    const ls_frame dimer = {2, (const uint8_t[]){6, 8}, .positions = (double *)positions};
    kept_prediction inside, outside;
    const double gap = ls_model_get_spec(model)->sevennet.xplor_start > 0 ? 1e-12 : 1e-6;
    positions[1][0] = cutoff * (1 - gap);
    predict(evaluator, &dimer, &inside);
    positions[1][0] = cutoff * (1 + 1e-6);
    predict(evaluator, &dimer, &outside);
    /* The envelope falls as the cube of the gap, and its slope as the square. XPLOR's has a power less. */
    assert_near(inside.energy, outside.energy, 1e-12);
    assert_near(inside.forces[0][0], 0, 1e-9);
    assert_true(outside.forces[0][0] == 0 && isnan(outside.stress[0][0]));
}

TEST(energy_and_force_are_continuous_at_the_cutoff) {
    for_each_varied_model(LS_F64, check_cutoff);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forces_and_stress_turn_with_the_atoms),
        cmocka_unit_test(inversion_reverses_the_forces_unless_all_irreps_are_even),
        cmocka_unit_test(moving_all_atoms_or_any_by_a_cell_vector_changes_nothing),
        cmocka_unit_test(the_order_of_atoms_does_not_matter),
        cmocka_unit_test(a_supercell_repeats_its_cell),
        cmocka_unit_test(energy_and_force_are_continuous_at_the_cutoff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <string.h>

#include "labels/basis.h"
#include "support/check.h"

enum { ATOMS = 4 };

/* Central differences over this step err by its square, and by rounding over it: both are below 1e-5. */
static const double step = 1e-5, tolerance = 1e-5;

/* A cell so small that atoms meet their own images, with one pair closer than the first knot. */
static const uint8_t elements[ATOMS] = {55, 8, 1, 55};
static const double places[ATOMS][3] = {{0.1, 0.2, 0.3}, {2.0, 2.1, 0.9}, {2.6, 2.7, 1.3}, {0.4, 3.1, 2.5}};
static const double cell[3][3] = {{5.1, 0.2, 0}, {0.4, 6.3, 0.1}, {0, -0.3, 5.6}};

static ls_basis basis(void) {
    return ls_basis_for((size_t[LS_ELEMENT_COUNT]){[1] = 1, [8] = 1, [55] = 2});
}

/* With one coordinate moved, and then axis a sheared by the coordinate along b. */
static void evaluate(size_t coordinate, double move, size_t a, size_t b, double shear,
                     ls_basis_terms *terms) {
    double positions[ATOMS][3];
    ls_frame frame = {ATOMS, elements, (double *)positions, .periodic = {true, true, true}};
    memcpy(positions, places, sizeof places);
    memcpy(frame.cell, cell, sizeof cell);
    positions[coordinate / 3][coordinate % 3] += move;
    for (size_t atom = 0; atom < ATOMS; atom++)
        positions[atom][a] += shear * positions[atom][b];
    for (size_t row = 0; row < 3; row++)
        frame.cell[row][a] += shear * frame.cell[row][b];

    const ls_basis all = basis();
    assert_ok(ls_basis_evaluate(&all, &frame, (ls_atom_choice){0, 1}, terms));
}

TEST(forces_and_strain_terms_are_the_slopes_of_the_energy_terms) {
    const size_t size = basis().size;
    ls_basis_terms here = {0}, up = {0}, down = {0};
    evaluate(0, 0, 0, 0, 0, &here);
    size_t used = 0;
    for (size_t term = 0; term < size; term++)
        used += here.energy[term] != 0;
    assert_true(used > size / 2);

    for (size_t k = 0; k < (size_t)3 * ATOMS; k++) {
        evaluate(k, step, 0, 0, 0, &up);
        evaluate(k, -step, 0, 0, 0, &down);
        for (size_t term = 0; term < size; term++)
            assert_near(here.forces[k * size + term], (down.energy[term] - up.energy[term]) / (2 * step),
                        tolerance);
    }
    for (size_t v = 0; v < LS_VOIGT; v++) {
        const size_t a = (size_t)ls_voigt_axes[v][0], b = (size_t)ls_voigt_axes[v][1];
        evaluate(0, 0, a, b, step, &up);
        evaluate(0, 0, a, b, -step, &down);
        for (size_t term = 0; term < size; term++)
            assert_near(here.strain[v * size + term], (up.energy[term] - down.energy[term]) / (2 * step),
                        tolerance);
    }
    ls_basis_terms_release(&here);
    ls_basis_terms_release(&up);
    ls_basis_terms_release(&down);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forces_and_strain_terms_are_the_slopes_of_the_energy_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

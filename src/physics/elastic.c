#include "physics/elastic.h"

#include <string.h>

#include "physics/relax.h"

enum { MOST_EVALUATIONS = 200 }; /* at one strain */

static const double STRAIN = 0.005;
static const double TOLERANCE = 2e-4; /* eV/Å, a hundredth of the forces that such a strain makes */

static const size_t voigt[6][2] = {{0, 0}, {1, 1}, {2, 2}, {1, 2}, {0, 2}, {0, 1}};

/* C[i][j] = d stress[i] / d strain[j], in Voigt's order. This adds one side of that central difference,
 * half to a column and half to its row, so that C is symmetric. */
static ls_status add_strain(ls_lab *lab, ls_structure *crystal, size_t column, double size,
                            ls_elastic *elastic, bool *is_relaxed) {
    double strain[9] = {0};
    strain[3 * voigt[column][0] + voigt[column][1]] += size / 2;
    strain[3 * voigt[column][1] + voigt[column][0]] += size / 2;
    ls_structure_strain(crystal, strain);

    const size_t allowed = ls_lab_allowance(lab, &crystal->frame, 1, MOST_EVALUATIONS);
    ls_relax_outcome outcome = LS_RELAX_UNFINISHED;
    if (allowed) LS_CHECK(ls_relax(lab, crystal, (ls_relaxing){NULL, TOLERANCE, allowed}, &outcome));
    *is_relaxed = outcome == LS_RELAX_CONVERGED;

    for (size_t row = 0; *is_relaxed && row < 6; row++) {
        const double stress =
            lab->last.by_strain[voigt[row][0]][voigt[row][1]] / ls_frame_volume(&crystal->frame);
        const double half = LS_GIGAPASCALS * stress / (4 * size);
        elastic->constants[row][column] += half;
        elastic->constants[column][row] += half;
    }
    return LS_OK;
}

/* Inverts in place, by Gauss-Jordan elimination. It gives up and returns false if the matrix is not
 * positive definite. */
static bool invert(double matrix[6][6]) {
    for (size_t k = 0; k < 6; k++) {
        const double pivot = matrix[k][k];
        if (!(pivot > 0)) return false;
        matrix[k][k] = 1;
        for (size_t column = 0; column < 6; column++)
            matrix[k][column] /= pivot;

        for (size_t row = 0; row < 6; row++) {
            if (row == k) continue;
            const double factor = matrix[row][k];
            matrix[row][k] = 0;
            for (size_t column = 0; column < 6; column++)
                matrix[row][column] -= factor * matrix[k][column];
        }
    }
    return true;
}

/* The sums of the entries 11 + 22 + 33, 12 + 23 + 31 and 44 + 55 + 66. */
typedef struct {
    double along, across, shear;
} sums;

static sums sums_of(double m[6][6]) {
    return (sums){m[0][0] + m[1][1] + m[2][2], m[0][1] + m[1][2] + m[2][0], m[3][3] + m[4][4] + m[5][5]};
}

/* Hill's moduli of a polycrystal are halfway between Voigt's, from the stiffness, and Reuss's, from the
 * compliance. */
static void find_moduli(ls_elastic *elastic) {
    double compliance[6][6];
    memcpy(compliance, elastic->constants, sizeof compliance);
    elastic->is_stable = invert(compliance);
    if (!elastic->is_stable) return;

    const sums c = sums_of(elastic->constants), s = sums_of(compliance);
    elastic->bulk_modulus = ((c.along + 2 * c.across) / 9 + 1 / (s.along + 2 * s.across)) / 2;
    elastic->shear_modulus =
        ((c.along - c.across + 3 * c.shear) / 15 + 15 / (4 * (s.along - s.across) + 3 * s.shear)) / 2;
}

ls_status ls_measure_elastic(ls_lab *lab, const ls_frame *crystal, ls_elastic *elastic) {
    ls_structure strained;
    LS_CHECK(ls_structure_copy(crystal, &lab->pool, &strained));
    ls_elastic found = {.is_known = true};
    for (size_t k = 0; k < 12 && found.is_known; k++) {
        ls_structure_reset(&strained, crystal);
        LS_CHECK(add_strain(lab, &strained, k / 2, k % 2 ? -STRAIN : STRAIN, &found, &found.is_known));
    }
    if (!found.is_known) return LS_OK;

    find_moduli(&found);
    *elastic = found;
    return LS_OK;
}

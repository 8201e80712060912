#include "atoms/lattice.h"

#include <math.h>

enum { MAX_ROUNDS = 1000 }; /* lengths fall geometrically, so a real cell needs a handful */

/* Subtracts p * basis[k + 1] + q * basis[k + 2] from basis[k], if that makes it clearly shorter. */
static bool shorten(ls_lattice *lattice, int k, double p, double q) {
    const int m = (k + 1) % 3, n = (k + 2) % 3;
    double trial[3];
    for (int c = 0; c < 3; c++)
        trial[c] = lattice->basis[k][c] - p * lattice->basis[m][c] - q * lattice->basis[n][c];
    if (!(ls_dot3(trial, trial) < (1 - 1e-12) * ls_dot3(lattice->basis[k], lattice->basis[k]))) return false;

    for (int c = 0; c < 3; c++) {
        lattice->basis[k][c] = trial[c];
        lattice->steps[k][c] -= p * lattice->steps[m][c] + q * lattice->steps[n][c];
    }
    return true;
}

static double nearest_multiple(const double vector[3], const double of[3]) {
    const double square = ls_dot3(of, of);
    return square > 0 ? floor(ls_dot3(vector, of) / square + 0.5) : 0;
}

/* In three dimensions these trials are all of Minkowski's conditions. */
static bool shorten_any(ls_lattice *lattice) {
    bool changed = false;
    for (int k = 0; k < lattice->rank; k++) {
        changed |= shorten(lattice, k, nearest_multiple(lattice->basis[k], lattice->basis[(k + 1) % 3]), 0);
        changed |= shorten(lattice, k, 0, nearest_multiple(lattice->basis[k], lattice->basis[(k + 2) % 3]));
        for (int signs = 0; signs < 4; signs++)
            changed |= shorten(lattice, k, signs & 1 ? -1 : 1, signs & 2 ? -1 : 1);
    }
    return changed;
}

static bool has_null_vector(const ls_lattice *lattice) {
    for (int k = 0; k < lattice->rank; k++)
        if (ls_dot3(lattice->basis[k], lattice->basis[k]) < LS_MIN_DISTANCE * LS_MIN_DISTANCE) return true;
    return false;
}

/* dual = inverse(Gram) * basis, with the Gram matrix padded by the identity. */
static void find_dual(ls_lattice *lattice) {
    double gram[3][3], cofactor[3][3];
    for (int k = 0; k < 3; k++)
        for (int m = 0; m < 3; m++)
            gram[k][m] = k == m && k >= lattice->rank ? 1 : ls_dot3(lattice->basis[k], lattice->basis[m]);

    for (int k = 0; k < 3; k++)
        for (int m = 0; m < 3; m++)
            cofactor[k][m] = gram[(k + 1) % 3][(m + 1) % 3] * gram[(k + 2) % 3][(m + 2) % 3] -
                             gram[(k + 1) % 3][(m + 2) % 3] * gram[(k + 2) % 3][(m + 1) % 3];

    const double determinant = ls_dot3(gram[0], cofactor[0]);
    for (int k = 0; k < lattice->rank; k++)
        for (int m = 0; m < lattice->rank; m++)
            for (int c = 0; c < 3; c++)
                lattice->dual[k][c] += cofactor[k][m] / determinant * lattice->basis[m][c];
}

ls_status ls_lattice_reduce(const ls_frame *frame, ls_lattice *lattice) {
    *lattice = (ls_lattice){0};
    for (int axis = 0; axis < 3; axis++) {
        if (!frame->periodic[axis]) continue;
        for (int c = 0; c < 3; c++)
            lattice->basis[lattice->rank][c] = frame->cell[axis][c];
        lattice->steps[lattice->rank++][axis] = 1;
    }

    for (int round = 0; round < MAX_ROUNDS && !has_null_vector(lattice); round++) {
        if (shorten_any(lattice)) continue;
        find_dual(lattice);
        return LS_OK;
    }
    return ls_fail(LS_ERR_INPUT, "the cell vectors of the periodic axes are zero, parallel or in one plane");
}

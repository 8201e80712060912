#include "atoms/gridding.h"

#include <math.h>

#include "atoms/points.h"

enum { MOST_BINS = 1 << 20 }; /* in one period */

/* Finds a unit vector normal to known[count]. It starts from the Cartesian axis that has the most left
 * once its parts along those are taken off. */
static void find_normal(double (*known)[3], int count, double normal[3]) {
    double longest = 0;
    for (int axis = 0; axis < 3; axis++) {
        double rest[3] = {axis == 0, axis == 1, axis == 2};
        for (int k = 0; k < count; k++)
            for (int c = 0; c < 3; c++)
                rest[c] -= known[k][axis] * known[k][c];

        const double length = sqrt(ls_dot3(rest, rest));
        if (length <= longest) continue;
        longest = length;
        for (int c = 0; c < 3; c++)
            normal[c] = rest[c] / length;
    }
}

/* Gram-Schmidt: finds three orthonormal directions, of which the first `rank` span the lattice. */
static void find_directions(const ls_lattice *lattice, double directions[3][3]) {
    for (int k = 0; k < lattice->rank; k++) {
        double *own = memcpy(directions[k], lattice->basis[k], sizeof directions[k]);
        for (int m = 0; m < k; m++)
            for (int c = 0; c < 3; c++)
                own[c] -= ls_dot3(lattice->basis[k], directions[m]) * directions[m][c];

        const double length = sqrt(ls_dot3(own, own));
        for (int c = 0; c < 3; c++)
            own[c] /= length;
    }

    for (int k = lattice->rank; k < 3; k++)
        find_normal(directions, k, directions[k]);
}

ls_status ls_search_grid_make(const ls_frame *frame, double radius, ls_search_grid *grid) {
    ls_points points = {0};
    double directions[3][3] = {{0}};
    LS_CHECK(ls_points_check(&points, frame, radius));
    const ls_lattice *lattice = &points.lattice;
    find_directions(lattice, directions);

    *grid = (ls_search_grid){points.reach, .spans = {1, 1, 1}};
    /* Along a periodic axis, the bins divide the period evenly, and are at least as wide as the reach if
     * the cell is. */
    for (int k = 0; k < lattice->rank; k++) {
        grid->counts[k] = (int32_t)fmin(fmax(1 / points.margins[k], 1), MOST_BINS);
        grid->spans[k] = (int32_t)ceil(points.margins[k]);
        for (int c = 0; c < 3; c++) {
            grid->axes[k][c] = lattice->dual[k][c] * grid->counts[k];
            grid->steps[k][c] = (uint32_t)(int64_t)fmod(lattice->steps[k][c], 0x1p32);
        }
    }

    /* Across the other directions, a bin is exactly as wide as the reach. */
    for (int k = lattice->rank; k < 3; k++)
        for (int c = 0; c < 3; c++)
            grid->axes[k][c] = directions[k][c] / points.reach;
    return LS_OK;
}

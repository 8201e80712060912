#include "atoms/skin.h"

#include <math.h>
#include <string.h>

#include "atoms/lattice.h"
#include "base/memory.h"

ls_status ls_skin_remember(ls_skin *skin, const ls_frame *frame, double cutoff, double padding) {
    const size_t count = 3 * frame->atom_count;
    ls_lattice lattice;
    skin->remembers = false;
    LS_CHECK(ls_lattice_reduce(frame, &lattice));
    LS_CHECK(LS_RESERVE(skin->positions, skin->capacity, count + 1));

    memset(skin->duals, 0, sizeof skin->duals);
    for (int k = 0; k < lattice.rank; k++)
        for (int d = 0; d < 9; d++)
            skin->duals[d / 3][d % 3] += lattice.steps[k][d / 3] * lattice.dual[k][d % 3];

    if (count) memcpy(skin->positions, frame->positions, count * sizeof *skin->positions);
    skin->searched = *frame;
    skin->searched.positions = skin->positions;
    skin->cutoff = cutoff;
    skin->padding = padding;
    skin->remembers = true;
    return LS_OK;
}

/* The strain e that takes the periodic cell vectors v of the frame last searched to v + v e. */
static void find_strain(const ls_skin *skin, const ls_frame *frame, double strain[3][3]) {
    memset(strain, 0, sizeof(double[3][3]));
    for (int axis = 0; axis < 3; axis++)
        for (int d = 0; d < 9 && frame->periodic[axis]; d++)
            strain[d / 3][d % 3] +=
                skin->duals[axis][d / 3] * (frame->cell[axis][d % 3] - skin->searched.cell[axis][d % 3]);
}

/* An upper bound on how much nearer a pair that the last search left out can have come. It is |e| times
 * that search's radius, plus twice the largest move that the strain e does not explain. It is not finite
 * if the frames cannot be compared. */
static double drift(const ls_skin *skin, const ls_frame *frame, double cutoff) {
    const ls_frame *before = &skin->searched;
    if (!skin->remembers || skin->cutoff != cutoff || before->atom_count != frame->atom_count ||
        memcmp(before->periodic, frame->periodic, sizeof frame->periodic) != 0)
        return INFINITY;

    double strain[3][3], largest = 0;
    find_strain(skin, frame, strain);
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        const double *was = before->positions + 3 * atom, *is = frame->positions + 3 * atom;
        double move[3];
        for (int c = 0; c < 3; c++)
            move[c] =
                is[c] - was[c] - (was[0] * strain[0][c] + was[1] * strain[1][c] + was[2] * strain[2][c]);
        const double square = ls_dot3(move, move);
        if (isnan(square)) return INFINITY;
        largest = square > largest ? square : largest;
    }

    const double norm =
        sqrt(ls_dot3(strain[0], strain[0]) + ls_dot3(strain[1], strain[1]) + ls_dot3(strain[2], strain[2]));
    return norm * (cutoff + skin->padding) + 2 * sqrt(largest);
}

bool ls_skin_serves(const ls_skin *skin, const ls_frame *frame, double cutoff, double width,
                    double *padding) {
    const double moved = drift(skin, frame, cutoff);
    *padding = moved <= 2 * width ? width : 0;
    return moved <= skin->padding;
}

void ls_skin_release(ls_skin *skin) {
    free(skin->positions);
    *skin = (ls_skin){0};
}

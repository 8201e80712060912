/* A search for neighbours may reach past the cutoff. It then serves the frames that follow, until their atoms
 * and their cell have drifted by as much. */
#ifndef LS_ATOMS_SKIN_H
#define LS_ATOMS_SKIN_H

#include "atoms/frame.h"
#include "base/status.h"

/* The frame last searched. A zeroed one remembers none. */
typedef struct {
    bool remembers;
    ls_frame searched;
    double duals[3][3]; /* duals[axis] . x is the coordinate of x along that periodic cell vector */
    double cutoff, padding;

    double *positions;
    size_t capacity;
} ls_skin;

/* Whether the last search has all of this frame's pairs. If not, *padding is how far past the cutoff the next
 * should reach: `width`, or 0 if the frames are unrelated, since it would be wasted. */
bool ls_skin_serves(const ls_skin *skin, const ls_frame *frame, double cutoff, double width, double *padding);

ls_status ls_skin_remember(ls_skin *skin, const ls_frame *frame, double cutoff, double padding);
void ls_skin_release(ls_skin *skin);

#endif

/* Telling frames apart by which atoms they have. */
#ifndef LS_ATOMS_COMPOSITION_H
#define LS_ATOMS_COMPOSITION_H

#include "atoms/frame.h"

/* A hash of how many atoms of each element the frame has. It is a sum, so their order does not matter. */
static inline uint64_t ls_composition_of(const ls_frame *frame) {
    uint64_t composition = 0;
    for (size_t atom = 0; atom < frame->atom_count; atom++) {
        const uint64_t code = (frame->atomic_numbers[atom] + 1U) * 0x9e3779b97f4a7c15U;
        composition += code ^ code >> 29;
    }
    return composition;
}

/* One atom, with no periodic axis or in a cell of 512 Å³ or more. */
static inline bool ls_is_isolated_atom(const ls_frame *frame) {
    const double roomy_cell = 8 * 8 * 8;
    const bool is_periodic = frame->periodic[0] || frame->periodic[1] || frame->periodic[2];
    return frame->atom_count == 1 && (!is_periodic || ls_frame_volume(frame) >= roomy_cell);
}

#endif

/* A frame's weight gradients are summed in chunks of its atoms, and the chunks are then added in order. That
 * lets threads share the frame. The cut is part of the arithmetic, so it follows from the frame alone. */
#ifndef LS_POTENTIAL_PROGRAM_CHUNKS_H
#define LS_POTENTIAL_PROGRAM_CHUNKS_H

#include "potential/formulas/chunk.h"
#include "potential/program/call.h"

/* Zeroing and adding a chunk's gradients costs as much as an atom of NequIP does, or ten edges of Allegro.
 * Around a convolution all chunks are open at once, so there their count is bounded. */
enum { LS_LEAST_CHUNK_ATOMS = 24, LS_MOST_OPEN_CHUNKS = 32, LS_LEAST_CHUNK_EDGES = 200 };

/* 1, or an even number. */
static inline size_t ls_chunk_count(const ls_routine *routine, size_t atoms, size_t edges) {
    const size_t most = routine->convolves ? ls_min_size(atoms / LS_LEAST_CHUNK_ATOMS, LS_MOST_OPEN_CHUNKS)
                                           : ls_min_size(edges / LS_LEAST_CHUNK_EDGES, atoms);
    return ls_max_size(most / 2 * 2, 1);
}

#endif

/* Where the chunks of program/chunks.h start. */
#ifndef LS_POTENTIAL_FORMULAS_CHUNK_H
#define LS_POTENTIAL_FORMULAS_CHUNK_H

#include "base/formula.h"

/* The first of `rows` atoms, or pairs, that a chunk has. Edges go with the atoms that receive them. */
LS_FORMULA size_t ls_chunk_start(size_t rows, size_t chunk, size_t chunk_count) {
    return rows * chunk / chunk_count;
}

#endif

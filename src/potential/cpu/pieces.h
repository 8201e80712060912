/* Cutting the work on one weight group for the threads of a team. No cut changes the arithmetic. */
#ifndef LS_POTENTIAL_CPU_PIECES_H
#define LS_POTENTIAL_CPU_PIECES_H

#include "base/memory.h"
#include "base/team.h"

/* How many pieces to cut some work into, if it is worth at most `most`. It is one unless the caller
 * `shares`. */
static inline size_t ls_piece_count(bool shares, size_t most) {
    return shares && most > 1 ? ls_min_size(ls_team_size(), most) : 1;
}

/* The pieces must not use their seat. */
static inline void ls_run_pieces(size_t count, ls_piece piece, void *context) {
    if (count == 1)
        piece(context, 0, 0);
    else
        ls_team_share(count, piece, context);
}

typedef struct {
    size_t first, end;
} ls_portion;

/* One piece's even share of `count` things. */
static inline ls_portion ls_portion_of(size_t count, size_t piece, size_t pieces) {
    return (ls_portion){count * piece / pieces, count * (piece + 1) / pieces};
}

#endif

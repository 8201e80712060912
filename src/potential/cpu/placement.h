/* How the CPU runs a routine: where it cuts the list, and where each array lies.
 *
 * Only a convolution reads other atoms' rows. So the list is cut there into stretches, and a block of atoms
 * goes through a whole stretch while it is in the cache. An array that one stretch has to itself needs just a
 * block's rows, in the seat's scratch. Arrays whose lives do not overlap share their memory. */
#ifndef LS_POTENTIAL_CPU_PLACEMENT_H
#define LS_POTENTIAL_CPU_PLACEMENT_H

#include "potential/program/call.h"

/* A bank holds arrays that have the same rows, end to end. */
enum {
    LS_BLOCK_BANK, /* a block's atoms, or a curve's points */
    LS_BLOCK_EDGE_BANK,
    LS_OWNED_BANK, /* a frame's, for the routine's first half */
    LS_ALL_ATOMS_BANK,
    LS_EDGE_BANK,
    LS_FRAME_BANKS = 3, /* and as many again, for the arrays that only the second half has */
    LS_FIRST_GIVEN_BANK = LS_OWNED_BANK + 2 * LS_FRAME_BANKS, /* one for each array of the caller's */
    LS_BANKS = LS_FIRST_GIVEN_BANK + LS_GIVEN_ARRAYS,
};

/* In a bank of n rows, the array starts at the byte n * before. */
typedef struct {
    size_t bank, before, row_bytes;
} ls_place;

typedef struct {
    size_t first, end; /* calls */
    bool has_ghosts;   /* it runs over all atoms, and not just the owned ones */
    bool is_chunked;   /* it adds to the frame's terms */
} ls_stretch;

typedef struct {
    const ls_routine *routine;
    ls_place *places;           /* by array */
    size_t row_bytes[LS_BANKS]; /* of all a bank's arrays */
    ls_stretch *stretches;
    size_t stretch_count, second_half;
} ls_placement;

typedef struct {
    bool has_ghosts;
    bool is_one_piece; /* both halves count as the second, and run together */
    bool repeats;      /* in one piece, the second half may yet be run again by itself */
    const bool *cuts;  /* those of a routine that was rewritten with cuts of its own, or NULL */
} ls_placing;

ls_status ls_place_routine(ls_pool *pool, const ls_routine *routine, ls_dtype dtype, ls_placing how,
                           ls_placement *placement);

#endif

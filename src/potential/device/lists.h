/* What the host tells the kernels that find neighbours and make a graph of them. Both sides compile this
 * text.
 *
 * A search lists candidates, which are kept for many steps. Each has two sides, one for either atom, and the
 * sides are sorted by atom. A step measures the candidates. Running sums over them then number the pairs, and
 * running sums over the sorted sides number the edges, just as geometry/graph.c does. */
#ifndef LS_POTENTIAL_DEVICE_LISTS_H
#define LS_POTENTIAL_DEVICE_LISTS_H

#include "atoms/grid.h"
#include "potential/device/job.h"

/* vector = position[atoms[1]] - position[atoms[0]] + shift * cell */
typedef struct {
    int32_t atoms[2], shift[3];
} ls_candidate;

typedef struct {
    ls_extent atoms;
    double cell[9];
    int32_t periodic[4];
    ls_search_grid grid; /* of the last search */
} ls_listed_frame;

typedef struct {
    int32_t type, frame;
} ls_listed_atom;

/* The period that an atom is in along each direction of its grid, and its bin there; all modulo 2^32. */
typedef struct {
    uint32_t periods[3], bin[3];
    int32_t next; /* the next atom of its bucket, counted from 1 */
} ls_binned_atom;

enum {
    LS_NO_FRAME = 0x7fffffff,
    LS_SEARCH_LANES = 32, /* the threads that share the bins around an atom */
    LS_TALLIES = 4,       /* LS_RECEIVED, LS_SENT, LS_PAIRED and the next */
    LS_STARTED = 3,
};

/* Counts stop at 2^31 - 1. */
typedef struct {
    int32_t at[LS_TALLIES];
} ls_tally;

/* What the host reads back. */
typedef struct {
    int32_t candidates, pairs, edges;
    int32_t crowded_frame; /* the first in which an atom has more than `most_neighbours` candidates */
    int32_t faulty_frame;  /* the first with a candidate that has no length, or none that is finite */
    int32_t unused;
} ls_list_status;

/* It stands at the start of the lists' buffer, which these kernels address as LS_JOB_BUFFER. */
typedef struct {
    ls_wave_graph graph; /* in the work buffer, which has room for so many pairs and edges */
    int32_t pair_room, edge_room;
    ls_list_status status;

    int32_t frame_count, atom_count, candidate_room, most_neighbours;
    int32_t owned_count; /* the other atoms are ghosts, which receive no edge */
    int32_t has_places;  /* if so, a candidate's vector is position[shift[1]] - position[shift[0]] */
    int32_t is_directed; /* as in ls_graph */
    uint32_t bucket_mask;
    double r_max;

    /* The host sets these. The cutoffs are [types, types], or nothing if all are r_max. */
    ls_address frames, atoms, positions, cutoffs;

    /* These are kept. Side 2 c + s belongs to atom s of candidate c. */
    ls_address candidates, sides;
    ls_address side_starts; /* [atoms + 1] */

    /* The rest is scratch, in the work buffer. A running sum is the total of the work-groups before an item,
     * plus its mark within its own. */
    ls_address marks, totals;
    ls_address side_ranks; /* each side's place among the sorted ones */

    /* Only a search needs these. The first two start as zeros. */
    ls_address buckets, degrees, binned, unsorted;
} ls_lists;

/* What a launch does. */
enum {
    /* count_lists, after each of which comes sum_lists */
    LS_COUNT_NEAR,
    LS_COUNT_DEGREES,
    LS_COUNT_EDGES,
    /* fill_lists */
    LS_BIN_ATOMS,
    LS_LIST_NEAR,
    LS_SORT_NEAR,
    LS_CLAIM_SIDES,
    LS_LIST_SIDES,
    LS_SORT_SIDES,
};

#endif

/* A convolution's SECOND pass, cut by channel. A table's gradient is one chain over all of a chunk's edges,
 * so threads cannot share it by atom.
 *
 * A strand is LS_LANES channels of one irrep of the node, with all the paths that start there. No other
 * strand touches its columns of the node, or of the table. It runs as a narrow convolution of its own, on
 * copies of those columns that stay in one core's cache. */
#ifndef LS_POTENTIAL_CPU_STRANDS_H
#define LS_POTENTIAL_CPU_STRANDS_H

#include "potential/cpu/convolver.h"

typedef struct {
    const ls_convolver *convolver;
    struct ls_layer_strands *layers; /* by radial network */
    ls_seat_scratch by_seat;
} ls_strands;

ls_status ls_strands_start(ls_strands *self, ls_pool *pool, const ls_convolver *convolver);
void ls_strands_lay_out(ls_strands *self, ls_scratch *scratch);

/* The strands are numbered from the most costly to the least. */
size_t ls_strand_count(const ls_strands *self, const ls_convolution_shape *shape);

/* For a convolution with a table, and the atoms of a whole chunk. Between them the strands set all of the
 * table's gradient, which the caller has claimed in the chunk's terms. */
void ls_run_strand(const ls_strands *self, const ls_call_context *chunk, const ls_call *call, size_t index,
                   size_t seat);

#endif

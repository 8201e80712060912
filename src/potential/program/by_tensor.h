/* The routine for training, reordered so that more threads can share a gradient than a frame has chunks.
 *
 * A sum over a chunk's rows is one chain, so the calls that make such sums cannot be cut by atom. They are
 * put off, and then stand together in a stretch that is cut by tensor. Each SECOND convolution opens such a
 * stretch, and one more ends the routine. What they read is final when the reverse pass first comes to them,
 * so the bits are the same. */
#ifndef LS_POTENTIAL_PROGRAM_BY_TENSOR_H
#define LS_POTENTIAL_PROGRAM_BY_TENSOR_H

#include "potential/program/call.h"

typedef struct {
    ls_routine routine; /* within a stretch, a tensor's calls follow each other, the costliest tensor first */
    bool *cuts;         /* by call: whether a stretch starts there */
} ls_by_tensor_routine;

/* For a frame without ghosts. The result lives in the pool. */
ls_status ls_order_by_tensor(ls_pool *pool, const ls_routine *training, ls_by_tensor_routine *out);

#endif

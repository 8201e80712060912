/* The routine for forces, rewritten so that a large frame keeps few arrays. Every number comes from the same
 * call on the same inputs as before, so the bits are the same.
 *
 * - Of the VALUE pass, only what is made straight from a convolution or a polynomial is kept. The reverse
 *   pass forms the rest again, block by block.
 * - The adjoint of such an array takes that array's place.
 * - A message's adjoint is made in a stretch of its own, once that of the layer after it has been used. */
#ifndef LS_POTENTIAL_PROGRAM_LEAN_H
#define LS_POTENTIAL_PROGRAM_LEAN_H

#include "potential/program/call.h"

typedef struct {
    ls_routine routine;
    bool *cuts; /* by call: whether a stretch starts there. One may have calls before its convolution */
} ls_lean_routine;

/* For a routine that convolves. A ghost's node cannot be formed again, so with ghosts the nodes are kept too.
 * The result lives in the pool. */
ls_status ls_make_lean(ls_pool *pool, const ls_routine *forces, bool has_ghosts, ls_lean_routine *lean);

#endif

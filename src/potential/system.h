/* Atoms and their pairs, as a model sees them: a whole frame, or one domain of a larger one. */
#ifndef LS_POTENTIAL_SYSTEM_H
#define LS_POTENTIAL_SYSTEM_H

#include "atoms/neighbours.h"
#include "lockstep/dtype.h"

/* Called before or after a convolution, with rows[atoms, width]. Going forward it sets each ghost's row to
 * its owner's. In reverse it adds each ghost's row to its owner's. */
typedef void (*ls_exchange)(void *context, bool reverse, ls_dtype dtype, void *rows, size_t width);

typedef struct {
    /* The owned atoms come first. The others are ghosts, which have no energy. */
    size_t atom_count, owned_count;
    const int32_t *types;
    const ls_pair *pairs; /* each once; those beyond their cutoff are ignored */
    size_t pair_count;
    ls_exchange exchange; /* may be NULL if there are no ghosts anywhere */
    void *exchange_context;
    const double *velocities; /* [atoms, 3], if the heat flux is wanted */
} ls_system;

#endif

/* A parameter's gradient that is quicker to compute on demand than to write to memory and read back, such as
 * a product of two thin factors. Its group's pullback keeps the factors, and the optimizer asks for one short
 * run of elements after another, each just before it moves them. */
#ifndef LS_ENGINE_DEFERRAL_H
#define LS_ENGINE_DEFERRAL_H

#include "lockstep/engine.h"

/* Both calls get the group's context and number, and are about its latest pullback. */
typedef struct {
    /* No element of the gradient is larger in size. It may be infinite, or NaN. */
    double (*bound)(void *context, size_t group);

    /* Sets out[count] to the gradient from the element `first` on. Threads may call at once. It must read no
     * parameter, since those are moving. */
    void (*write)(void *context, size_t group, size_t first, size_t count, void *out);
} ls_deferral;

/* For a declared group, before the engine starts. Its pullback may then get NULL for gradients[0]. In such a
 * step the engine need not have that gradient to give to a caller. */
LS_API ls_status ls_engine_defer_gradient(ls_engine *engine, size_t group, ls_deferral deferral);

#endif

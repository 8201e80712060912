/* The tensors that nequip's state dict has besides those of a model file. All follow from the spec: e3nn's
 * masks and empty weights, coupling tables, and the constants of cutoffs, splines and ZBL. */
#ifndef LS_POTENTIAL_FILE_BUFFERS_H
#define LS_POTENTIAL_FILE_BUFFERS_H

#include "base/memory.h"
#include "potential/model.h"

/* They live in `pool`. */
ls_status ls_model_buffers(const ls_model *model, ls_pool *pool, const ls_named_array **buffers,
                           size_t *count);

#endif

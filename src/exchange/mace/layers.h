/* The sizes and kinds of MACE's layers, from its modules. */
#ifndef LS_EXCHANGE_MACE_LAYERS_H
#define LS_EXCHANGE_MACE_LAYERS_H

#include "pickle/pickle.h"
#include "potential/spec.h"

/* Item `index` of a ModuleList in the root, or NULL. */
const ls_pickled *ls_mace_item(const ls_pickled *root, const char *list, size_t index);

/* Refuses layers that differ from each other in a way that the spec cannot say. */
ls_status ls_mace_read_layers(const ls_pickled *root, size_t heads, ls_mace_spec *mace);

#endif

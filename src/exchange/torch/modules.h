/* Looks into a pickled torch.nn.Module. */
#ifndef LS_EXCHANGE_TORCH_MODULES_H
#define LS_EXCHANGE_TORCH_MODULES_H

#include "pickle/pickle.h"

enum { LS_MAX_MODULE_DEPTH = 32 };

/* These accept NULL, and give NULL for what is not there. */
const ls_pickled *ls_attribute(const ls_pickled *module, const char *name);
const ls_pickled *ls_submodule(const ls_pickled *module, const char *dotted_path);

/* The last part of a class's or function's name, or "". */
const char *ls_short_name(const ls_pickled *record);

/* The plain tuple within a subclass of tuple, such as e3nn's Irreps, which is pickled as a call with it. */
const ls_pickled *ls_tuple_of(const ls_pickled *record);

/* Whether a module's constant is the expected one. It was made in float32 at worst. */
bool ls_constant_agrees(double found, double expected);

#endif

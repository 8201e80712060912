/* The tree of torch modules in a .model file, and the classes and settings that we know in it. */
#ifndef LS_EXCHANGE_MACE_MODULES_H
#define LS_EXCHANGE_MACE_MODULES_H

#include "exchange/torch/modules.h"
#include "exchange/torch/read.h"
#include "potential/spec.h"

#define LS_MACE_PREFIX "model.func." /* what a model file has before MACE's own names */

enum { LS_MAX_MACE_ENTRIES = 500000, LS_MAX_MACE_WEIGHTS = 8192 };

/* Of the five kinds of interaction, in the order of ls_mace_block. */
extern const char *const ls_mace_block_classes[LS_MACE_NONLINEAR + 1];

typedef struct {
    ls_named_array *at; /* for free() */
    size_t count, capacity;
} ls_mace_weights;

/* Lists the tensors that are no mere settings, under the names of a model file. Refuses a module, a class or
 * a setting that we lack. */
ls_status ls_mace_collect(ls_torch_file *file, ls_mace_weights *weights);

#endif

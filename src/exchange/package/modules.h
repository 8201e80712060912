/* The tree of torch modules in a package. */
#ifndef LS_EXCHANGE_PACKAGE_MODULES_H
#define LS_EXCHANGE_PACKAGE_MODULES_H

#include "exchange/nequip_file.h"
#include "exchange/torch/modules.h"

enum { LS_MAX_MODULES = 16384 };

/* Adds the tensors of the model's state dict to the file. Refuses a class, or a setting of one, that we lack.
 * *norms gets the factors that all its AvgNumNeighborsNorm modules share; with none, its count is 0. */
ls_status ls_collect_tensors(ls_nequip_file *file, const ls_pickled *model, ls_named_array *norms);

/* Fills the file's spec from the modules, once their tensors are collected. A package's config will not do:
 * after fine-tuning it merely names the parent file, and `nequip-package modify` leaves it as it was. */
ls_status ls_spec_of_modules(ls_nequip_file *file, const ls_pickled *model, const ls_named_array *norms);

#endif

/* A spec from MACE's modules. A .model file has no config. */
#ifndef LS_EXCHANGE_MACE_SPEC_H
#define LS_EXCHANGE_MACE_SPEC_H

#include "exchange/importer.h"

/* For the head that the import has chosen, once ls_mace_collect() has accepted the modules. `spec` starts
 * zeroed. It leaves `reduced_basis` to whoever reads the product's tensors. */
ls_status ls_mace_read_spec(ls_import *import, ls_model_spec *spec);

#endif

/* The .model files of mace-torch. docs/foundation-models.md says what is accepted. */
#ifndef LS_EXCHANGE_MACE_READ_H
#define LS_EXCHANGE_MACE_READ_H

#include "exchange/importer.h"

bool ls_is_of_mace(const ls_torch_file *file);
ls_status ls_read_mace(ls_import *import, ls_model **out);

#endif

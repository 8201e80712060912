/* A checkpoint of sevenn's: a dict with its `config` and `model_state_dict`. */
#ifndef LS_EXCHANGE_SEVENNET_READ_H
#define LS_EXCHANGE_SEVENNET_READ_H

#include "exchange/importer.h"

/* Its row among the importers. */
bool ls_is_of_sevennet(const ls_torch_file *file);
ls_status ls_read_sevennet(ls_import *import, ls_model **out);

#endif

/* A model as a checkpoint of nequip's. */
#ifndef LS_EXCHANGE_EXPORT_H
#define LS_EXCHANGE_EXPORT_H

#include "potential/model.h"

/* Writes atomically what nequip-package, nequip-compile and ModelFromCheckpoint need, and no training state.
 * The file refers to no other. */
ls_status ls_export_model(const ls_model *model, const char *path);

#endif

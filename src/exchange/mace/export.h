/* A model as a .model file of mace-torch's. */
#ifndef LS_EXCHANGE_MACE_EXPORT_H
#define LS_EXCHANGE_MACE_EXPORT_H

#include "potential/model.h"

/* Such a file holds compiled code, which only mace-torch can make. So this runs the Python that LS_PYTHON
 * names, or else python3, which must have that package. The file is written atomically. */
ls_status ls_mace_export(const ls_model *model, const char *path);

#endif

/* Opens model files, ours and other programs'. Everything here is local, and needs no engine. */
#ifndef LS_IMPORT_IMPORTERS_H
#define LS_IMPORT_IMPORTERS_H

#include "exchange/importer.h"

/* A file that must be another program's. Its content says whose. */
ls_status ls_import_model(const char *path, ls_opening how, ls_model **out);

/* Opens another program's file, or a model file of ours. */
ls_status ls_open_model_file(const char *path, ls_opening how, ls_model **out);

/* For a file of ours, which has no heads: refuses a head that is asked for, and fills the origin. */
ls_status ls_take_as_own(const char *path, ls_opening how, const char *format);

#endif

/* Reading the public structs whose first field is their size. */
#ifndef LS_BASE_OPTIONS_H
#define LS_BASE_OPTIONS_H

#include "base/status.h"

/* Copies `given`, which may be NULL or from an older release, over the defaults that *options holds. */
ls_status ls_options_read(void *options, const void *given, const char *type);

#endif

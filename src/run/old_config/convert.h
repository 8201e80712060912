/* From the flat config of nequip 0.6 and allegro 0.3, or earlier, to the nearest current one. */
#ifndef LS_RUN_OLD_CONFIG_CONVERT_H
#define LS_RUN_OLD_CONFIG_CONVERT_H

#include "config/config.h"

bool ls_is_old_config(const ls_node *root);

/* Whether a file that failed to load would have loaded as an old config. It keeps the last error. */
bool ls_is_old_config_file(const char *path);

/* Appends the new config, and a line to `differences` for each way in which it differs. The data file is
 * read, if it is there, to count its frames. LS_ERR_INPUT if `path` is no old config. */
ls_status ls_convert_config(const char *path, ls_text *config, ls_text *differences);

#endif

/* The flags that say how to read data files. */
#ifndef LS_CLI_READING_H
#define LS_CLI_READING_H

#include "cli/arguments.h"
#include "config/config.h"
#include "data/dataset.h"

/* Sets the keys and the mending in `options`. The keys live in `pool`. */
ls_status ls_take_reading_flags(const ls_arguments *arguments, ls_pool *pool, ls_read_options *options);

/* Each flag that mends or trusts labels, and --committee, stands for an override of its key, so that
 * config.yaml records it. */
ls_status ls_add_label_overrides(const ls_arguments *arguments, ls_pool *pool, ls_config_request *config);

/* The same for a flag that names a file, unless `path` is NULL. */
ls_status ls_add_path_override(const char *key, const char *path, ls_pool *pool, ls_config_request *config);

#endif

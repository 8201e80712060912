/* The output of --json. */
#ifndef LS_CLI_JSON_H
#define LS_CLI_JSON_H

#include <jansson.h>

#include "base/status.h"

/* Prints the value and releases it. NULL, which stands for a failed allocation, is LS_ERR_MEMORY. */
ls_status ls_print_json(json_t *value);

#endif

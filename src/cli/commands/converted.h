/* What the commands that convert a file share. */
#ifndef LS_CLI_COMMANDS_CONVERTED_H
#define LS_CLI_COMMANDS_CONVERTED_H

#include "config/tree.h"
#include "potential/model.h"

/* Refuses to replace a file, and warns of a name that would mislead. The new file will be as private as
 * `source`. */
ls_status ls_check_new_file(const char *path, const char *source);

/* Saves the model with `write`, and prints a line that says what kind of model it is. */
ls_status ls_write_converted(ls_status (*write)(const ls_model *model, const char *path),
                             const ls_model *model, const char *path);

#endif

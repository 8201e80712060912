/* lockstep inspect MODEL */
#ifndef LS_CLI_COMMANDS_INSPECT_MODEL_H
#define LS_CLI_COMMANDS_INSPECT_MODEL_H

#include "cli/arguments.h"

/* Whether the path is meant as a model, or a run's folder with one, and not as data. It may be damaged. */
bool ls_is_model_path(const char *path);

ls_status ls_inspect_model(const ls_arguments *arguments);

#endif

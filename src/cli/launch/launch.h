/* Starting ranks, and starting them again. */
#ifndef LS_CLI_LAUNCH_LAUNCH_H
#define LS_CLI_LAUNCH_LAUNCH_H

#include <stdbool.h>
#include <stddef.h>

#include "cli/arguments.h"

/* Whether a lone process with these arguments should start ranks, instead of being one. */
bool ls_should_launch(const ls_arguments *arguments);

/* Runs this program, with the same arguments, as the ranks that they ask for. Returns once every process that
 * it started has ended. If a failure of theirs has been shown, this is LS_OK. */
ls_status ls_launch_ranks(const ls_arguments *arguments, size_t threads, double timeout, int *exit_status);

#endif

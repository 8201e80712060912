/* --help and --version. */
#ifndef LS_CLI_HELP_H
#define LS_CLI_HELP_H

#include "cli/arguments.h"

/* Prints the help of a command, or that of the whole program if `command` is NULL. */
void ls_print_help(const ls_command *command);

void ls_print_version(void);

#endif

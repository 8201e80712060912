/* Reads the command line by the tables of commands and flags. */
#ifndef LS_CLI_PARSER_H
#define LS_CLI_PARSER_H

#include "cli/arguments.h"

/* Anything wrong is LS_ERR_INPUT. The texts point into argv. */
ls_status ls_arguments_parse(int argc, char *const *argv, ls_arguments *arguments);

#endif

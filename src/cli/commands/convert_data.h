/* lockstep convert, for data. */
#ifndef LS_CLI_COMMANDS_CONVERT_DATA_H
#define LS_CLI_COMMANDS_CONVERT_DATA_H

#include "cli/arguments.h"

ls_status ls_write_converted_data(const ls_arguments *arguments);

#endif

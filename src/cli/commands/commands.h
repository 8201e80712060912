/* The commands' functions. Each has a row in table.c. */
#ifndef LS_CLI_COMMANDS_COMMANDS_H
#define LS_CLI_COMMANDS_COMMANDS_H

#include "cli/arguments.h"
#include "lockstep/world.h"

/* These are collective, give every rank the same outcome, and print on the first rank only. */
ls_status ls_command_train(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_check(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_predict(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_report(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_select(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_test(ls_world *world, const ls_arguments *arguments);

/* These run on the first rank alone. */
ls_status ls_command_inspect(const ls_arguments *arguments);
ls_status ls_command_convert(const ls_arguments *arguments);
ls_status ls_command_import(const ls_arguments *arguments);
ls_status ls_command_export(const ls_arguments *arguments);
ls_status ls_command_strategies(const ls_arguments *arguments);
ls_status ls_command_devices(const ls_arguments *arguments);

#endif

/* The commands. Each is collective, gives every rank the same outcome, and prints on the first rank only. */
#ifndef LS_CLI_COMMANDS_COMMANDS_H
#define LS_CLI_COMMANDS_COMMANDS_H

#include "cli/arguments.h"
#include "lockstep/world.h"

/* Sets *stopped if a signal ended the run early, with its checkpoint saved. */
ls_status ls_command_train(ls_world *world, const ls_arguments *arguments, bool *stopped);
ls_status ls_command_predict(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_convert(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_import(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_export(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_test(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_inspect(ls_world *world, const ls_arguments *arguments);
ls_status ls_command_strategies(const ls_world *world);

#endif

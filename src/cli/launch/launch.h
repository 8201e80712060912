/* Starting ranks, and starting them again. */
#ifndef LS_CLI_LAUNCH_LAUNCH_H
#define LS_CLI_LAUNCH_LAUNCH_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "cli/arguments.h"

/* Whether a lone process with these arguments should start ranks, instead of being one. */
bool ls_should_launch(const ls_arguments *arguments);

/* Runs this program, with the same arguments, as the ranks that they ask for. Returns once every process that
 * it started has ended. If a failure of theirs has been shown, this is LS_OK. */
ls_status ls_launch_ranks(const ls_arguments *arguments, size_t threads, double timeout, int *exit_status);

/* TERM, INT and USR1. */
sigset_t ls_stop_signals(void);

/* Whether ls_launch_ranks() started this process, and on its own host. */
bool ls_is_launched_rank(void);

/* For the first rank, once --fresh has done its work: a relaunch must go on from there, not start again. */
void ls_report_folder_claimed(void);

/* When the user gave the command. A relaunch gets the same time. */
time_t ls_launch_time(void);

#endif

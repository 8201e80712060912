/* Starting ranks on this machine. */
#ifndef LS_CLI_LAUNCH_H
#define LS_CLI_LAUNCH_H

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "base/status.h"

/* Runs this program, with the same arguments, as `ranks` ranks under the MPI library's launcher. Returns once
 * every process that it started has ended. If the ranks explained their own exit, this is LS_OK. */
ls_status ls_launch_ranks(size_t ranks, char *const *argv, int *exit_status);

/* Whether ls_launch_ranks() started this process. */
bool ls_is_launched_rank(void);

/* Whether any MPI launcher did. Launchers do not nest. */
bool ls_is_in_job(void);

/* Has a rank that ls_launch_ranks() started die with its launcher. Does nothing in any other process. */
void ls_follow_launcher(void);

/* For the first rank, once it has said all it has to say. Does nothing unless ls_launch_ranks() started it.
 */
void ls_report_exit_status(int exit_status);

/* For the first rank, once --fresh has done its work: a relaunch must go on from there, not start again. */
void ls_report_folder_claimed(void);

/* When the user gave the command. A relaunch gets the same time. */
time_t ls_launch_time(void);

/* The width of the terminal that standard output ends up on, or 0 if it is not known to be one. */
size_t ls_terminal_columns(void);

#endif

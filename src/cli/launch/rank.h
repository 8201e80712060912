/* This process as one rank of a job: its signals, its supervisor if it has one, and its end. */
#ifndef LS_CLI_RANK_H
#define LS_CLI_RANK_H

#include <time.h>

#include "lockstep/world.h"

/* Call this first. With `can_stop`, a signal asks for a checkpoint instead of ending the process, a closed
 * pipe ends nothing, and time spent suspended does not count. */
void ls_rank_start(bool can_stop);

/* Whether ls_launch_ranks() started this process, and on its own host. */
bool ls_is_launched_rank(void);

/* For the first rank, once --fresh has done its work: a relaunch must go on from there, not start again. */
void ls_rank_note_claim(void);

/* When the user gave the command. A relaunch gets the same time. */
time_t ls_launch_time(void);

/* Whether a second Ctrl-C has come, and waits only for SIGINT to be unblocked to end this process. */
bool ls_must_quit(void);

/* A signal has ended the command early, and in good order: the exit status will say so. */
void ls_rank_note_stop(void);
bool ls_rank_has_stopped(void);

/* The command has done its work, and found the model bad: the exit status will say so. */
void ls_rank_note_failed_check(void);
bool ls_rank_has_failed_check(void);

/* The job has ended on all ranks with this outcome. The first says what went wrong, if anything. Returns what
 * main() should. */
int ls_rank_conclude(ls_status status, int exit_status_if_ok, bool is_first_rank);

/* The same for a process that failed to create its world. */
int ls_rank_fail_to_join(ls_status status);

/* The world's ls_failure_handler. It has one rank print the message, and exits. */
_Noreturn void ls_rank_break_off(void *context, ls_status status, const char *message, ls_voice voice);

#endif

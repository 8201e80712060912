/* What `lockstep train` says before a run and after it. */
#ifndef LS_CLI_TRAINING_ANNOUNCE_H
#define LS_CLI_TRAINING_ANNOUNCE_H

#include "cli/arguments.h"
#include "run/run.h"

/* For the first rank. One prints the summary of a prepared run, and the other says that the run had
 * finished already. */
void ls_announce_start(const ls_run *run);
void ls_announce_over(const ls_run *run, const ls_arguments *arguments, bool wrote_report);

/* Collective. Prints the results of an executed run and what to do next, or how to go on after a signal. */
ls_status ls_announce_end(const ls_run *run, const ls_arguments *arguments);

#endif

/* The commands with which a user can go on from a run that stopped, was refused or finished. */
#ifndef LS_CLI_TRAINING_ADVICE_H
#define LS_CLI_TRAINING_ADVICE_H

#include "run/run.h"

/* Says how to go on after a signal, and fails if the work is lost. `argv` is this process's. */
ls_status ls_explain_stop(const ls_run *run, char *const *argv);

/* If the run was refused for differing from its checkpoint's, adds to the error what can be done. */
void ls_explain_refusal(const ls_run *run, char *const *argv);

/* Prints a command that uses the model of a finished run. */
void ls_suggest_predicting(const ls_run *run, const char *invoked, const char *keys);

#endif

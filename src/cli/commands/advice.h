/* The commands with which a user can go on from a run that stopped or was refused. */
#ifndef LS_CLI_COMMANDS_ADVICE_H
#define LS_CLI_COMMANDS_ADVICE_H

#include "run/run.h"

/* Appends the command that resumes the run, quoted for a POSIX shell. `argv` is this process's. */
void ls_advise_resuming(const ls_run *run, char *const *argv, ls_text *text);

/* Appends indented lines on what to do about a run that differs from its checkpoint's. */
void ls_advise_on_difference(const ls_run *run, char *const *argv, ls_text *text);

#endif

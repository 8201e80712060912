/* The watcher of passes over data, such as reading and predicting. It shows their progress, and while a run
 * is starting up it ends them at a signal. */
#ifndef LS_CLI_PASSES_H
#define LS_CLI_PASSES_H

#include "lockstep/world.h"

void ls_watch_passes(const ls_world *world);

/* From now on a signal is the trainer's to answer. */
void ls_end_start_up(void);

/* Collective. Returns a command's agreed outcome, unless it failed because a signal ended a pass. That is
 * no failure but a stop, which this tells the user. */
ls_status ls_excuse_stopped_pass(ls_world *world, ls_status outcome);

#endif

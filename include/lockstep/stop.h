/* Being asked to stop, as by Ctrl-C or by a scheduler before its time limit. These calls are local, need no
 * world, and hold for the whole process. The library touches no signal until it is told to. */
#ifndef LOCKSTEP_STOP_H
#define LOCKSTEP_STOP_H

#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/** From now on TERM, INT and USR1 ask this process to stop instead of ending it, and a second INT ends it at
 *  once. One INT that arrives by two routes counts once. An INT that is being ignored stays so, as in a
 *  shell's background job. HUP, USR2 and XCPU ask it to stop too, unless they are being ignored or handled.
 *  Call it early, so that a signal during start-up is kept for later. */
LS_API void ls_catch_stop_signals(void);

/** Gives the signals their earlier handlers again, and forgets any that came. */
LS_API void ls_release_stop_signals(void);

/** The first signal that asked this process to stop, or 0. It costs one load, on any thread. Other ranks may
 *  have had none, so decide together, as with ls_world_any(). */
LS_API int ls_stop_signal(void);

#ifdef __cplusplus
}
#endif
#endif

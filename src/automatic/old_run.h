/* Whether a command may be meant to go on with a run that release 0.1.0 began. */
#ifndef LS_AUTOMATIC_OLD_RUN_H
#define LS_AUTOMATIC_OLD_RUN_H

#include "run/run.h"

/* Local. If the request has no folder yet, it looks at the one of hydra.run.dir, or else at every default
 * folder for a config of that `name`. */
bool ls_may_resume_0_1(const ls_run_request *request, const char *name);

#endif

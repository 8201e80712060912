/* Watches over one launch, from the start of its command until the job's outcome is known. It trusts the
 * ranks' own messages, since MPI's launcher may hang, and says little of use. */
#ifndef LS_CLI_SUPERVISOR_H
#define LS_CLI_SUPERVISOR_H

#include "cli/launch/launch_plan.h"
#include "cli/launch/session.h"

typedef struct {
    int exit_status;
    bool has_claimed_folder;
    bool is_final; /* the user wants no more of it */
} ls_launch_outcome;

/* Takes over the signals that the supervisor needs, for good. Call it once, before any launch. */
void ls_supervisor_start(void);

/* Any failure of the job has been shown when this returns LS_OK. The caller closes the session. */
ls_status ls_supervise(const ls_session *session, const ls_launch_plan *plan, ls_launch_outcome *outcome);

#endif

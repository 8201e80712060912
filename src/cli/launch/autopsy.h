/* Why a launch failed, from what its supervisor saw. */
#ifndef LS_CLI_AUTOPSY_H
#define LS_CLI_AUTOPSY_H

#include <sys/types.h>

#include "cli/launch/launch_plan.h"

typedef struct {
    pid_t process;
    int rank;     /* -1 until it has told us */
    int crash;    /* the signal, or 0 */
    int lifeline; /* our end of the pipe whose closing kills it, or -1 */
    bool has_ended;
} ls_rank_state;

typedef struct {
    const ls_launch_plan *plan;
    ls_rank_state *ranks; /* [joined], in the order that they came */
    size_t joined, started;
    const ls_rank_state *casualty; /* the first that went without a word */
    bool launcher_has_ended;
    int launcher_status; /* as wait() gives it */
    int log;             /* a file with the launcher's output, or -1 */
} ls_launch_state;

/* Says why the launch failed. `testimony` is a rank's own account, or NULL. The text is this thread's last
 * error. */
const char *ls_autopsy(const ls_launch_state *state, const char *testimony);

#endif

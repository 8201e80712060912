/* The command that starts the ranks of one launch. */
#ifndef LS_CLI_LAUNCH_LAUNCH_PLAN_H
#define LS_CLI_LAUNCH_LAUNCH_PLAN_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *const *command;
    const char *name; /* of the command, for messages */
    size_t ranks;
    /* The command is the user's --launcher. It may put all ranks but the first on other hosts, where only it
     * can watch them. */
    bool has_own_launcher;
    double timeout;
} ls_launch_plan;

#endif

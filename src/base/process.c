#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

/* The line is "ID (NAME) STATE PARENT ...", and the name may hold anything. */
ls_process ls_process_look(pid_t id) {
    char path[32], line[256] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", (int)id);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const int error = file < 0 || read(file, line, sizeof line - 1) < 0 ? errno : 0;
    if (file >= 0) close(file);

    const char *name_end = strrchr(line, ')');
    if (!name_end || strlen(name_end) < 4)
        return (ls_process){error == ENOENT || error == ESRCH ? LS_PROCESS_ENDED : LS_PROCESS_RUNS, 0};

    const ls_process_state state = strchr("ZX", name_end[2])   ? LS_PROCESS_ENDED
                                   : strchr("Tt", name_end[2]) ? LS_PROCESS_STOPPED
                                                               : LS_PROCESS_RUNS;
    return (ls_process){state, (pid_t)strtol(name_end + 3, NULL, 10)};
}

double ls_awake_seconds(ls_awake_clock *clock) {
    const double now = ls_now();
    if (clock->read_at > 0) clock->seconds += fmin(now - clock->read_at, 2.5 * LS_AWAKE_TICK);
    clock->read_at = now;
    return clock->seconds;
}

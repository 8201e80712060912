#include "base/team.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/memory.h"

fenv_t ls_float_modes_enter(void) {
    fenv_t saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

void ls_float_modes_leave(const fenv_t *saved) {
    fesetenv(saved);
}

typedef struct {
    ls_task task;
    void *context;
    atomic_size_t next;
    atomic_size_t end; /* the task count, lowered to the index of a failure */
    ls_status status;
    char *message;
} queue;

static void work(queue *tasks, size_t worker) {
    const fenv_t saved = ls_float_modes_enter();
    for (size_t index = tasks->next++; index < tasks->end; index = tasks->next++) {
        const ls_status status = tasks->task(tasks->context, index, worker);
        if (status == LS_OK) continue;
#pragma omp critical(ls_team_failure)
        if (index < tasks->end) {
            tasks->end = index;
            tasks->status = status;
            snprintf(tasks->message, LS_ERROR_CAPACITY, "%s", ls_last_error());
        }
    }
    ls_float_modes_leave(&saved);
}

ls_status ls_team_run(size_t threads, size_t count, ls_task task, void *context) {
    char message[LS_ERROR_CAPACITY];
    queue tasks = {.task = task, .context = context, .end = count, .message = message};
    if (threads > 1 && count > 1) {
        /* Always the whole team: OpenMP ends and starts threads when the size changes. */
#pragma omp parallel num_threads((int)threads)
        work(&tasks, (size_t)omp_get_thread_num());
    } else {
        work(&tasks, 0);
    }
    return tasks.status == LS_OK ? LS_OK : ls_fail(tasks.status, "%s", message);
}

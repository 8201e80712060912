/* Usage: faulty_ranks FAULT. A user's program on three ranks, of which rank 1 misbehaves. Each rank prints
 * how its calls ended, for tests/cli/test_faults.py. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "lockstep/world.h"

static const char *fault;
static size_t rank;

static bool is(const char *name) {
    return strcmp(fault, name) == 0;
}

static int tell(ls_status status, const char *message) {
    printf("rank %zu: %d %s\n", rank, (int)status, status == LS_OK ? "done" : message);
    fflush(stdout);
    return status != LS_OK;
}

static void break_off(void *context, ls_status status, const char *message, ls_voice voice) {
    (void)context, (void)voice;
    _exit(tell(status, message));
}

static ls_status meet_in_different_groups(ls_world *world) {
    ls_world *group;
    ls_status status = ls_world_split(world, 0, 0, &group);
    double sum = 1;
    if (status == LS_OK)
        status = ls_world_reduce(rank == 1 ? group : world, "sum", 1, LS_F64, &sum, LS_F64, &sum);
    ls_world_destroy(group);
    return status;
}

/* As under Ctrl-Z, or Slurm's gang scheduling. The rank's clock then lags behind the system's. */
static void be_suspended(void) {
    const pid_t waker = fork();
    while (waker == 0) {
        sleep(1);
        if (getppid() == 1 || kill(getppid(), SIGCONT) != 0) _exit(0);
    }

    ls_clock_leave_out_suspensions();
    usleep(200000); /* for the clock's first tick */
    raise(SIGSTOP);
    kill(waker, SIGKILL);
    waitpid(waker, NULL, 0);
}

/* While the rank sleeps, so must the thread that sends its heartbeats. */
static ls_status rest(void) {
    const clock_t before = clock();
    sleep(1);
    return clock() - before < CLOCKS_PER_SEC / 20 ? LS_OK : ls_raise(LS_ERR_COMM, "an idle rank spins");
}

static ls_status work(ls_world *world) {
    if (is("groups")) return meet_in_different_groups(world);
    if (rank == 2 && is("fails_beside_long_work")) pause();
    if (rank != 1) return ls_world_barrier(world);
    if (is("leaves")) return LS_OK;
    if (is("fails") || is("fails_beside_long_work")) return ls_raise(LS_ERR_MEMORY, "no room for the frame");
    if (is("exits")) exit(3);
    if (is("slow")) sleep(4);
    if (is("suspended") && rest() != LS_OK) return LS_ERR_COMM;
    return ls_world_barrier(world);
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    fault = argv[1];
    rank = ls_launcher_rank();
    if (rank == 1 && is("frozen_at_start")) raise(SIGSTOP);
    if (rank == 1 && is("suspended")) be_suspended();
    ls_world_options options = LS_WORLD_DEFAULTS;
    if (rank == 2 && is("fails_beside_long_work")) options.on_failure = break_off;
    ls_world *world;
    ls_status status = ls_world_create(&options, &world);
    if (status != LS_OK) return tell(status, ls_last_error());
    status = work(world);
    if (is("keeps_world")) return tell(status, ls_last_error());
    status = ls_world_finish(world, status);
    ls_world_destroy(world);
    if (rank == 1 && is("slow_at_end")) sleep(7); /* longer than MPI_Finalize() alone would be given */
    const int exit_status = tell(status, ls_last_error());
    if (rank == 1 && is("frozen_at_end")) raise(SIGSTOP);
    return exit_status;
}

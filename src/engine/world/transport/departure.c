#include "engine/world/transport/departure.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Seconds. After a failure MPI seldom manages to end. But trying gives the other ranks time to say why
 * they failed, before this rank's exit makes the launcher end them. */
static const double ENDING_AFTER_FAILURE = 2;

static struct {
    pthread_mutex_t lock;
    pid_t process;
    ls_presence *present; /* oldest first, which is the same order on every rank */
    /* The keeper takes over the first job's carrier, to keep the heartbeats going. MPI's end waits for
     * every rank, however long that works on after its last world, and only heartbeats can tell such a
     * rank from a frozen one. */
    ls_presence keeper;
    bool has_failed;
} own_mpi = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Returns whether the keeper has taken the carrier. */
static bool depart(ls_presence *presence, ls_status status) {
    (void)ls_pump_leave(presence->pump, status);
    const bool in_order = ls_pump_ended_in_order(presence->pump);
    if (!presence->carrier.is_own_mpi) return false;

    pthread_mutex_lock(&own_mpi.lock);
    ls_presence **link = &own_mpi.present, *keeper = &own_mpi.keeper;
    while (*link && *link != presence)
        link = &(*link)->next;
    if (*link) *link = presence->next;

    own_mpi.has_failed |= !in_order;
    const bool keeps = in_order && presence->carrier.started_mpi && !keeper->pump;
    if (keeps) {
        keeper->carrier = presence->carrier;
        const ls_watch_rules rules = {presence->timeout, .allows_silence = keeper->carrier.foreground_only};
        own_mpi.has_failed |= ls_pump_create(&keeper->carrier, &rules, &keeper->pump) != LS_OK;
    }
    pthread_mutex_unlock(&own_mpi.lock);
    return keeps;
}

static ls_status as_status(int exit_status) {
    return exit_status ? ls_fail(LS_ERR_COMM, "the process exited with status %d", exit_status) : LS_OK;
}

static void leave_at_exit(int exit_status, void *unused) {
    (void)unused;
    if (getpid() != own_mpi.process) return; /* a fork */

    while (own_mpi.present && !own_mpi.has_failed)
        depart(own_mpi.present, as_status(exit_status));

    ls_pump *keeper = own_mpi.keeper.pump;
    if (keeper && !own_mpi.has_failed) {
        (void)ls_pump_leave(keeper, as_status(exit_status));
        own_mpi.has_failed = !ls_pump_ended_in_order(keeper);
    }

    ls_mpi_end(own_mpi.has_failed ? ENDING_AFTER_FAILURE : ls_mpi_patience(own_mpi.keeper.timeout));
}

ls_status ls_presence_start(ls_presence *presence, const ls_watch_rules *rules) {
    presence->timeout = rules->timeout;
    if (presence->carrier.started_mpi) {
        own_mpi.process = getpid();
        own_mpi.keeper.timeout = rules->timeout;
        if (on_exit(leave_at_exit, NULL) != 0)
            return ls_fail(LS_ERR_MEMORY, "cannot arrange to end MPI at exit");
    }

    LS_CHECK(ls_pump_create(&presence->carrier, rules, &presence->pump));
    if (!presence->carrier.is_own_mpi) return LS_OK;

    pthread_mutex_lock(&own_mpi.lock);
    ls_presence **end = &own_mpi.present;
    while (*end)
        end = &(*end)->next;
    *end = presence;
    pthread_mutex_unlock(&own_mpi.lock);
    return LS_OK;
}

void ls_presence_end(ls_presence *presence) {
    const bool is_kept = presence->pump && depart(presence, LS_OK);
    ls_pump_destroy(presence->pump);
    if (presence->carrier.close && !is_kept) presence->carrier.close(presence->carrier.transport.context);
}

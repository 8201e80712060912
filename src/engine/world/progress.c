#include "engine/world/progress.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

/* Seconds. A sleeping core takes tens of microseconds to wake, so a short wait spins. */
static const double LONGEST_SPIN = 5e-4, SHORTEST_SLEEP = 2e-5, LONGEST_SLEEP = 1e-3;

struct ls_progress {
    const ls_carrier *carrier;
    ls_bell *bell, private_bell;
    bool has_own_core;

    /* Starting a request takes only this lock, which is never held while bytes move. */
    pthread_mutex_t desk;
    pthread_cond_t is_needed;
    ls_request *started, **started_end;
    size_t unfinished, waiters;
    bool wants_thread, stopping;
    atomic_bool has_thread;
    pthread_t thread;

    pthread_mutex_t wheel; /* held by whoever drives */
    ls_request *running, **running_end;
    char failure[LS_ERROR_CAPACITY]; /* the transport's, which ends every request from then on */
};

ls_status ls_progress_create(const ls_carrier *carrier, ls_progress **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    ls_progress *progress = *out;
    progress->carrier = carrier;
    progress->bell = &progress->private_bell;
    progress->wants_thread = !carrier->foreground_only;
    progress->started_end = &progress->started;
    progress->running_end = &progress->running;
    pthread_mutex_init(&progress->desk, NULL);
    pthread_mutex_init(&progress->wheel, NULL);
    pthread_cond_init(&progress->is_needed, NULL);
    return LS_OK;
}

void ls_progress_destroy(ls_progress *progress) {
    if (!progress) return;
    pthread_mutex_lock(&progress->desk);
    progress->stopping = true;
    pthread_cond_signal(&progress->is_needed);
    pthread_mutex_unlock(&progress->desk);
    if (progress->has_thread) pthread_join(progress->thread, NULL);
    pthread_cond_destroy(&progress->is_needed);
    pthread_mutex_destroy(&progress->wheel);
    pthread_mutex_destroy(&progress->desk);
    free(progress);
}

void ls_progress_settle(ls_progress *progress, ls_bell *bell, bool has_own_core) {
    progress->bell = bell;
    progress->has_own_core = has_own_core;
}

static void admit_started(ls_progress *progress) {
    pthread_mutex_lock(&progress->desk);
    if (progress->started) {
        *progress->running_end = progress->started;
        progress->running_end = progress->started_end;
        progress->started = NULL;
        progress->started_end = &progress->started;
    }
    pthread_mutex_unlock(&progress->desk);
}

/* Returns whether the request is over. */
static bool advance(ls_progress *progress, ls_request *request, ls_activity *activity) {
    if (request->number != request->queue->finished) return false;
    if (!*progress->failure) {
        if (ls_request_advance(request, &progress->carrier->transport, activity) == LS_OK)
            return request->round == request->count;
        memcpy(progress->failure, ls_last_error(), strlen(ls_last_error()) + 1);
    }
    ls_request_fail(request, ls_raise(LS_ERR_COMM, progress->failure));
    return true;
}

static void retire(ls_progress *progress, ls_request **link) {
    ls_request *request = *link;
    *link = request->next;
    if (!*link) progress->running_end = link;
    request->queue->finished++;
    pthread_mutex_lock(&progress->desk);
    progress->unfinished--;
    pthread_mutex_unlock(&progress->desk);
    atomic_store(&request->done, true); /* from here on its waiter may free it */
}

/* Tries every request once. If anything happened the bell rings, since any thread may be waiting for that. */
static ls_activity sweep(ls_progress *progress) {
    ls_activity activity = {0};
    pthread_mutex_lock(&progress->wheel);
    admit_started(progress);
    for (ls_request **link = &progress->running; *link;) {
        if (advance(progress, *link, &activity)) {
            retire(progress, link);
            activity.moved = true;
        } else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&progress->wheel);
    if (activity.moved) ls_bell_ring(progress->bell);
    return activity;
}

static void nudge(ls_progress *progress) {
    const ls_carrier *carrier = progress->carrier;
    pthread_mutex_lock(&progress->wheel);
    if (carrier->nudge && !*progress->failure) carrier->nudge(carrier->transport.context);
    pthread_mutex_unlock(&progress->wheel);
}

/* One sweep, and then a pause that grows with the time since anything last happened. */
static void drive(ls_progress *progress, const atomic_bool *done, double spin, double *last_event) {
    const unsigned rings = atomic_load(&progress->bell->rings);
    if (done && atomic_load(done)) return;
    const ls_activity activity = sweep(progress);
    const double quiet = ls_now() - *last_event;
    bool rang = activity.moved;
    if (!rang && quiet < spin && !ls_bell_shares_core(progress->bell))
        rang = ls_bell_spin(progress->bell, rings);
    else if (!rang) {
        const double pause = activity.polling ? fmax(SHORTEST_SLEEP, quiet / 16) : LONGEST_SLEEP;
        rang = ls_bell_sleep(progress->bell, rings, fmin(pause, LONGEST_SLEEP));
        if (!rang && !activity.polling) nudge(progress);
    }
    if (rang) *last_event = ls_now();
}

static bool needs_thread(const ls_progress *progress) {
    return progress->unfinished > 0 && progress->waiters == 0;
}

/* It never spins: the rank's cores are for its workers. */
static void *run_thread(void *context) {
    ls_progress *progress = context;
    double last_event = ls_now();
    pthread_mutex_lock(&progress->desk);
    while (!progress->stopping) {
        if (!needs_thread(progress)) {
            pthread_cond_wait(&progress->is_needed, &progress->desk);
            last_event = ls_now();
            continue;
        }
        pthread_mutex_unlock(&progress->desk);
        drive(progress, NULL, 0, &last_event);
        pthread_mutex_lock(&progress->desk);
    }
    pthread_mutex_unlock(&progress->desk);
    return NULL;
}

/* Signals are blocked in it, so that they keep reaching the host's threads. */
static void start_thread(ls_progress *progress) {
    sigset_t all, original;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    const int error = pthread_create(&progress->thread, NULL, run_thread, progress);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    progress->wants_thread = false;
    progress->has_thread = error == 0;
    if (error)
        ls_log(LS_LOG_WARNING, "messages will not overlap with work: cannot start a thread: %s",
               strerror(error));
}

static void enqueue(ls_progress *progress, ls_queue *queue, ls_request *request, bool left_running) {
    request->progress = progress;
    request->queue = queue;
    pthread_mutex_lock(&progress->desk);
    request->number = queue->started++;
    *progress->started_end = request;
    progress->started_end = &request->next;
    progress->unfinished++;
    if (left_running && progress->wants_thread) start_thread(progress);
    if (left_running) pthread_cond_signal(&progress->is_needed);
    pthread_mutex_unlock(&progress->desk);
    ls_bell_ring(progress->bell);
}

ls_status ls_progress_start(ls_progress *progress, ls_queue *queue, ls_request *request,
                            ls_request **running) {
    if (request->out_of_memory || request->count == 0) {
        const bool failed = request->out_of_memory;
        ls_request_destroy(request);
        return failed ? LS_ERR_MEMORY : LS_OK;
    }
    enqueue(progress, queue, request, running != NULL);
    if (!running) return ls_request_wait(request);
    *running = request;
    if (!progress->has_thread) sweep(progress);
    return LS_OK;
}

static void count_waiter(ls_progress *progress, bool arrives) {
    pthread_mutex_lock(&progress->desk);
    progress->waiters = arrives ? progress->waiters + 1 : progress->waiters - 1;
    if (needs_thread(progress)) pthread_cond_signal(&progress->is_needed);
    pthread_mutex_unlock(&progress->desk);
}

ls_status ls_request_wait(ls_request *request) {
    if (!request) return LS_OK;
    ls_progress *progress = request->progress;
    count_waiter(progress, true);
    for (double last_event = ls_now(); !atomic_load(&request->done);)
        drive(progress, &request->done, progress->has_own_core ? LONGEST_SPIN : 0, &last_event);
    count_waiter(progress, false);

    const ls_status status = request->status;
    if (status != LS_OK) ls_set_error("%s", request->error ? request->error : "out of memory");
    ls_request_destroy(request);
    return status;
}

#include "engine/world/progress.h"

#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/world/thread.h"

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
    bool has_thread, stopping;
    pthread_t thread;

    pthread_mutex_t wheel; /* held by whoever drives */
    ls_request *running, **running_end;
    ls_watch *watch;
    bool has_moved;         /* since the watch last looked */
    _Atomic double look_at; /* when it next must */
};

static void *run_thread(void *context);

ls_status ls_progress_create(const ls_carrier *carrier, const ls_watch_rules *rules, ls_progress **out) {
    ls_progress *progress;
    *out = NULL;
    LS_CHECK(LS_ALLOC(progress, 1));
    progress->carrier = carrier;
    progress->bell = &progress->private_bell;
    progress->started_end = &progress->started;
    progress->running_end = &progress->running;
    pthread_mutex_init(&progress->desk, NULL);
    pthread_mutex_init(&progress->wheel, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&progress->is_needed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    ls_status status = LS_OK;
    LS_TRY(ls_watch_create(&carrier->transport, rules, &progress->watch));
    if (carrier->transport.world_size > 1 && !carrier->foreground_only) {
        LS_TRY(ls_thread_start(&progress->thread, run_thread, progress));
        progress->has_thread = true;
    }
    *out = progress;
    progress = NULL;
done:
    ls_progress_destroy(progress);
    return status;
}

void ls_progress_destroy(ls_progress *progress) {
    if (!progress) return;
    pthread_mutex_lock(&progress->desk);
    progress->stopping = true;
    pthread_cond_signal(&progress->is_needed);
    pthread_mutex_unlock(&progress->desk);
    if (progress->has_thread) pthread_join(progress->thread, NULL);
    ls_watch_destroy(progress->watch);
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
    const ls_transport *transport = &progress->carrier->transport;
    if (request->number != request->queue->finished) return false;
    if (!ls_watch_has_decided(progress->watch)) {
        if (ls_request_advance(request, transport, activity) == LS_OK)
            return request->round == request->count;
        ls_watch_lose_transport(progress->watch);
    }
    const ls_verdict *verdict = ls_watch_outcome(progress->watch);
    if (!verdict) return false;
    if (ls_watch_has_transport(progress->watch)) ls_request_cancel(request, transport);
    ls_request_fail(request, ls_raise(LS_ERR_COMM, *verdict->text ? verdict->text : "the job has finished"));
    return true;
}

/* With the wheel held. */
static void look_if_due(ls_progress *progress) {
    if (ls_now() < progress->look_at) return;
    ls_wait wait = {.rank = (int32_t)progress->carrier->transport.rank};
    for (const ls_request *request = progress->running; request && !*wait.text; request = request->next)
        if (request->is_awaited) ls_request_describe(request, wait.text, sizeof wait.text);
    const double pause = ls_watch_look(progress->watch, &wait, progress->has_moved);
    progress->look_at = ls_now() + pause;
    progress->has_moved = false;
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
    progress->has_moved |= activity.moved;
    look_if_due(progress);
    pthread_mutex_unlock(&progress->wheel);
    if (activity.moved) ls_bell_ring(progress->bell);
    return activity;
}

static void nudge(ls_progress *progress) {
    const ls_carrier *carrier = progress->carrier;
    pthread_mutex_lock(&progress->wheel);
    if (carrier->nudge && !ls_watch_has_decided(progress->watch)) carrier->nudge(carrier->transport.context);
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

static struct timespec as_timespec(double seconds) {
    return (struct timespec){(time_t)seconds, (long)(1e9 * (seconds - floor(seconds)))};
}

/* It never spins: the rank's cores are for its workers. */
static void *run_thread(void *context) {
    ls_progress *progress = context;
    double last_event = ls_now();
    pthread_mutex_lock(&progress->desk);
    while (!progress->stopping) {
        const double look_at = progress->look_at;
        if (needs_thread(progress)) {
            pthread_mutex_unlock(&progress->desk);
            drive(progress, NULL, 0, &last_event);
            pthread_mutex_lock(&progress->desk);
            continue;
        }
        if (ls_now() >= look_at) {
            pthread_mutex_unlock(&progress->desk);
            pthread_mutex_lock(&progress->wheel);
            look_if_due(progress);
            pthread_mutex_unlock(&progress->wheel);
            pthread_mutex_lock(&progress->desk);
        } else if (isinf(look_at))
            pthread_cond_wait(&progress->is_needed, &progress->desk);
        else {
            const struct timespec until = as_timespec(look_at);
            pthread_cond_timedwait(&progress->is_needed, &progress->desk, &until);
        }
        last_event = ls_now();
    }
    pthread_mutex_unlock(&progress->desk);
    return NULL;
}

static void enqueue(ls_progress *progress, ls_queue *queue, ls_request *request, bool left_running) {
    request->progress = progress;
    request->queue = queue;
    pthread_mutex_lock(&progress->desk);
    request->number = queue->started++;
    *progress->started_end = request;
    progress->started_end = &request->next;
    progress->unfinished++;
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
    request->is_awaited = true;
    count_waiter(progress, true);
    for (double last_event = ls_now(); !atomic_load(&request->done);)
        drive(progress, &request->done, progress->has_own_core ? LONGEST_SPIN : 0, &last_event);
    count_waiter(progress, false);

    const ls_status status = request->status;
    if (status != LS_OK) ls_set_error("%s", request->error ? request->error : "out of memory");
    ls_request_destroy(request);
    return status;
}

ls_status ls_progress_leave(ls_progress *progress, ls_status mine) {
    if (progress->carrier->transport.world_size == 1) return mine;
    char reason[LS_ERROR_CAPACITY]; /* a transport that fails on the way would overwrite it */
    memcpy(reason, ls_last_error(), strlen(ls_last_error()) + 1);
    pthread_mutex_lock(&progress->wheel);
    ls_watch_leave(progress->watch, mine);
    progress->look_at = 0;
    const ls_verdict *verdict;
    for (look_if_due(progress); !(verdict = ls_watch_outcome(progress->watch)); look_if_due(progress)) {
        const struct timespec until = as_timespec(progress->look_at);
        pthread_mutex_unlock(&progress->wheel);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        pthread_mutex_lock(&progress->wheel);
    }
    pthread_mutex_unlock(&progress->wheel);
    return verdict->status == LS_OK ? ls_raise(mine, reason) : ls_raise(verdict->status, verdict->text);
}

bool ls_progress_ended_in_order(ls_progress *progress) {
    return progress->carrier->transport.world_size == 1 || ls_watch_ended_in_order(progress->watch);
}

void ls_progress_introduce(ls_progress *progress, const ls_acquaintance *other) {
    pthread_mutex_lock(&progress->wheel);
    ls_watch_introduce(progress->watch, other);
    pthread_mutex_unlock(&progress->wheel);
}

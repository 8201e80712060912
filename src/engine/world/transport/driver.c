#include "engine/world/transport/driver.h"

#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/world/transport/thread.h"

/* Seconds. A sleeping core takes tens of microseconds to wake, so a short wait spins. */
static const double LONGEST_SPIN = 5e-4, SHORTEST_SLEEP = 2e-5, LONGEST_SLEEP = 1e-3;

struct ls_driver {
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

ls_status ls_driver_create(const ls_carrier *carrier, const ls_watch_rules *rules, ls_driver **out) {
    ls_driver *driver;
    *out = NULL;
    LS_CHECK(LS_ALLOC(driver, 1));
    driver->carrier = carrier;
    driver->bell = &driver->private_bell;
    driver->started_end = &driver->started;
    driver->running_end = &driver->running;
    pthread_mutex_init(&driver->desk, NULL);
    pthread_mutex_init(&driver->wheel, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&driver->is_needed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    ls_status status = LS_OK;
    LS_TRY(ls_watch_create(&carrier->transport, rules, &driver->watch));
    if (carrier->transport.world_size > 1 && !carrier->foreground_only) {
        LS_TRY(ls_thread_start(&driver->thread, run_thread, driver));
        driver->has_thread = true;
    }
    *out = driver;
    driver = NULL;
done:
    ls_driver_destroy(driver);
    return status;
}

void ls_driver_destroy(ls_driver *driver) {
    if (!driver) return;
    pthread_mutex_lock(&driver->desk);
    driver->stopping = true;
    pthread_cond_signal(&driver->is_needed);
    pthread_mutex_unlock(&driver->desk);
    if (driver->has_thread) pthread_join(driver->thread, NULL);
    ls_watch_destroy(driver->watch);
    pthread_cond_destroy(&driver->is_needed);
    pthread_mutex_destroy(&driver->wheel);
    pthread_mutex_destroy(&driver->desk);
    free(driver);
}

void ls_driver_settle(ls_driver *driver, ls_bell *bell, bool has_own_core) {
    driver->bell = bell;
    driver->has_own_core = has_own_core;
}

static void admit_started(ls_driver *driver) {
    pthread_mutex_lock(&driver->desk);
    if (driver->started) {
        *driver->running_end = driver->started;
        driver->running_end = driver->started_end;
        driver->started = NULL;
        driver->started_end = &driver->started;
    }
    pthread_mutex_unlock(&driver->desk);
}

/* Returns whether the request is over. */
static bool advance(ls_driver *driver, ls_request *request, ls_motion *motion) {
    const ls_transport *transport = &driver->carrier->transport;
    if (request->number != request->queue->finished) return false;
    if (!ls_watch_has_decided(driver->watch)) {
        if (ls_request_advance(request, transport, motion) == LS_OK) return request->round == request->count;
        ls_watch_lose_transport(driver->watch);
    }
    const ls_verdict *verdict = ls_watch_outcome(driver->watch);
    if (!verdict) return false;
    if (ls_watch_has_transport(driver->watch)) ls_request_cancel(request, transport);
    ls_request_fail(request, ls_raise(LS_ERR_COMM, *verdict->text ? verdict->text : "the job has finished"));
    return true;
}

/* With the wheel held. */
static void look_if_due(ls_driver *driver) {
    if (ls_now() < driver->look_at) return;
    ls_wait wait = {.rank = (int32_t)driver->carrier->transport.rank};
    for (const ls_request *request = driver->running; request && !*wait.text; request = request->next)
        if (request->is_awaited) ls_request_describe(request, wait.text, sizeof wait.text);
    const double pause = ls_watch_look(driver->watch, &wait, driver->has_moved);
    driver->look_at = ls_now() + pause;
    driver->has_moved = false;
}

static void retire(ls_driver *driver, ls_request **link) {
    ls_request *request = *link;
    *link = request->next;
    if (!*link) driver->running_end = link;
    request->queue->finished++;
    pthread_mutex_lock(&driver->desk);
    driver->unfinished--;
    pthread_mutex_unlock(&driver->desk);
    atomic_store(&request->done, true); /* from here on its waiter may free it */
}

/* Tries every request once. If anything happened the bell rings, since any thread may be waiting for that. */
static ls_motion sweep(ls_driver *driver) {
    ls_motion motion = {0};
    pthread_mutex_lock(&driver->wheel);
    admit_started(driver);
    for (ls_request **link = &driver->running; *link;) {
        if (advance(driver, *link, &motion)) {
            retire(driver, link);
            motion.moved = true;
        } else
            link = &(*link)->next;
    }
    driver->has_moved |= motion.moved;
    look_if_due(driver);
    pthread_mutex_unlock(&driver->wheel);
    if (motion.moved) ls_bell_ring(driver->bell);
    return motion;
}

static void nudge(ls_driver *driver) {
    const ls_carrier *carrier = driver->carrier;
    pthread_mutex_lock(&driver->wheel);
    if (carrier->nudge && !ls_watch_has_decided(driver->watch)) carrier->nudge(carrier->transport.context);
    pthread_mutex_unlock(&driver->wheel);
}

/* One sweep, and then a pause that grows with the time since anything last happened. */
static void drive(ls_driver *driver, const atomic_bool *done, double spin, double *last_event) {
    const unsigned rings = atomic_load(&driver->bell->rings);
    if (done && atomic_load(done)) return;
    const ls_motion motion = sweep(driver);
    const double quiet = ls_now() - *last_event;
    bool rang = motion.moved;
    if (!rang && quiet < spin && !ls_bell_shares_core(driver->bell))
        rang = ls_bell_spin(driver->bell, rings);
    else if (!rang) {
        const double pause = motion.polling ? fmax(SHORTEST_SLEEP, quiet / 16) : LONGEST_SLEEP;
        rang = ls_bell_sleep(driver->bell, rings, fmin(pause, LONGEST_SLEEP));
        if (!rang && !motion.polling) nudge(driver);
    }
    if (rang) *last_event = ls_now();
}

static bool needs_thread(const ls_driver *driver) {
    return driver->unfinished > 0 && driver->waiters == 0;
}

static struct timespec as_timespec(double seconds) {
    return (struct timespec){(time_t)seconds, (long)(1e9 * (seconds - floor(seconds)))};
}

/* It never spins: the rank's cores are for its workers. */
static void *run_thread(void *context) {
    ls_driver *driver = context;
    double last_event = ls_now();
    pthread_mutex_lock(&driver->desk);
    while (!driver->stopping) {
        const double look_at = driver->look_at;
        if (needs_thread(driver)) {
            pthread_mutex_unlock(&driver->desk);
            drive(driver, NULL, 0, &last_event);
            pthread_mutex_lock(&driver->desk);
            continue;
        }
        if (ls_now() >= look_at) {
            pthread_mutex_unlock(&driver->desk);
            pthread_mutex_lock(&driver->wheel);
            look_if_due(driver);
            pthread_mutex_unlock(&driver->wheel);
            pthread_mutex_lock(&driver->desk);
        } else if (isinf(look_at))
            pthread_cond_wait(&driver->is_needed, &driver->desk);
        else {
            const struct timespec until = as_timespec(look_at);
            pthread_cond_timedwait(&driver->is_needed, &driver->desk, &until);
        }
        last_event = ls_now();
    }
    pthread_mutex_unlock(&driver->desk);
    return NULL;
}

static void enqueue(ls_driver *driver, ls_queue *queue, ls_request *request, bool left_running) {
    request->driver = driver;
    request->queue = queue;
    pthread_mutex_lock(&driver->desk);
    request->number = queue->started++;
    *driver->started_end = request;
    driver->started_end = &request->next;
    driver->unfinished++;
    if (left_running) pthread_cond_signal(&driver->is_needed);
    pthread_mutex_unlock(&driver->desk);
    ls_bell_ring(driver->bell);
}

ls_status ls_driver_start(ls_driver *driver, ls_queue *queue, ls_request *request, ls_request **running) {
    if (request->out_of_memory || request->count == 0) {
        const bool failed = request->out_of_memory;
        ls_request_destroy(request);
        return failed ? LS_ERR_MEMORY : LS_OK;
    }
    enqueue(driver, queue, request, running != NULL);
    if (!running) return ls_request_wait(request);
    *running = request;
    if (!driver->has_thread) sweep(driver);
    return LS_OK;
}

static void count_waiter(ls_driver *driver, bool arrives) {
    pthread_mutex_lock(&driver->desk);
    driver->waiters = arrives ? driver->waiters + 1 : driver->waiters - 1;
    if (needs_thread(driver)) pthread_cond_signal(&driver->is_needed);
    pthread_mutex_unlock(&driver->desk);
}

ls_status ls_request_wait(ls_request *request) {
    if (!request) return LS_OK;
    ls_driver *driver = request->driver;
    request->is_awaited = true;
    count_waiter(driver, true);
    for (double last_event = ls_now(); !atomic_load(&request->done);)
        drive(driver, &request->done, driver->has_own_core ? LONGEST_SPIN : 0, &last_event);
    count_waiter(driver, false);

    const ls_status status = request->status;
    if (status != LS_OK) ls_set_error("%s", request->error ? request->error : "out of memory");
    ls_request_destroy(request);
    return status;
}

ls_status ls_driver_leave(ls_driver *driver, ls_status mine) {
    if (driver->carrier->transport.world_size == 1) return mine;
    char reason[LS_ERROR_CAPACITY]; /* a transport that fails on the way would overwrite it */
    memcpy(reason, ls_last_error(), strlen(ls_last_error()) + 1);
    pthread_mutex_lock(&driver->wheel);
    ls_watch_leave(driver->watch, mine);
    driver->look_at = 0;
    const ls_verdict *verdict;
    for (look_if_due(driver); !(verdict = ls_watch_outcome(driver->watch)); look_if_due(driver)) {
        const struct timespec until = as_timespec(driver->look_at);
        pthread_mutex_unlock(&driver->wheel);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        pthread_mutex_lock(&driver->wheel);
    }
    pthread_mutex_unlock(&driver->wheel);
    return verdict->status == LS_OK ? ls_raise(mine, reason) : ls_raise(verdict->status, verdict->text);
}

bool ls_driver_ended_in_order(ls_driver *driver) {
    return driver->carrier->transport.world_size == 1 || ls_watch_ended_in_order(driver->watch);
}

void ls_driver_introduce(ls_driver *driver, const ls_acquaintance *other) {
    pthread_mutex_lock(&driver->wheel);
    ls_watch_introduce(driver->watch, other);
    pthread_mutex_unlock(&driver->wheel);
}

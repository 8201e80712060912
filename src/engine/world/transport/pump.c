#include "engine/world/transport/pump.h"

#include <math.h>
#include <time.h>

#include "base/background.h"
#include "base/clock.h"
#include "base/memory.h"

/* Seconds. A sleeping core takes tens of microseconds to wake, so a short wait spins. */
static const double LONGEST_SPIN = 5e-4, SHORTEST_SLEEP = 2e-5, LONGEST_SLEEP = 1e-3;

struct ls_pump {
    const ls_carrier *carrier;
    ls_bell *bell, private_bell;
    bool has_own_core;

    /* The desk guards the fields below it. Starting a request takes only this lock, which is never held
     * while bytes move. */
    pthread_mutex_t desk;
    pthread_cond_t is_needed;
    ls_request *started, **started_end;
    size_t unfinished, waiters;
    bool has_thread, stopping;
    pthread_t thread;

    pthread_mutex_t wheel; /* held by whoever drives; it guards the fields below */
    ls_request *running, **running_end;
    ls_watch *watch;
    bool has_moved;         /* since the watch last looked */
    _Atomic double look_at; /* when it next must */
};

static void *run_thread(void *context);

ls_status ls_pump_create(const ls_carrier *carrier, const ls_watch_rules *rules, ls_pump **out) {
    ls_pump *pump;
    *out = NULL;
    LS_CHECK(LS_ALLOC(pump, 1));
    pump->carrier = carrier;
    pump->bell = &pump->private_bell;
    pump->started_end = &pump->started;
    pump->running_end = &pump->running;

    pthread_mutex_init(&pump->desk, NULL);
    pthread_mutex_init(&pump->wheel, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&pump->is_needed, &monotonic);
    pthread_condattr_destroy(&monotonic);

    ls_status status = LS_OK;
    LS_TRY(ls_watch_create(&carrier->transport, rules, &pump->watch));
    if (carrier->transport.world_size > 1 && !carrier->foreground_only) {
        LS_TRY(ls_thread_start(&pump->thread, run_thread, pump));
        pump->has_thread = true;
    }

    *out = pump;
    pump = NULL;
done:
    ls_pump_destroy(pump);
    return status;
}

void ls_pump_destroy(ls_pump *pump) {
    if (!pump) return;
    pthread_mutex_lock(&pump->desk);
    pump->stopping = true;
    pthread_cond_signal(&pump->is_needed);
    pthread_mutex_unlock(&pump->desk);
    if (pump->has_thread) pthread_join(pump->thread, NULL);

    ls_watch_destroy(pump->watch);
    pthread_cond_destroy(&pump->is_needed);
    pthread_mutex_destroy(&pump->wheel);
    pthread_mutex_destroy(&pump->desk);
    free(pump);
}

void ls_pump_settle(ls_pump *pump, ls_bell *bell, bool has_own_core) {
    pump->bell = bell;
    pump->has_own_core = has_own_core;
}

static void admit_started(ls_pump *pump) {
    pthread_mutex_lock(&pump->desk);
    if (pump->started) {
        *pump->running_end = pump->started;
        pump->running_end = pump->started_end;
        pump->started = NULL;
        pump->started_end = &pump->started;
    }
    pthread_mutex_unlock(&pump->desk);
}

/* Returns whether the request is over. */
static bool advance(ls_pump *pump, ls_request *request, ls_motion *motion) {
    const ls_transport *transport = &pump->carrier->transport;
    if (request->number != request->queue->finished) return false;

    if (!ls_watch_has_decided(pump->watch)) {
        if (ls_request_advance(request, transport, motion) == LS_OK) return request->round == request->count;
        ls_watch_lose_transport(pump->watch);
    }

    const ls_verdict *verdict = ls_watch_outcome(pump->watch);
    if (!verdict) return false;
    if (ls_watch_has_transport(pump->watch)) ls_request_cancel(request, transport);
    ls_request_fail(request, ls_raise(LS_ERR_COMM, *verdict->text ? verdict->text : "the job has finished"));
    return true;
}

/* With the wheel held. */
static void look_if_due(ls_pump *pump) {
    if (ls_now() < pump->look_at) return;

    ls_wait wait = {.rank = (int32_t)pump->carrier->transport.rank};
    for (const ls_request *request = pump->running; request && !*wait.text; request = request->next)
        if (request->is_awaited) ls_request_describe(request, wait.text, sizeof wait.text);

    const double pause = ls_watch_look(pump->watch, &wait, pump->has_moved);
    pump->look_at = ls_now() + pause;
    pump->has_moved = false;
}

static void retire(ls_pump *pump, ls_request **link) {
    ls_request *request = *link;
    *link = request->next;
    if (!*link) pump->running_end = link;
    request->queue->finished++;

    pthread_mutex_lock(&pump->desk);
    pump->unfinished--;
    pthread_mutex_unlock(&pump->desk);
    atomic_store(&request->done, true); /* from here on its waiter may free it */
}

/* Tries every request once. If anything moved it rings the bell, since any thread may be waiting for that. */
static ls_motion sweep(ls_pump *pump) {
    ls_motion motion = {0};
    pthread_mutex_lock(&pump->wheel);
    admit_started(pump);

    for (ls_request **link = &pump->running; *link;) {
        if (advance(pump, *link, &motion)) {
            retire(pump, link);
            motion.moved = true;
        } else
            link = &(*link)->next;
    }

    pump->has_moved |= motion.moved;
    look_if_due(pump);
    pthread_mutex_unlock(&pump->wheel);

    if (motion.moved) ls_bell_ring(pump->bell);
    return motion;
}

static void nudge(ls_pump *pump) {
    const ls_carrier *carrier = pump->carrier;
    pthread_mutex_lock(&pump->wheel);
    if (carrier->nudge && !ls_watch_has_decided(pump->watch)) carrier->nudge(carrier->transport.context);
    pthread_mutex_unlock(&pump->wheel);
}

/* One sweep, and then a pause that grows with the time since anything last happened. */
static void drive(ls_pump *pump, const atomic_bool *done, double spin, double *last_event) {
    const unsigned rings = atomic_load(&pump->bell->rings);
    if (done && atomic_load(done)) return;
    const ls_motion motion = sweep(pump);
    const double quiet = ls_now() - *last_event;

    bool rang = motion.moved;
    if (!rang && quiet < spin && !ls_bell_shares_core(pump->bell))
        rang = ls_bell_spin(pump->bell, rings);
    else if (!rang) {
        const double pause = motion.polling ? fmax(SHORTEST_SLEEP, quiet / 16) : LONGEST_SLEEP;
        rang = ls_bell_sleep(pump->bell, rings, fmin(pause, LONGEST_SLEEP));
        if (!rang && !motion.polling) nudge(pump);
    }
    if (rang) *last_event = ls_now();
}

static bool needs_thread(const ls_pump *pump) {
    return pump->unfinished > 0 && pump->waiters == 0;
}

/* Turns a moment of ls_now() into one of CLOCK_MONOTONIC, which is ahead by all the time for which the
 * process has been suspended. */
static struct timespec on_system_clock(double moment) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const double seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec + fmax(0, moment - ls_now());
    return (struct timespec){(time_t)seconds, (long)(1e9 * (seconds - floor(seconds)))};
}

/* Our own thread. It never spins, because the rank's cores are for its workers. */
static void *run_thread(void *context) {
    ls_pump *pump = context;
    double last_event = ls_now();

    pthread_mutex_lock(&pump->desk);
    while (!pump->stopping) {
        const double look_at = pump->look_at;
        if (needs_thread(pump)) {
            pthread_mutex_unlock(&pump->desk);
            drive(pump, NULL, 0, &last_event);
            pthread_mutex_lock(&pump->desk);
            continue;
        }

        if (ls_now() >= look_at) {
            pthread_mutex_unlock(&pump->desk);
            pthread_mutex_lock(&pump->wheel);
            look_if_due(pump);
            pthread_mutex_unlock(&pump->wheel);
            pthread_mutex_lock(&pump->desk);
        } else if (isinf(look_at))
            pthread_cond_wait(&pump->is_needed, &pump->desk);
        else {
            const struct timespec until = on_system_clock(look_at);
            pthread_cond_timedwait(&pump->is_needed, &pump->desk, &until);
        }
        last_event = ls_now();
    }

    pthread_mutex_unlock(&pump->desk);
    return NULL;
}

static void enqueue(ls_pump *pump, ls_request_queue *queue, ls_request *request, bool left_running) {
    request->pump = pump;
    request->queue = queue;

    pthread_mutex_lock(&pump->desk);
    request->number = queue->started++;
    *pump->started_end = request;
    pump->started_end = &request->next;
    pump->unfinished++;
    if (left_running) pthread_cond_signal(&pump->is_needed);
    pthread_mutex_unlock(&pump->desk);

    ls_bell_ring(pump->bell);
}

ls_status ls_pump_start(ls_pump *pump, ls_request_queue *queue, ls_request *request, ls_request **running) {
    if (request->out_of_memory || request->count == 0) {
        const bool failed = request->out_of_memory;
        ls_request_destroy(request);
        return failed ? LS_ERR_MEMORY : LS_OK;
    }

    enqueue(pump, queue, request, running != NULL);
    if (!running) return ls_request_wait(request);
    *running = request;
    if (!pump->has_thread) sweep(pump);
    return LS_OK;
}

static void count_waiter(ls_pump *pump, bool arrives) {
    pthread_mutex_lock(&pump->desk);
    pump->waiters = arrives ? pump->waiters + 1 : pump->waiters - 1;
    if (needs_thread(pump)) pthread_cond_signal(&pump->is_needed);
    pthread_mutex_unlock(&pump->desk);
}

ls_status ls_request_wait(ls_request *request) {
    if (!request) return LS_OK;
    ls_pump *pump = request->pump;

    request->is_awaited = true;
    count_waiter(pump, true);
    for (double last_event = ls_now(); !atomic_load(&request->done);)
        drive(pump, &request->done, pump->has_own_core ? LONGEST_SPIN : 0, &last_event);
    count_waiter(pump, false);

    const ls_status status = request->status;
    if (status != LS_OK) ls_set_error("%s", request->error ? request->error : "out of memory");
    ls_request_destroy(request);
    return status;
}

ls_status ls_pump_leave(ls_pump *pump, ls_status mine) {
    if (pump->carrier->transport.world_size == 1) return mine;
    char reason[LS_ERROR_CAPACITY]; /* a transport that fails on the way would overwrite it */
    memcpy(reason, ls_last_error(), strlen(ls_last_error()) + 1);

    pthread_mutex_lock(&pump->wheel);
    ls_watch_leave(pump->watch, mine);
    pump->look_at = 0;

    const ls_verdict *verdict;
    for (look_if_due(pump); !(verdict = ls_watch_outcome(pump->watch)); look_if_due(pump)) {
        const struct timespec until = on_system_clock(pump->look_at);
        pthread_mutex_unlock(&pump->wheel);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        pthread_mutex_lock(&pump->wheel);
    }
    pthread_mutex_unlock(&pump->wheel);

    return verdict->status == LS_OK ? ls_raise(mine, reason) : ls_raise(verdict->status, verdict->text);
}

bool ls_pump_ended_in_order(ls_pump *pump) {
    return pump->carrier->transport.world_size == 1 || ls_watch_ended_in_order(pump->watch);
}

void ls_pump_introduce(ls_pump *pump, const ls_acquaintance *other) {
    pthread_mutex_lock(&pump->wheel);
    ls_watch_introduce(pump->watch, other);
    pthread_mutex_unlock(&pump->wheel);
}

#include "base/team.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "base/clock.h"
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

enum {
    MOST_OFFERS = 64, /* workers from this one on take pieces, but offer none */
    MOST_RANGES = 16,
    SPINS = 64, /* between looks at the clock */
};

/* How long a waiting thread spins before it naps. It never yields: beside another busy program, that gives
 * the core away for milliseconds. */
#define SPIN_SECONDS 2e-3
#define CROWDED_SPIN_SECONDS 2e-5
#define NAP_NANOSECONDS 50000

/* A worker starts on the same range of pieces each time, whose data is then still in its cache. */
typedef struct {
    struct {
        _Alignas(LS_ALIGNMENT) atomic_size_t next;
        size_t end;
    } ranges[MOST_RANGES];
    size_t range_count;
    ls_piece piece;
    void *context;
} pieces;

/* The owner waits for its visitors to leave before the pieces go out of scope. */
typedef struct {
    _Alignas(LS_ALIGNMENT) _Atomic(pieces *) open;
    atomic_size_t visitors;
} offer;

typedef struct {
    offer offers[MOST_OFFERS];
    _Alignas(LS_ALIGNMENT) atomic_size_t next;
    atomic_size_t end; /* the task count, lowered to the index of a failure */
    _Alignas(LS_ALIGNMENT) atomic_size_t idle;
    size_t size;
    double spin_seconds;
    ls_task task;
    void *context;
    ls_status status;
    char *message;
} team;

typedef struct {
    team *team; /* NULL if alone */
    size_t worker;
} membership;

static _Thread_local membership self;

typedef struct {
    size_t spins;
    double since;
} patience;

static void wait_a_little(patience *waited) {
    ls_relax();
    if (++waited->spins % SPINS) return;
    if (waited->spins == SPINS) waited->since = ls_now();
    if (ls_now() - waited->since > self.team->spin_seconds)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

/* Whether threads outnumber cores. The variable is how a launcher says so of a whole node. */
static bool is_crowded(size_t threads) {
    static atomic_size_t cores; /* 0 until it has been looked up */
    if (cores == 0) {
        const char *policy = getenv("OMP_WAIT_POLICY");
        cores = policy && strcasecmp(policy, "passive") == 0 ? 1 : (size_t)omp_get_num_procs();
    }
    return threads > cores;
}

static void take_pieces(pieces *open, size_t worker) {
    for (size_t k = 0; k < open->range_count; k++) {
        const size_t r = (worker + k) % open->range_count;
        while (open->ranges[r].next < open->ranges[r].end) {
            const size_t index = open->ranges[r].next++;
            if (index < open->ranges[r].end) open->piece(open->context, index, worker);
        }
    }
}

static bool visit(offer *offered, size_t worker) {
    if (!offered->open) return false;
    offered->visitors++;
    pieces *open = offered->open;
    if (open) {
        take_pieces(open, worker);
        offered->open = NULL;
    }
    offered->visitors--;
    return true;
}

static void help(team *members, size_t worker, size_t started) {
    members->idle++;
    for (patience waited = {0}; members->idle < started; wait_a_little(&waited))
        for (size_t w = 0; w < ls_min_size(members->size, MOST_OFFERS); w++)
            if (visit(&members->offers[w], worker)) waited = (patience){0};
}

size_t ls_team_size(void) {
    return self.team ? self.team->size : 1;
}

size_t ls_team_idle(void) {
    return self.team && self.worker < MOST_OFFERS ? self.team->idle : 0;
}

static void offer_pieces(size_t first, size_t count, ls_piece piece, void *context) {
    pieces open;
    open.piece = piece;
    open.context = context;
    open.range_count = ls_min_size(ls_min_size(self.team->size, MOST_RANGES), count - first);
    for (size_t r = 0; r < open.range_count; r++) {
        atomic_init(&open.ranges[r].next, first + (count - first) * r / open.range_count);
        open.ranges[r].end = first + (count - first) * (r + 1) / open.range_count;
    }
    offer *offered = &self.team->offers[self.worker];
    offered->open = &open;
    take_pieces(&open, self.worker);
    offered->open = NULL;
    for (patience waited = {0}; offered->visitors > 0;)
        wait_a_little(&waited);
}

void ls_team_share(size_t count, ls_piece piece, void *context) {
    size_t first = 0;
    for (; first < count && (first + 1 == count || ls_team_idle() == 0); first++)
        piece(context, first, self.worker);
    if (first < count) offer_pieces(first, count, piece, context);
}

static void run_task(team *members, size_t index, size_t worker) {
    const ls_status status = members->task(members->context, index, worker);
    if (status == LS_OK) return;
#pragma omp critical(ls_team_failure)
    if (index < members->end) {
        members->end = index;
        members->status = status;
        snprintf(members->message, LS_ERROR_CAPACITY, "%s", ls_last_error());
    }
}

/* OpenMP may have started fewer threads than were asked for. */
static void work(team *members, size_t worker, size_t started) {
    const fenv_t modes = ls_float_modes_enter();
    const membership outer = self;
    self = (membership){started > 1 ? members : NULL, worker};
    for (size_t index = worker ? members->next++ : 0; index < members->end; index = members->next++)
        run_task(members, index, worker);
    if (started > 1) help(members, worker, started);
    self = outer;
    ls_float_modes_leave(&modes);
}

ls_status ls_team_run(size_t threads, size_t count, ls_task task, void *context) {
    char message[LS_ERROR_CAPACITY];
    team members = {
        .next = 1, .end = count, .size = threads, .task = task, .context = context, .message = message};
    if (threads > 1 && count > 0 && !self.team) {
        members.spin_seconds = is_crowded(threads) ? CROWDED_SPIN_SECONDS : SPIN_SECONDS;
/* Always the whole team: OpenMP ends and starts threads when the size changes. */
#pragma omp parallel num_threads((int)threads)
        work(&members, (size_t)omp_get_thread_num(), (size_t)omp_get_num_threads());
    } else {
        work(&members, 0, 1);
    }
    return members.status == LS_OK ? LS_OK : ls_fail(members.status, "%s", message);
}

typedef struct {
    size_t count;
    ls_piece piece;
    void *context;
} split;

static ls_status share_all(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    const split *all = context;
    if (self.team) /* the others are on their way */
        offer_pieces(0, all->count, all->piece, all->context);
    else
        ls_team_share(all->count, all->piece, all->context);
    return LS_OK;
}

void ls_team_split(size_t threads, size_t count, ls_piece piece, void *context) {
    split all = {count, piece, context};
    (void)ls_team_run(count > 1 ? threads : 1, 1, share_all, &all);
}

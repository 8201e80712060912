/* A thread that runs tasks leads a crew, and the threads that have none are its mates. A mate keeps its seat
 * until the leader has run out of tasks, and each seat starts on the same range of pieces every time. So the
 * data of a task stay in few caches, and those of a piece in one. */
#include "base/team.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"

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
    MOST_CREWS = 256, /* further leaders get no help */
    MOST_RANGES = 64,
};

#define DISBANDED SIZE_MAX

typedef struct {
    ls_piece piece;
    void *context;
    size_t count, range_count;
    struct {
        _Alignas(LS_ALIGNMENT) atomic_size_t next;
        size_t end;
    } ranges[MOST_RANGES];
} offer;

typedef struct {
    _Alignas(LS_ALIGNMENT) atomic_size_t offers; /* so far, or DISBANDED; the mates wait on this */
    atomic_size_t joined;                        /* mates besides those that it started with */

    /* The leader waits for the visitors to leave before the offer goes out of scope. */
    _Alignas(LS_ALIGNMENT) _Atomic(offer *) open;
    atomic_size_t visitors;
} crew;

typedef struct {
    ls_task task;
    void *context;
    atomic_size_t end; /* their count, lowered to the index of a failure */
    char *message;
    ls_status status;
    atomic_bool is_failing; /* a lock on those three */
} task_list;

typedef struct {
    size_t size, count;
    crew *crews;
    task_list tasks;
    _Alignas(LS_ALIGNMENT) atomic_size_t taken; /* tasks, besides each leader's first */
} team;

/* A thread's place in its team. */
typedef struct {
    team *team; /* NULL if alone */
    size_t worker, started, leaders;
    size_t seat;        /* in the crew that it leads or serves */
    crew *led;          /* NULL unless it may offer pieces */
    size_t first_mates; /* of that crew */
} membership;

static _Thread_local membership self;

/* Pieces */

static void take_pieces(offer *open) {
    for (size_t k = 0; k < open->range_count; k++) {
        const size_t r = (self.seat + k) % open->range_count;
        while (open->ranges[r].next < open->ranges[r].end) {
            const size_t index = open->ranges[r].next++;
            if (index < open->ranges[r].end) open->piece(open->context, index, self.seat);
        }
    }
}

static void offer_pieces(size_t first, size_t end, ls_piece piece, void *context) {
    offer open; /* most of its ranges are not used, and so not zeroed */
    open.piece = piece;
    open.context = context;
    open.count = end - first;
    open.range_count = ls_min_size(ls_min_size(ls_team_idle() + 1, MOST_RANGES), open.count);
    for (size_t r = 0; r < open.range_count; r++) {
        atomic_init(&open.ranges[r].next, first + open.count * r / open.range_count);
        open.ranges[r].end = first + open.count * (r + 1) / open.range_count;
    }

    crew *own = self.led;
    own->open = &open;
    own->offers++;
    self.led = NULL;
    take_pieces(&open);
    self.led = own;

    own->open = NULL;
    for (size_t visitors = own->visitors; visitors > 0;)
        visitors = ls_threads_await(&own->visitors, visitors);
}

size_t ls_team_size(void) {
    return self.team ? self.team->size : 1;
}

size_t ls_team_worker(void) {
    return self.worker;
}

size_t ls_team_idle(void) {
    return self.led ? self.first_mates + self.led->joined : 0;
}

void ls_team_share(size_t count, ls_piece piece, void *context) {
    size_t first = 0;
    for (; first < count && (first + 1 == count || ls_team_idle() == 0); first++)
        piece(context, first, self.seat);
    if (first < count) offer_pieces(first, count, piece, context);
}

/* Crews */

/* Crews start as even runs of workers, since cores with neighbouring numbers tend to share a cache. */
static size_t leader_of(size_t index) {
    return ls_divide_up(index * self.started, self.leaders);
}

static size_t first_mates_of(size_t index) {
    return leader_of(index + 1) - leader_of(index) - 1;
}

/* A seat past the last piece leaves each to the seat that had it before. */
static void serve(crew *helped, size_t seat) {
    self.seat = seat;
    for (size_t seen = 0; (seen = ls_threads_await(&helped->offers, seen)) != DISBANDED;) {
        helped->visitors++;
        offer *open = helped->open;
        if (open && seat < open->count) take_pieces(open);
        helped->visitors--;
    }
}

/* Serves the crew that has the fewest mates, and of those the next after `own`. False if none is left. */
static bool serve_another(size_t own) {
    const size_t count = ls_min_size(self.leaders, MOST_CREWS);
    size_t chosen = 0, fewest = SIZE_MAX;
    for (size_t k = 1; k <= count && fewest > 0; k++) {
        const size_t index = (own + k) % count;
        const crew *other = &self.team->crews[index];
        const size_t mates = other->offers == DISBANDED ? SIZE_MAX : first_mates_of(index) + other->joined;
        if (mates < fewest) chosen = index, fewest = mates;
    }
    if (fewest == SIZE_MAX) return false;

    crew *helped = &self.team->crews[chosen];
    serve(helped, first_mates_of(chosen) + ++helped->joined);
    return true;
}

/* Tasks */

static void run_task(void *context, size_t index, size_t worker) {
    task_list *tasks = context;
    const ls_status status = index < tasks->end ? tasks->task(tasks->context, index, worker) : LS_OK;
    if (status == LS_OK) return;

    ls_lock(&tasks->is_failing);
    if (index < tasks->end) {
        tasks->end = index;
        tasks->status = status;
        snprintf(tasks->message, LS_ERROR_CAPACITY, "%s", ls_last_error());
    }
    ls_unlock(&tasks->is_failing);
}

static ls_status outcome_of(const task_list *tasks) {
    return tasks->status == LS_OK ? LS_OK : ls_fail(tasks->status, "%s", tasks->message);
}

ls_status ls_team_try(size_t count, ls_task piece, void *context) {
    char message[LS_ERROR_CAPACITY];
    task_list pieces = {piece, context, count, .message = message};
    ls_team_share(count, run_task, &pieces);
    return outcome_of(&pieces);
}

static void lead(team *members, size_t first, crew *own) {
    self.led = own;
    self.first_mates = first_mates_of(first);
    for (size_t index = first; index < members->tasks.end; index = self.leaders + members->taken++) {
        run_task(&members->tasks, index, self.worker);
        if (members->count == self.leaders) break;
    }

    self.led = NULL;
    if (own) own->offers = DISBANDED;
}

static void work(void *context, size_t worker, size_t started) {
    team *members = context;
    const fenv_t modes = ls_float_modes_enter();
    const membership outer = self;
    self = (membership){started > 1 ? members : NULL, worker, started,
                        .leaders = ls_min_size(members->count, started)};

    const size_t index = worker * self.leaders / started, seat = worker - leader_of(index);
    crew *own = self.team && index < MOST_CREWS ? &members->crews[index] : NULL;
    if (seat == 0)
        lead(members, index, own);
    else if (own)
        serve(own, seat);
    while (self.team && serve_another(index)) {
    }

    self = outer;
    ls_float_modes_leave(&modes);
}

/* Always the whole team: OpenMP ends and starts threads when the size changes. */
static void work_together(team *members) {
    crew crews[MOST_CREWS];
    members->crews =
        memset(crews, 0, ls_min_size(ls_min_size(members->count, members->size), MOST_CREWS) * sizeof *crews);
    ls_threads_run(members->size, work, members);
    members->crews = NULL;
}

ls_status ls_team_run(size_t threads, size_t count, ls_task task, void *context) {
    if (count == 0) return LS_OK;
    char message[LS_ERROR_CAPACITY];
    team members = {threads, count, .tasks = {task, context, count, .message = message}};
    if (threads > 1 && !self.team)
        work_together(&members);
    else
        work(&members, 0, 1);
    return outcome_of(&members.tasks);
}

typedef struct {
    size_t count;
    ls_piece piece;
    void *context;
} split;

static ls_status share_all(void *context, size_t index, size_t worker) {
    (void)index, (void)worker;
    const split *all = context;
    ls_team_share(all->count, all->piece, all->context);
    return LS_OK;
}

void ls_team_split(size_t threads, size_t count, ls_piece piece, void *context) {
    split all = {count, piece, context};
    (void)ls_team_run(count > 1 ? threads : 1, 1, share_all, &all);
}

/* Preloaded into `lockstep train` or bench_infer, this times each step, and can project it to a core for each
 * thread, as docs/threads.md explains. A step ends with an update of the weights, or with an evaluation. The
 * team's own code still decides who runs what. Its tasks and pieces are only wrapped, so that they are timed
 * and take turns.
 *
 *     REPLAY_FILE    gets a line of JSON for each timed step
 *     REPLAY_TURNS   letters of `step_kind`, which are gone through again and again
 *     REPLAY_TEAM    "THREADS LINE SHARE TEAM": the run's threads, and the seconds that meetings.c gives
 *
 * A shared machine's speed drifts, so the kinds of step that are to be compared take turns within one run. */
#include <dlfcn.h>

#include "../../probe.h"
#include "base/team.h"
#include "lockstep/engine.h"
#include "lockstep/potential.h"
#include "players.h"

typedef enum {
    ALONE = 'a',    /* on the first thread */
    ITEMISED = 'i', /* the same, with the time of each function */
    MEASURED = 'm', /* on all threads at once */
    LEADING = 'l',  /* in turns, with the first thread apart */
    HELPING = 'h',  /* with another apart */
    PROJECTED = 'p',
} step_kind;

/* The first step of a turn only fills the caches. A projection finds them cold anyway, and times both. */
enum { TURN_STEPS = 2 };

#define FIND_REAL(name)                                                                                      \
    static _Atomic(void *) found;                                                                            \
    if (!found) found = dlsym(RTLD_NEXT, #name);                                                             \
    __typeof__(name) *real;                                                                                  \
    *(void **)&real = found

#define SITE(function, is_after) ((site){(void (*)(void))(function), is_after})

/* The task that the caller is in, or else the step, and how often that has called the team. */
typedef struct {
    uint64_t key;
    size_t calls;
} scope;

static _Thread_local scope within;
static _Thread_local bool is_in_spell;

/* Steps */

static FILE *file;
static const char *turns;
static size_t steps, thread_count;
static step_kind kind = MEASURED;

static bool is_replayed(void) {
    return kind == LEADING || kind == HELPING || kind == PROJECTED;
}

static size_t threads_for(size_t threads) {
    return kind == ALONE || kind == ITEMISED ? 1 : threads;
}

static void start(spell which) {
    start_spell(which, false);
    is_in_spell = true;
}

static void end(void) {
    is_in_spell = false;
    end_spell(false);
}

static void begin_recording(void) {
    const char *path = getenv("REPLAY_FILE"), *team = getenv("REPLAY_TEAM");
    turns = getenv("REPLAY_TURNS");
    file = path ? fopen(path, "w") : NULL;
    if (!file) give_up("REPLAY_FILE must name a file that can be written");
    if (!turns || !*turns || turns[strspn(turns, "aimlhp")])
        give_up("REPLAY_TURNS must have letters of aimlhp");
    if (!strpbrk(turns, "ilhp")) return;
    if (!team) give_up("a replay needs REPLAY_TEAM");

    char *rest;
    thread_count = strtoul(team, &rest, 10);
    meeting_costs costs;
    costs.line = strtod(rest, &rest);
    costs.share = strtod(rest, &rest);
    costs.team = strtod(rest, &rest);
    players_start(thread_count, costs);
}

static size_t round_of_turns(void) {
    return steps / TURN_STEPS / strlen(turns);
}

static double clock_of_step(void) {
    return kind == MEASURED ? now() : kind == ALONE ? thread_seconds() : player_clock();
}

static void begin_step(void) {
    kind = (step_kind)turns[steps / TURN_STEPS % strlen(turns)];
    const size_t apart =
        kind == HELPING ? 1 + (round_of_turns() * 11 + thread_count / 2) % (thread_count - 1) : 0;
    if (kind == PROJECTED)
        players_seat(NOBODY, true);
    else if (thread_count)
        players_seat(apart, is_replayed() && steps % TURN_STEPS > 0);
    within = (scope){0};
}

static void record_step(double seconds) {
    if (++steps % TURN_STEPS == 0 || kind == PROJECTED) {
        fprintf(file, "{\"kind\": \"%c\", \"seconds\": %g, \"sites\": ", kind, seconds);
        ledger_write(file);
        fputs("}\n", file);
        fflush(file);
    }
    ledger_close_step();
}

static void end_step(void) {
    static double began;
    if (is_in_spell) end();
    if (file)
        record_step(clock_of_step() - began);
    else
        begin_recording();

    begin_step();
    began = clock_of_step();
    if (kind != MEASURED && kind != ALONE) start((spell){.site = SITE(end_step, true)});
}

ls_status ls_engine_update(ls_engine *engine) {
    FIND_REAL(ls_engine_update);
    const ls_status status = real(engine);
    end_step();
    return status;
}

ls_status ls_workspace_evaluate(ls_workspace *workspace, const ls_atoms *atoms, ls_results *results) {
    FIND_REAL(ls_workspace_evaluate);
    const ls_status status = real(workspace, atoms, results);
    end_step();
    return status;
}

/* The team. Its own calls of these functions lie outside any spell, and pass straight through. */

typedef struct {
    ls_task task;
    ls_piece piece;
    void *context;
    uint64_t key;
    size_t range; /* a thread's even share of the tasks or pieces */
} wrapping;

static wrapping pause_for(size_t range, ls_task task, ls_piece piece, void *context) {
    end();
    return (wrapping){task, piece, context, key_within(within.key, within.calls++), range};
}

static site site_of(const wrapping *call, bool is_after) {
    return call->task ? SITE(call->task, is_after) : SITE(call->piece, is_after);
}

static void resume_after(const wrapping *call) {
    start((spell){site_of(call, true), call->key});
}

/* The tasks or the pieces that a thread has taken from its latest call. */
typedef struct {
    uint64_t key;
    size_t next, count;
} streak;

/* Returns how many it had taken before. */
static size_t extend(streak *taken, const wrapping *call, size_t index) {
    const size_t before = taken->key == call->key + steps ? taken->count : 0;
    *taken = (streak){call->key + steps, index + 1, before + 1};
    return before;
}

static ls_status timed_task(void *context, size_t index, size_t worker) {
    static _Thread_local streak taken;
    const wrapping *call = context;
    const scope outer = within;
    within = (scope){.key = key_within(call->key, index)};
    const bool is_in_team = ls_team_size() > 1;
    if (is_in_team) {
        fetch_line();
        mark_task(true);
    }

    start((spell){SITE(call->task, false), within.key});
    const ls_status status = call->task(call->context, index, worker);
    if (is_in_team && extend(&taken, call, index) + 1 >= call->range) mark_task(false);
    end();
    within = outer;
    return status;
}

/* A piece that does not follow the thread's last is from another's range, whose counter must be fetched. */
static ls_status timed_trial(void *context, size_t index, size_t seat) {
    static _Thread_local streak taken;
    const wrapping *call = context;
    const bool follows = index == taken.next;
    const size_t before = extend(&taken, call, index);
    if (before && !follows) fetch_line();

    start_spell((spell){site_of(call, false), key_within(call->key, index)}, before && before < call->range);
    is_in_spell = true;
    ls_status status = LS_OK;
    if (call->task)
        status = call->task(call->context, index, seat);
    else
        call->piece(call->context, index, seat);
    is_in_spell = false;
    end_spell(before + 1 < call->range);
    return status;
}

static void timed_piece(void *context, size_t index, size_t seat) {
    (void)timed_trial(context, index, seat);
}

ls_status ls_team_run(size_t threads, size_t count, ls_task task, void *context) {
    FIND_REAL(ls_team_run);
    threads = threads_for(threads);
    if (!is_in_spell) return real(threads, count, task, context);

    wrapping call = pause_for(count / (threads ? threads : 1), task, NULL, context);
    const ls_status status = real(threads, count, timed_task, &call);
    resume_after(&call);
    return status;
}

void ls_team_share(size_t count, ls_piece piece, void *context) {
    FIND_REAL(ls_team_share);
    if (!is_in_spell) {
        real(count, piece, context);
        return;
    }

    wrapping call = pause_for(count / (ls_team_idle() + 1), NULL, piece, context);
    real(count, timed_piece, &call);
    resume_after(&call);
}

ls_status ls_team_try(size_t count, ls_task piece, void *context) {
    FIND_REAL(ls_team_try);
    if (!is_in_spell) return real(count, piece, context);

    wrapping call = pause_for(count / (ls_team_idle() + 1), piece, NULL, context);
    const ls_status status = real(count, timed_trial, &call);
    resume_after(&call);
    return status;
}

void ls_team_split(size_t threads, size_t count, ls_piece piece, void *context) {
    FIND_REAL(ls_team_split);
    threads = threads_for(threads);
    if (!is_in_spell) {
        real(threads, count, piece, context);
        return;
    }

    wrapping call = pause_for(count / threads, NULL, piece, context);
    real(threads, count, timed_piece, &call);
    resume_after(&call);
}

void ls_threads_run(size_t count, ls_thread_body body, void *context) {
    FIND_REAL(ls_threads_run);
    if (is_replayed())
        players_run(real, body, context);
    else
        real(count, body, context);
}

size_t ls_threads_await(const atomic_size_t *word, size_t seen) {
    FIND_REAL(ls_threads_await);
    return is_replayed() ? players_await(word, seen) : real(word, seen);
}

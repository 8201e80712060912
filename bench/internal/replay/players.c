#include "players.h"

#include <sched.h>
#include <semaphore.h>

#include "../../probe.h"

enum { MOST_PLAYERS = 256, CLOCK_TRIALS = 1001 };

typedef struct player {
    _Alignas(64) sem_t turn;
    _Alignas(64) double clock;
    bool is_out;               /* it has no part in a running team */
    const atomic_size_t *word; /* that it awaits, or NULL */
    size_t seen;
    bool is_fresh;             /* it has had no turn in this team */
    const struct player *crew; /* whose task it is in, or NULL */

    _Alignas(64) spell spell;
    double began, charged; /* its thread's time at the spell's start; its clock at the last charge */
} player;

static player players[MOST_PLAYERS];
static size_t player_count, apart = NOBODY;
static _Thread_local player *me;

static meeting_costs costs;
static double reading_seconds[2]; /* of read_clock() */
static double barrier_clock;      /* when the last player left the team */
static bool is_sampling;
static const player *running_crew;

/* The core for the rest, and the one that is timed. */
static int cores[2];

double thread_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The thread's clock takes a system call, which slows the work after it. A core of its own needs none. */
static double read_clock(bool is_own_core) {
    return is_own_core ? now() : thread_seconds();
}

/* Cores */

static void find_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
        give_up("the replay needs two cores");
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &allowed)) continue;
        cores[0] = cores[1];
        cores[1] = core;
    }
}

static bool has_own_core(void) {
    return player_count == 2 || (size_t)(me - players) == apart;
}

/* Two players keep their cores, and so can also run at once. */
static void take_seat(void) {
    static _Thread_local int seat = -1;
    const int core = cores[player_count == 2 ? me == players : apart == NOBODY || has_own_core()];
    if (seat == core) return;

    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) give_up("the replay cannot pin a thread");
    seat = core;
}

void players_seat(size_t chosen, bool samples) {
    apart = chosen;
    is_sampling = samples;
    take_seat();
}

void players_start(size_t count, meeting_costs measured) {
    if (count < 2 || count > MOST_PLAYERS) give_up("the replay takes 2 to 256 threads");
    player_count = count;
    costs = measured;
    for (size_t k = 0; k < count; k++) {
        sem_init(&players[k].turn, 0, 0);
        players[k].is_out = k > 0;
    }
    me = players;
    find_cores();

    for (int is_own_core = 0; is_own_core < 2; is_own_core++) {
        double readings[CLOCK_TRIALS];
        for (size_t k = 0; k < CLOCK_TRIALS; k++) {
            const double began = read_clock(is_own_core);
            readings[k] = read_clock(is_own_core) - began;
        }
        reading_seconds[is_own_core] = median(readings, CLOCK_TRIALS);
    }
}

/* Turns */

/* Those who await a word that the caller has just changed hear of it in turn. */
static void wake_waiters(void) {
    double heard = me->clock + costs.share / 2;
    for (player *each = players; each < players + player_count; each++) {
        if (!each->word || *each->word == each->seen) continue;
        each->word = NULL;
        each->crew = me->crew;
        each->clock = fmax(each->clock, heard);
        heard += costs.line;
    }
}

/* While one is apart, a crew goes on through its share of the tasks, once all have found their places. */
static int precedence(const player *each) {
    if (apart == NOBODY) return 0;
    return each->is_fresh ? 2 : running_crew && each->crew == running_crew;
}

static bool comes_before(const player *one, const player *other) {
    if (precedence(one) != precedence(other)) return precedence(one) > precedence(other);
    return one->clock < other->clock;
}

/* NULL if all are out. */
static player *next_to_play(void) {
    player *next = me->is_out || me->word ? NULL : me;
    bool is_awaited = false;
    for (player *each = players; each < players + player_count; each++) {
        is_awaited |= each->word != NULL;
        if (!each->is_out && !each->word && (!next || comes_before(each, next))) next = each;
    }
    if (!next && is_awaited) give_up("all of the replay's threads wait for one another");
    return next;
}

/* A processor may halve the clock of a core that only spins, and take milliseconds to raise it again. Many
 * independent operations keep it up. */
static void keep_clock_up(void) {
    volatile float numbers[16] = {0};
    for (size_t round = 0; round < 32; round++)
        for (size_t k = 0; k < sizeof numbers / sizeof *numbers; k++)
            numbers[k] = numbers[k] / 2 + 1;
}

/* A core that slept might lose its caches. */
static void await_turn(void) {
    while (has_own_core() ? sem_trywait(&me->turn) : sem_wait(&me->turn))
        keep_clock_up();
}

static void give_way(void) {
    wake_waiters();
    me->is_fresh = false;
    player *next = next_to_play();
    if (next && !next->is_fresh) running_crew = next->crew;
    if (next == me || !next) return;

    const bool is_leaving = me->is_out;
    sem_post(&next->turn);
    if (!is_leaving) await_turn();
}

/* Spells */

/* The first thread's waits count towards what it did before them. */
static void charge(double work) {
    ledger_charge(me->spell.site, work, me == players ? me->clock - me->charged : 0);
    me->charged = me->clock;
}

void mark_task(bool is_within) {
    me->crew = is_within ? me : NULL;
    if (!is_within && running_crew == me) running_crew = NULL;
}

void start_spell(spell which, bool is_in_run) {
    if (!is_in_run || apart == NOBODY) give_way();
    if (me == players && me->spell.site.function) charge(0);
    me->spell = which;
    me->began = read_clock(has_own_core());
}

void end_spell(bool is_in_run) {
    double seconds = fmax(read_clock(has_own_core()) - me->began - reading_seconds[has_own_core()], 0);
    if (is_sampling && (apart == NOBODY || has_own_core()))
        ledger_sample(me->spell, apart != NOBODY, seconds);
    if (is_sampling && apart == NOBODY) seconds *= ledger_correction(me->spell.site);

    me->clock += seconds;
    charge(seconds);
    if (!is_in_run || apart == NOBODY) give_way();
}

double player_clock(void) {
    return me->clock;
}

void fetch_line(void) {
    me->clock += costs.line;
}

size_t players_await(const atomic_size_t *word, size_t seen) {
    while (*word == seen) {
        me->word = word;
        me->seen = seen;
        give_way();
    }
    return *word;
}

/* Teams */

typedef struct {
    ls_thread_body body;
    void *context;
} part;

static void play(void *context, size_t thread, size_t started) {
    if (started != player_count) give_up("a team of the replay lacks some of its threads");
    const part *given = context;
    me = &players[thread];
    take_seat();
    if (thread > 0) await_turn();

    given->body(given->context, thread, started);
    give_way();
    barrier_clock = fmax(barrier_clock + costs.line, me->clock);
    me->is_out = true;
    give_way();
}

/* Each thread past the second adds two cache lines to the start: its orders, and its mark at the barrier. At
 * the end the threads mark the barrier one after another. */
void players_run(void (*run)(size_t, ls_thread_body, void *), ls_thread_body body, void *context) {
    barrier_clock = me->clock + costs.team / 2 + 2 * (double)(player_count - 2) * costs.line;
    for (player *each = players; each < players + player_count; each++) {
        each->clock = barrier_clock;
        each->is_out = false;
        each->is_fresh = true;
        each->crew = NULL;
    }
    running_crew = NULL;

    run(player_count, play, &(part){body, context});
    me->clock = barrier_clock + costs.team / 2;
    me->is_out = false;
}

/* A team's threads, run one at a time. Each has a clock of its own, and the one whose clock is earliest runs
 * next. So each sees of the others what it would if they all had a core.
 *
 * That gives the schedule, but not the times: threads that take turns on a core find its caches cold. So in
 * other steps one thread is apart, with that core to itself, and its times correct those of all. Its caches
 * would grow cold too while it waits, so in those steps the threads take turns as seldom as they can. */
#ifndef BENCH_PLAYERS_H
#define BENCH_PLAYERS_H

#include "base/threads.h"
#include "ledger.h"

/* Seconds, as meetings.c measures them. */
typedef struct {
    double line, share, team;
} meeting_costs;

/* Makes the caller player 0. */
void players_start(size_t count, meeting_costs measured);

#define NOBODY SIZE_MAX

/* Sets the `chosen` player apart, or NOBODY. With `samples`, the step's times go to the ledger. */
void players_seat(size_t chosen, bool samples);

/* The caller begins a task, or has ended its share of the team's. */
void mark_task(bool is_within);

/* The caller's clock runs only from the start of a spell to its end. It `is_in_run` between two pieces of its
 * own range. */
void start_spell(spell which, bool is_in_run);
void end_spell(bool is_in_run);
double player_clock(void);

/* The caller fetches a cache line that another core has written. */
void fetch_line(void);

/* These stand in for base/threads.h. `run` is the real one. */
void players_run(void (*run)(size_t, ls_thread_body, void *), ls_thread_body body, void *context);
size_t players_await(const atomic_size_t *word, size_t seen);

double thread_seconds(void);

#endif

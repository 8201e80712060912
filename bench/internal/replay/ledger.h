/* The times of a replay's spells, by the function that they belong to. */
#ifndef BENCH_LEDGER_H
#define BENCH_LEDGER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A piece or a task, or else the serial code that follows such a function's last call. */
typedef struct {
    void (*function)(void);
    bool is_after;
} site;

/* Code that one thread runs between two calls of the team. The same spell has the same key in each step. */
typedef struct {
    site site;
    uint64_t key;
} spell;

static inline uint64_t key_within(uint64_t outer, uint64_t number) {
    const uint64_t mixed = (outer + number + 1) * 0x9e3779b97f4a7c15U;
    return mixed ^ mixed >> 29;
}

/* Keeps the time of a spell on a core of its own, or on the core that all other threads take turns on. */
void ledger_sample(spell which, bool had_own_core, double seconds);

/* What turns a time on the common core into one on a core of its own: the ratio, over those of the site's
 * spells that have run on both. */
double ledger_correction(site where);

/* Adds to a site's `work` by all threads, and to the part of the `first` thread's time that it takes. */
void ledger_charge(site where, double work, double first);

/* Writes the step's charges as a JSON list. */
void ledger_write(FILE *file);

/* Clears them. The samples so far give the next corrections. */
void ledger_close_step(void);

#endif

/* One run of the toy over several launches. Each rank has a scratch folder of its own, so no rank but the
 * first can see the checkpoints. */
#ifndef LS_TESTS_SCENARIO_H
#define LS_TESTS_SCENARIO_H

#include "base/memory.h"
#include "support/check.h"
#include "toy.h"

typedef struct {
    ls_world *world; /* NULL on the ranks that are left out */
    const char *strategy;
} launch;

/* Goes round the first 1, 2, ... ranks, one or two threads, and the data-parallel strategies. */
launch launch_number(size_t number);
extern ls_world *all_ranks, *lone_rank;

static inline launch everyone(const char *strategy) {
    return (launch){all_ranks, strategy};
}

/* The set-up and teardown of a cmocka group. */
int make_launches(void **state);
int destroy_launches(void **state);

typedef struct scenario {
    /* scenario_begin() gives these their defaults, which may be changed between launches. */
    ls_trainer_options options;
    ls_cadence_options cadence;
    size_t patience;
    ls_interval schedule_interval;
    const double *script;
    toy_fault fault;
    void (*before_resume)(struct scenario *trial);
    ls_status (*observe)(struct scenario *trial, ls_event event, const ls_progress *progress);
    size_t countdown; /* for the observer */

    char root[256];
    toy *run;
    ls_checkpoint_folder *folder;

    /* What the latest launch ended with. */
    toy_weights best, raw;
    ls_progress progress;
    bool was_finished;
    size_t resumed_steps;
} scenario;

/* In a new folder: averaged and best weights, a plateau that bites, early stopping, and two CSV logs. */
scenario *scenario_begin(void);

/* The text lasts until the next call but one. */
const char *scenario_path(const scenario *trial, const char *name);

/* Resumes from the folder, if it has a checkpoint, fits and tests. */
ls_status scenario_launch(scenario *trial, launch how);

/* The same weights and progress, and on the first rank the same logs, byte for byte. */
void assert_same_ending(const scenario *trial, const scenario *reference);

/* The sorted names in a folder, but for hidden ones, with a space after each. */
const char *files_in(const char *folder);

#endif

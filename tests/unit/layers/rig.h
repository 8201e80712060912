/* One run of a network, and the worlds to try it in. Every rank of the launch runs every case. */
#ifndef LS_TESTS_RIG_H
#define LS_TESTS_RIG_H

#include "base/memory.h"
#include "lockstep/lockstep.h"
#include "support/check.h"

typedef struct {
    /* rig_init() gives these their defaults, which may be changed until they are used. */
    ls_optimizer_options optimizer;
    ls_strategy_options strategy;
    ls_engine_options engine_options;
    ls_network_options network_options;
    ls_trainer_model model;
    ls_trainer_options options;

    ls_engine *engine;
    ls_network *network;
    ls_trainer *trainer;
} rig;

/* One epoch of SGD in float64, unshuffled, with synchronised batch norm and a bucket for each tensor.
 * `context` goes to the hooks. */
void rig_init(rig *run, const char *strategy, void *context);

/* Makes the engine and the network, for the caller to add layers to. */
void rig_open(rig *run, ls_world *world);
ls_status rig_start(rig *run);
void rig_close(rig *run);

double rig_value(const rig *run, const char *name);

/* This rank alone, on one thread. */
extern ls_world *lone_world;

/* On two threads: all the ranks; the last one parted from the rest; and the two halves. */
extern ls_world *worlds[3];
extern size_t world_count;

/* The set-up and teardown of a cmocka group. */
int make_worlds(void **state);
int destroy_worlds(void **state);

#endif

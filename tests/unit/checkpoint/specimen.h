/* A tiny network with one of everything that a checkpoint holds. The fixture formats/engine-v1.ckpt is of
 * this run after 8 steps, so it must not change. */
#ifndef LS_TESTS_SPECIMEN_H
#define LS_TESTS_SPECIMEN_H

#include "mlp.h"

enum { SPECIMEN_SAMPLES = 24, SPECIMEN_STEPS = 18 };

typedef struct {
    /* specimen_init() gives these their defaults. */
    ls_trainer_options options;
    double inputs[SPECIMEN_SAMPLES * MLP_INPUTS], targets[SPECIMEN_SAMPLES * MLP_OUTPUTS];

    mlp model;
    int32_t extra[2]; /* declared state */
    ls_engine *engine;
    ls_network *network;
    ls_trainer *trainer;
} specimen;

void specimen_init(specimen *run);
ls_status specimen_start(specimen *run, ls_world *world, const char *strategy);
void specimen_close(specimen *run);

#endif

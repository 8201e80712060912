/* A linear regression with every kind of tensor that the engine knows, and a run of the trainer on it.
 *
 *   prediction = sum over i of scale[0] weight[i] x[i]  +  bias[0] (+ rare[0] on every seventh sample)
 *
 * `weight` and `scale` make the working weights in two groups, one for each half. `never` gets no gradient,
 * and the derived tensor `idle` no term. */
#ifndef LS_TESTS_TOY_H
#define LS_TESTS_TOY_H

#include "lockstep/lockstep.h"

enum { TOY_HALF = 4500, TOY_WIDTH = 2 * TOY_HALF, TOY_SAMPLES = 23, TOY_MOST_EPOCHS = 64 };
enum { TOY_WEIGHT, TOY_SCALE, TOY_BIAS, TOY_RARE, TOY_NEVER, TOY_LOW, TOY_HIGH, TOY_IDLE };

typedef struct {
    float weight[TOY_WIDTH];
    double scale[1], bias[1], rare[1], never[1];
} toy_weights;

typedef enum {
    TOY_SOUND,
    TOY_UNIT_FAILS,
    TOY_GRADIENT_IS_NAN,
    TOY_PULLBACK_IS_NAN,
    TOY_OBSERVER_FAILS
} toy_fault;

typedef struct {
    /* toy_create() gives these their defaults, which may be changed before toy_start(). */
    ls_optimizer_options optimizer;
    ls_engine_options engine_options;
    ls_trainer_model model;
    ls_trainer_options options;
    toy_fault fault;
    ls_stage fault_stage;
    size_t fault_sample;
    const double *script; /* if set, "val0/loss" is script[epoch] */

    toy_weights raw;
    float working[TOY_WIDTH];
    double shares[TOY_SAMPLES]; /* of the step's loss, for a sample of each batch */
    ls_engine *engine;
    ls_trainer *trainer;

    size_t prepares[2];
    ls_progress epochs[TOY_MOST_EPOCHS]; /* at each one's end */
} toy;

/* 23 training samples in batches of 4, validation sets of 5 and 2, a test set of 3, and 3 epochs. */
toy *toy_create(void);
void toy_start(toy *run, ls_world *world);
void toy_destroy(toy *run);

toy_weights toy_weights_in_use(const toy *run);
double toy_value(const toy *run, const char *name);

ls_world *world_with_threads(size_t threads);

/* Whether there are several, and the launch lets all see one another's memory. */
bool ranks_share_memory(const ls_world *world);

#endif

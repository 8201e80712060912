/* A model that trains alike on the CPU and on devices. Its terms are noise times its weights, so any wrong
 * bit spreads. It has both precisions, two groups that share a parameter, and tensors that seldom or never
 * get a term. */
#ifndef LS_TESTS_DEVICE_TOY_H
#define LS_TESTS_DEVICE_TOY_H

#include "base/text.h"
#include "engine/device_model.h"

enum { TOY_MATRIX, TOY_MATRICES, TOY_SHARED, TOY_SCALE, TOY_FROZEN, TOY_RARE, TOY_NEVER, TOY_PARAMETERS };
enum { TOY_COMMON_SUM = TOY_PARAMETERS, TOY_IDLE_SUM, TOY_RARE_SUM, TOY_TENSORS };
enum { TOY_MOST_DEVICES = 3, TOY_MOST_ELEMENTS = 1000, TOY_SAMPLES = 14 };

typedef struct {
    ls_dtype dtype; /* of all but TOY_SCALE, which has the other */
    ls_engine_options engine;
    ls_optimizer_options optimizer; /* Muon takes the first two parameters, and leaves the rest to Adam */
    ls_trainer_options trainer;
    bool freezes_matrices; /* beside TOY_FROZEN */
    size_t samples;
    size_t distinct; /* unless 0, there are only so many different samples, with small terms and no loss */

    /* Samples, or SIZE_MAX: one has a term that is not finite, and one fails. */
    size_t infinite_sample, failing_sample;
    bool has_infinite_share;

    ls_device *const *devices;
    size_t device_count;
    size_t wave; /* units at once */
    bool never_says_last;
} toy_settings;

typedef struct {
    ls_buffer *buffer; /* the weights, and then a wave's terms */
    ls_kernel *spread;
    double *losses; /* [units], each in TOY_SCALE's precision */
    size_t launches;
    uint64_t expected;     /* a fingerprint of the units last announced */
    size_t foreseen_steps; /* that had just those */
} toy_on_device;

typedef struct {
    toy_settings settings;
    double values[TOY_PARAMETERS][TOY_MOST_ELEMENTS];
    toy_on_device on[TOY_MOST_DEVICES];
    ls_engine *engine;
    ls_trainer *trainer;
} device_toy;

/* Adam with clipping and an average, for two epochs of three steps. */
toy_settings toy_defaults(void);

/* Collective. The toy is zeroed before, and must be closed even if this fails. */
ls_status toy_open(device_toy *toy, ls_world *world, const toy_settings *settings);
void toy_close(device_toy *toy);

/* Collective. These append bytes: of every parameter that has that state, and of all that outlasts a step. */
void toy_record(device_toy *toy, const char *state, ls_text *record);
void toy_record_all(device_toy *toy, ls_text *record);

#endif

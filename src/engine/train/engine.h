/* The engine's own state. declare.c builds it, engine.c takes the steps, and gradients.c assembles gradients.
 */
#ifndef LS_ENGINE_TRAIN_ENGINE_H
#define LS_ENGINE_TRAIN_ENGINE_H

#include "engine/strategy/strategy.h"

#define LS_NONE SIZE_MAX

typedef enum {
    LS_DECLARING,
    LS_BROKEN, /* ls_engine_start() failed */
    LS_BETWEEN_STEPS,
    LS_ADDING,
    LS_REDUCED,
} ls_phase;

typedef struct {
    size_t parameter; /* its place among the optimizer's, or LS_NONE if it is derived */
    bool grouped;
} ls_tensor_role;

typedef struct {
    ls_group_options options;
    const void **values, **derived; /* the callbacks' arguments */
    void **gradients;
    bool active; /* it was pulled back in this step */
} ls_group;

/* One group's gradient of a parameter. */
typedef struct ls_share {
    size_t group;
    void *gradient;
    struct ls_share *next;
} ls_share;

/* Where a parameter's gradient comes from. */
typedef struct {
    size_t tensor;
    ls_share *shares; /* in group order */
    void *total;      /* for when there are several sources */
} ls_sources;

struct ls_engine {
    ls_pool pool;
    ls_world *world;
    ls_isa isa;
    ls_phase phase;

    ls_sum_tensor *tensors;
    ls_tensor_role *roles;
    size_t tensor_count, tensor_capacity, role_capacity;
    ls_sources *sources; /* by parameter */
    size_t source_capacity;
    ls_group *groups;
    size_t group_count, group_capacity;
    uint64_t fingerprint; /* of the declarations */

    ls_optimizer optimizer;
    ls_norm norm; /* of this step's gradients */
    ls_sum *sum;
    const ls_strategy_ops *strategy_ops;
    ls_strategy strategy;
    _Atomic ls_status failure; /* the first of this step's ls_engine_add_gradient() calls */
    char failure_message[LS_ERROR_CAPACITY];

    ls_weights in_use;
    bool has_best;
    uint8_t vote, highest_vote;
};

/* LS_ERR_ARG, naming `call`, unless the engine is in that phase. */
ls_status ls_engine_expect(const ls_engine *engine, ls_phase phase, const char *call);

/* From the sum's results to each parameter's gradient. Every rank finds the same, so one that is not finite
 * fails them all without a collective. */
ls_status ls_engine_assemble_gradients(ls_engine *engine);

#endif

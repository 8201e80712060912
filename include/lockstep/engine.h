/* Your loop: declare tensors, add each unit's gradients, take the step.
 *
 *     create, declare ..., start
 *     each step: begin_step, add_gradient ..., reduce, update
 *
 * A unit is a piece of the batch that does not depend on the launch, such as one sample. Deal the units to
 * ranks and threads in any way: their gradients are summed exactly, so the weights get the same bits. */
#ifndef LOCKSTEP_ENGINE_H
#define LOCKSTEP_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lockstep/dtype.h"
#include "lockstep/optimizer.h"
#include "lockstep/world.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ls_engine ls_engine;

typedef enum {
    LS_CLIP_NONE = 0,
    LS_CLIP_NORM = 1,  /**< Scales all gradients by min(1, limit / (their 2-norm + 1e-6)). */
    LS_CLIP_VALUE = 2, /**< Clamps each element to [-limit, limit]. */
} ls_clipping;

typedef struct {
    size_t size;
    const char *strategy;                  /**< NULL is "auto". It never changes the result. */
    const ls_optimizer_options *optimizer; /**< NULL is LS_OPTIMIZER_DEFAULTS. */
    ls_clipping clipping;
    double clip_limit;
    /** The averaged weights start as the raw ones. After step t = 1, 2, ... they become k average + (1 - k)
     * raw, with k = min(ema_decay, (1 + t) / (10 + t)). With 0 they are the raw weights, at no cost. */
    double ema_decay;
} ls_engine_options;

#define LS_ENGINE_DEFAULTS                                                                                   \
    { sizeof(ls_engine_options), NULL, NULL, LS_CLIP_NONE, 0, 0 }

/** LS_ERR_INPUT, with a list of the strategies that there are, unless `name` is one of them. */
LS_API ls_status ls_strategy_check(const char *name);

/** Local. The options, which may be NULL, are copied; a value out of range is LS_ERR_INPUT.
 *  The world must outlive the engine. On failure *out is NULL. */
LS_API ls_status ls_engine_create(ls_world *world, const ls_engine_options *options, ls_engine **out);

/** Accepts NULL. */
LS_API void ls_engine_destroy(ls_engine *engine);

LS_API ls_world *ls_engine_world(const ls_engine *engine);

/** The name of the strategy in use; never "auto". The text is static. */
LS_API const char *ls_engine_strategy(const ls_engine *engine);

/* Declaring is local, and every rank must declare the same. Tensors of both kinds are LS_F32 or LS_F64, have
 * distinct names, and are numbered together from 0 in the order declared. `tensor` gets that number, or is
 * NULL. */

/** Declares a trainable tensor of shape[rank]. `values` are the raw weights: they stay the caller's, must
 *  outlive the engine, and are updated in place. */
LS_API ls_status ls_engine_declare_parameter(ls_engine *engine, const char *name, ls_dtype dtype, size_t rank,
                                             const size_t *shape, void *values, size_t *tensor);

/** Declares a tensor that is summed in place of some parameters' gradients. It must join exactly one group.
 */
LS_API ls_status ls_engine_declare_derived(ls_engine *engine, const char *name, ls_dtype dtype, size_t count,
                                           size_t *tensor);

/** Parameters from which the model makes working weights, and the derived tensors that hold their gradient.
 *  Groups are numbered from 0 in the order declared, and their callbacks run at the same time on the rank's
 *  threads. A parameter may be in several. Its gradient is the sum of its own terms, if it got any, and then
 *  of its groups' gradients in order. */
typedef struct {
    size_t size;
    const size_t *parameters; /**< Tensor numbers, like `derived`. */
    size_t parameter_count;
    const size_t *derived;
    size_t derived_count;
    void *context;
    /** Makes the working weights from values[k], the group's k-th parameter. */
    void (*prepare)(void *context, size_t group, const void *const *values);
    /** Overwrites every gradients[k] from the sums derived[j], each NULL if no unit gave it a term.
     *  It is not called when all are NULL. */
    void (*pullback)(void *context, size_t group, const void *const *values, const void *const *derived,
                     void *const *gradients);
} ls_group_options;

#define LS_GROUP_DEFAULTS                                                                                    \
    { sizeof(ls_group_options), NULL, 0, NULL, 0, NULL, NULL, NULL }

/** The options and their lists are copied. */
LS_API ls_status ls_engine_declare_group(ls_engine *engine, const ls_group_options *options);

/** Collective. Ends the declarations, checks that ranks made the same, and gives all the first rank's
 * weights. */
LS_API ls_status ls_engine_start(ls_engine *engine);

/** Collective. Puts the raw weights in use and opens a step with no terms. */
LS_API ls_status ls_engine_begin_step(ls_engine *engine);

/** Adds one unit's gradient of a tensor, already scaled by the unit's share of the loss. Nothing travels yet,
 * so to accumulate batches just keep adding. Threads may call at once, each with its own `worker` below
 *  ls_world_threads(). A value that is not finite is LS_ERR_NUMERIC. Any failure here also fails the step. */
LS_API ls_status ls_engine_add_gradient(ls_engine *engine, size_t worker, size_t tensor,
                                        const void *gradient);

/** Collective. Sums the terms of all workers and ranks, and pulls derived tensors back. `mine` is the outcome
 * of this rank's units. If any rank failed, or a gradient is not finite, all ranks return that failure as
 * from ls_world_agree(), and the step is dropped with the weights untouched. */
LS_API ls_status ls_engine_reduce(ls_engine *engine, ls_status mine);

/** A parameter's gradient before clipping, from ls_engine_reduce() until the next step begins.
 *  NULL if it has none, or if the strategy does not keep it on this rank. */
LS_API const void *ls_engine_gradient(const ls_engine *engine, size_t parameter);

/** Collective. Clips, then moves the raw and the averaged weights. As in torch, the optimizer leaves alone
 *  a parameter that has no gradient: no decay, no momentum and no step count. */
LS_API ls_status ls_engine_update(ls_engine *engine);

/** Every rank must set the same rate. One that is negative or not finite is LS_ERR_ARG. */
LS_API ls_status ls_engine_set_learning_rate(ls_engine *engine, double learning_rate);
LS_API double ls_engine_learning_rate(const ls_engine *engine);

/** Local. Casts a vote that rides on the next ls_engine_reduce(): how one rank's clock stops all at one step.
 */
LS_API void ls_engine_vote(ls_engine *engine, uint8_t vote);

/** The highest vote that any rank had cast before the last ls_engine_reduce(), which used them up; else 0. */
LS_API uint8_t ls_engine_highest_vote(const ls_engine *engine);

typedef enum {
    LS_WEIGHTS_RAW = 0,
    LS_WEIGHTS_AVERAGED = 1,
    LS_WEIGHTS_BEST =
        2, /**< Those of the last ls_engine_keep_best(), or the averaged ones if there was none. */
} ls_weights;

/** Collective, between steps. Puts a set of weights in use, and prepares every group from it. */
LS_API ls_status ls_engine_use_weights(ls_engine *engine, ls_weights which);

/** A parameter's values in the set in use, or NULL if there is no such parameter. */
LS_API const void *ls_engine_weights(const ls_engine *engine, size_t parameter);

/** Collective, between steps. Copies the averaged weights to LS_WEIGHTS_BEST. */
LS_API ls_status ls_engine_keep_best(ls_engine *engine);

#ifdef __cplusplus
}
#endif
#endif

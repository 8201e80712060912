/* Your loop: declare tensors, add each unit's gradients, take the step.
 *
 *     create, declare ..., start
 *     each step: begin_step, [expect_units], add_gradient ..., reduce, update
 *
 * A unit is a piece of the batch that does not depend on the launch, such as one sample. Deal the units to
 * ranks and threads in any way: their gradients are summed exactly, so the weights get the same bits.
 *
 * A collective call that is out of order on any rank is LS_ERR_ARG on all, and drops a step that has not been
 * reduced. */
#ifndef LOCKSTEP_ENGINE_H
#define LOCKSTEP_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lockstep/dtype.h"
#include "lockstep/optimizer.h"
#include "lockstep/strategy.h"
#include "lockstep/world.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    LS_CLIP_NONE = 0,
    LS_CLIP_NORM = 1,  /**< Scales all gradients by min(1, limit / (their norm + 1e-6)). */
    LS_CLIP_VALUE = 2, /**< Clamps each element to [-limit, limit]. */
} ls_clipping;

/** How float32 values travel. Float64 tensors always keep all their bits. */
typedef enum { LS_WIRE_FULL = 0, LS_WIRE_FLOAT16 = 1, LS_WIRE_BFLOAT16 = 2 } ls_wire_format;

/** torch's GradScaler. A step that overflows on any rank is skipped by all, and multiplies the scale by
 *  `backoff_factor`. After `growth_interval` good steps in a row it is multiplied by `growth_factor`. */
typedef struct {
    size_t size;
    double initial_scale, growth_factor, backoff_factor;
    size_t growth_interval;
} ls_loss_scaler_options;

#define LS_LOSS_SCALER_DEFAULTS                                                                              \
    { sizeof(ls_loss_scaler_options), 65536, 2, 0.5, 2000 }

typedef struct {
    size_t size;
    const char *strategy;                  /**< NULL is "auto". It never changes the result. */
    const ls_optimizer_options *optimizer; /**< NULL is LS_OPTIMIZER_DEFAULTS. */
    ls_clipping clipping;
    double clip_limit;
    /** The averaged weights start as the raw ones. After step t = 1, 2, ... they become k average + (1 - k)
     *  raw, with k = min(ema_decay, (1 + t) / (10 + t)). With 0 they are the raw weights, at no cost. */
    double ema_decay;
    double clip_order; /**< Of the norm: at least 1, or INFINITY for the largest element. */
    /** A strategy of your own, or a preset from ls_strategy_find() with changes. It overrides `strategy`. */
    const ls_strategy_options *strategy_options;
    /* The next three are part of what decides the result, so they act on one rank as on many. */
    ls_wire_format gradient_format; /**< Each unit's gradient is rounded to this before the sum. */
    /** A parameter's `values` are rounded to this, and the optimizer moves unrounded masters of its own. */
    ls_wire_format weight_format;
    const ls_loss_scaler_options *loss_scaler; /**< NULL for none. */
} ls_engine_options;

#define LS_ENGINE_DEFAULTS                                                                                   \
    { sizeof(ls_engine_options), NULL, NULL, LS_CLIP_NONE, 0, 0, 2, NULL, LS_WIRE_FULL, LS_WIRE_FULL, NULL }

/** Collective. The options, which may be NULL, are copied; a value out of range, or an unknown strategy, is
 *  LS_ERR_INPUT. The world must outlive the engine. On failure *out is NULL. */
LS_API ls_status ls_engine_create(ls_world *world, const ls_engine_options *options, ls_engine **out);

/** Collective. Accepts NULL. */
LS_API void ls_engine_destroy(ls_engine *engine);

LS_API ls_world *ls_engine_world(const ls_engine *engine);

/** The name of the strategy in use. After ls_engine_start() it is the one that "auto" chose. */
LS_API const char *ls_engine_strategy(const ls_engine *engine);

/** All its options. They last as long as the engine. */
LS_API const ls_strategy_options *ls_engine_strategy_options(const ls_engine *engine);

/* Declaring is local, and every rank must declare the same. Tensors of both kinds are LS_F32 or LS_F64, have
 * distinct names, and are numbered together from 0 in the order declared. `tensor` gets that number, or is
 * NULL. */

/** Declares a trainable tensor of shape[rank]. `values` are the raw weights: they stay the caller's, must
 *  outlive the engine, and are updated in place. */
LS_API ls_status ls_engine_declare_parameter(ls_engine *engine, const char *name, ls_dtype dtype, size_t rank,
                                             const size_t *shape, void *values, size_t *tensor);

/** Declares a tensor that is summed in place of some parameters' gradients. It must join exactly one
 *  group. */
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

/** For a declared group whose working weights cost more to make than to copy. Under LS_SHARDED, if all ranks
 *  share memory, only its owner then prepares it for a step. That rank writes the result with `save`, in at
 *  most `bytes`, and the others get `load` in place of `prepare`. Both get the group's context. Units must
 *  not read the group's parameters: on those other ranks, their values are out of date until
 *  ls_engine_use_weights(). */
LS_API ls_status ls_engine_share_prepared(ls_engine *engine, size_t group, size_t bytes,
                                          void (*save)(void *context, size_t group, void *bytes),
                                          void (*load)(void *context, size_t group, const void *bytes));

/** Declares state of any dtype that is not trained, such as running statistics. It is in checkpoints. It
 *  takes no tensor number, and `values` stay the caller's. The first rank's overwrite the others' at the
 *  start. With `broadcast_buffers`, those of each stage's first rank do so again whenever training puts
 *  weights in use. */
LS_API ls_status ls_engine_declare_buffer(ls_engine *engine, const char *name, ls_dtype dtype, size_t count,
                                          void *values);

/** Makes a pipeline, under LS_STAGED. `count` must divide the ranks, and rank r runs stage r % count. It adds
 *  gradients to that stage's tensors alone, and steps keep only their weights current:
 *  ls_engine_use_weights() fetches the rest. */
LS_API ls_status ls_engine_set_stage_count(ls_engine *engine, size_t count);

/** Moves a tensor out of stage 0. A group's tensors must share a stage. */
LS_API ls_status ls_engine_set_stage(ls_engine *engine, size_t tensor, size_t stage);

/** Collective. Ends the declarations, checks that ranks made the same, and gives all the first rank's
 *  weights. */
LS_API ls_status ls_engine_start(ls_engine *engine);

/** Collective. Puts the raw weights in use and opens a step with no terms. */
LS_API ls_status ls_engine_begin_step(ls_engine *engine);

/** Local, at most once a step, while no unit is running. Promises that this rank will add at most `count`
 *  more terms to each tensor, which is finished when it has them. Until this call or
 *  ls_engine_finish_tensor(), nothing travels: to accumulate batches, make it before the last. */
LS_API ls_status ls_engine_expect_units(ls_engine *engine, size_t count);

/** Lends a buffer for one unit's gradient of a tensor. Overwrite all of it, and give it back by passing it to
 *  ls_engine_add_gradient() with the same worker. When the rank expects one unit, the buffer is part of a
 *  small ring that the gradient travels from, so no rank ever holds a whole gradient of its own. */
LS_API ls_status ls_engine_borrow_gradient(ls_engine *engine, size_t worker, size_t tensor, void **buffer);

/** Adds one unit's gradient of a tensor, already scaled by the unit's share of the loss.
 *  Threads may call at once, each with its own `worker` below
 *  ls_world_threads(). A value that is not finite is LS_ERR_NUMERIC, unless there is a loss scaler.
 *  Any failure here also fails the step. */
LS_API ls_status ls_engine_add_gradient(ls_engine *engine, size_t worker, size_t tensor,
                                        const void *gradient);

/** Says that this rank will add no more terms to a tensor in this step. Any thread may call, and more than
 *  once.
 *
 *  Buckets are filled from the last tensor declared to the first, and leave in that order, each when its
 *  tensors are finished. The call that finishes one, be it this or ls_engine_add_gradient(), may wait for the
 *  other ranks. So if a step has collective calls of your own, all ranks, idle ones too, must have finished
 *  the same tensors before each. ls_engine_reduce() finishes the rest. */
LS_API ls_status ls_engine_finish_tensor(ls_engine *engine, size_t tensor);

/** What to multiply this step's loss by; 1 without a loss scaler. The summed gradients are divided by it. */
LS_API double ls_engine_loss_scale(const ls_engine *engine);

/** Collective. Sums the terms of all workers and ranks, and pulls derived tensors back. `mine` is the outcome
 *  of this rank's units. If any rank failed, or a gradient is not finite, all ranks return that failure as
 *  from ls_world_agree(), and the step is dropped with the weights untouched. */
LS_API ls_status ls_engine_reduce(ls_engine *engine, ls_status mine);

/** A parameter's gradient before clipping, from ls_engine_reduce() until the next step begins.
 *  NULL if it has none, or if the strategy does not keep all of it on this rank. */
LS_API const void *ls_engine_gradient(const ls_engine *engine, size_t parameter);

/** Whether the last ls_engine_reduce() found that the scaled gradients overflowed. It is the same on every
 *  rank. There are then no gradients, and ls_engine_update() moves nothing. */
LS_API bool ls_engine_overflowed(const ls_engine *engine);

/** The names, from 0 and then NULL, of the trainable parameters that no rank gave a gradient in the step that
 *  was reduced last. */
LS_API const char *ls_engine_unused_parameter(const ls_engine *engine, size_t index);

/** Collective. Clips, then moves the raw and the averaged weights. As in torch, the optimizer leaves alone
 *  a parameter that has no gradient: no decay, no momentum and no step count. */
LS_API ls_status ls_engine_update(ls_engine *engine);

/** Local. Casts a vote that rides on the next ls_engine_reduce(): how one rank's clock stops all at one
 *  step. */
LS_API void ls_engine_vote(ls_engine *engine, uint8_t vote);

/** The highest vote that any rank had cast before the last ls_engine_reduce(), which used them up; else 0. */
LS_API uint8_t ls_engine_highest_vote(const ls_engine *engine);

typedef enum {
    LS_WEIGHTS_RAW = 0,
    LS_WEIGHTS_AVERAGED = 1,
    LS_WEIGHTS_BEST = 2, /**< Those of the last ls_engine_keep_best(), and until then the averaged ones. */
} ls_weights;

/** Collective, between steps. Puts a set of weights in use, and prepares every group from it. */
LS_API ls_status ls_engine_use_weights(ls_engine *engine, ls_weights which);

/** A parameter's values in the set in use, or NULL if there is no such parameter.
 *  ls_engine_share_prepared() says when they can be out of date. */
LS_API const void *ls_engine_weights(const ls_engine *engine, size_t parameter);

/** Collective, between steps. Copies the averaged weights to LS_WEIGHTS_BEST. */
LS_API ls_status ls_engine_keep_best(ls_engine *engine);

/** Collective, between steps or after ls_engine_reduce(). Gives every rank, however it is sharded, the
 *  `whole` of one array in a parameter's shape and dtype, and unless `steps` is NULL how many steps have
 *  moved it. `state` is "weights" (unrounded), "gradient", "average", "best", or torch's "exp_avg",
 *  "exp_avg_sq", "max_exp_avg_sq" or "momentum_buffer". One that the parameter lacks is LS_ERR_ARG. */
LS_API ls_status ls_engine_consolidate(ls_engine *engine, size_t parameter, const char *state, void *whole,
                                       size_t *steps);

#ifdef __cplusplus
}
#endif
#endif

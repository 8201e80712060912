/* How gradients become weights. The rules and defaults are those of torch.optim. */
#ifndef LOCKSTEP_OPTIMIZER_H
#define LOCKSTEP_OPTIMIZER_H

#include <stdbool.h>
#include <stddef.h>

#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ls_engine ls_engine;

typedef enum {
    LS_ADAM = 0,
    LS_ADAMW = 1, /**< Adam with decoupled decay. Mind that torch's AdamW defaults to a decay of 0.01. */
    LS_RADAM = 2,
    LS_SGD = 3,
    /** Nesterov's average of the gradients, with each matrix orthogonalized by five Newton-Schulz rounds in
     *  bfloat16 and scaled by sqrt(max(1, rows / columns)). Decay is decoupled. The usual momentum is 0.95.
     */
    LS_MUON = 4,
} ls_optimizer_kind;

typedef struct {
    size_t size;
    ls_optimizer_kind kind;
    bool amsgrad;         /**< Adam and AdamW. */
    bool nesterov;        /**< SGD. */
    bool decoupled_decay; /**< Decay shrinks the weights; otherwise it is added to the gradient. */
    bool missing_is_zero; /**< A parameter with no gradient takes a step too, as if it had zeros. */
    double learning_rate;
    double beta1, beta2, epsilon; /**< Adam, AdamW and RAdam. */
    double weight_decay;
    double momentum;  /**< SGD and Muon. */
    double dampening; /**< SGD. */
} ls_optimizer_options;

#define LS_OPTIMIZER_DEFAULTS                                                                                \
    { sizeof(ls_optimizer_options), LS_ADAM, false, false, false, false, 1e-3, 0.9, 0.999, 1e-8, 0, 0, 0 }

/* An engine's options give it optimizer 0, which has every parameter that no other takes. A further one
 * stands for either of torch's two things, another optimizer or another parameter group. Clipping spans them
 * all. The calls below are local, take tensor numbers for parameters, and must be made alike on every rank.
 */

/** Before ls_engine_start(). Moves declared parameters from optimizer 0 to a new one, whose number goes to
 *  `optimizer` unless that is NULL. The options are copied; a value out of range is LS_ERR_INPUT. */
LS_API ls_status ls_engine_add_optimizer(ls_engine *engine, const ls_optimizer_options *options,
                                         const size_t *parameters, size_t count, size_t *optimizer);

LS_API size_t ls_engine_optimizer_count(const ls_engine *engine);

typedef struct {
    size_t rows, columns;
} ls_matrix_shape;

/** Before ls_engine_start(). Tells Muon that a parameter is these row-major matrices, end to end; they are
 *  copied. Without this it is one matrix, whose rows are its first axis. */
LS_API ls_status ls_engine_declare_matrices(ls_engine *engine, size_t parameter,
                                            const ls_matrix_shape *matrices, size_t count);

/** Before ls_engine_start() or between steps. A frozen parameter keeps its weights and its optimizer's state.
 *  Gradients added to it are dropped, so they neither travel nor count in the norm. */
LS_API ls_status ls_engine_freeze(ls_engine *engine, size_t parameter, bool frozen);

/** A rate that is negative or not finite is LS_ERR_ARG. */
LS_API ls_status ls_engine_set_learning_rate(ls_engine *engine, size_t optimizer, double learning_rate);

/** Sets the momentum of SGD or Muon, or else beta1. One outside [0, 1) is LS_ERR_ARG. */
LS_API ls_status ls_engine_set_momentum(ls_engine *engine, size_t optimizer, double momentum);

/** These give NaN if there is no such optimizer. */
LS_API double ls_engine_learning_rate(const ls_engine *engine, size_t optimizer);
LS_API double ls_engine_momentum(const ls_engine *engine, size_t optimizer);

#ifdef __cplusplus
}
#endif
#endif

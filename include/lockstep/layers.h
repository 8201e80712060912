/* A model as a list of layers, for the trainer. Unlike a whole model, it can couple its units (synchronised
 * batch norm, a step-end hook) and run as a pipeline.
 *
 * The first layer reads the unit's samples, and each later one reads the output of the one before. Without a
 * step-end hook, output k of the last layer is averaged over the samples in statistics bin k, and the average
 * of output 0 is the loss. */
#ifndef LOCKSTEP_LAYERS_H
#define LOCKSTEP_LAYERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lockstep/trainer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The trainer fills the next two structs, and later releases may add fields at their ends. */

/** One unit at one layer. Inputs, outputs and their gradients are [unit->sample_count, width] in the
 *  network's dtype. They are aligned for that type and no more. */
typedef struct {
    const ls_unit *unit;
    const void *const *weights; /**< The layer's parameters, from the set in use. */
    const void *input;          /**< NULL for the first layer. */
    void *output;               /**< Forward overwrites it. Backward may read it. */
    void *saved;                /**< Likewise: `saved_bytes` for each sample. */
    /* The rest are NULL in forward. */
    const void *output_gradient;
    void *input_gradient;   /**< To overwrite. NULL if no earlier layer has parameters. */
    void *const *gradients; /**< Zeros, to add the unit's gradient of each parameter to. */
} ls_pass;

/** The last layer's outputs for one group of units, gathered from all ranks in the batch's order. */
typedef struct {
    ls_stage stage;
    size_t set;
    const size_t *samples;
    size_t sample_count;
    const void *outputs; /**< [sample_count, width] */
    void *gradients;     /**< In training, zeros of that shape to add the loss's gradient to. Else NULL. */
    ls_statistics *statistics; /**< For metrics, from bin 1 on. Each group counts once. */
} ls_gathered;

/** Which micro-batches keep only the inputs of their stage and of its couplings, and run forward again. */
typedef enum {
    LS_RECOMPUTE_EXCEPT_LAST = 0,
    LS_RECOMPUTE_ALWAYS = 1,
    LS_RECOMPUTE_NEVER = 2,
} ls_recomputation;

typedef enum {
    LS_BALANCE_BY_SIZE = 0, /**< Bytes of parameters, and of a batch's activations. */
    LS_BALANCE_BY_TIME = 1, /**< The first rank times one training unit, before any step or `begin_step`. */
} ls_balancing;

typedef struct {
    size_t size;
    ls_dtype dtype; /**< LS_F32 or LS_F64. */
    /** Makes every batch-norm layer span a group of units. Otherwise each unit is normalised alone. */
    bool sync_batch_norm;
    size_t group_units; /**< Consecutive units in a group. 0 is the whole batch. */
    void *context;
    /** The step-end hook, or NULL. It sets a group's loss, which counts by the group's size and goes to
     *  bin 0. It runs on the main thread of each rank that holds some of the group, and must give the same
     *  on all. */
    ls_status (*step_end)(void *context, const ls_gathered *gathered, double *loss);

    /* The rest acts under the strategy "pipeline" alone, and never changes a bit of the result. */
    size_t stages; /**< It must divide the ranks. 0 takes as many as the ranks and the layers allow. */
    const size_t *balance; /**< [stages]: the layers in each. NULL measures them, as `balancing` says. */
    ls_balancing balancing;
    ls_recomputation recomputation;
    size_t microbatches; /**< The most that a copy of the pipeline cuts its units of a batch into. */
} ls_network_options;

#define LS_NETWORK_DEFAULTS                                                                                  \
    {                                                                                                        \
        sizeof(ls_network_options), LS_F32, false, 0, NULL, NULL, 0, NULL, LS_BALANCE_BY_SIZE,               \
            LS_RECOMPUTE_EXCEPT_LAST, 8                                                                      \
    }

/* These calls are local, and every rank must make the same. Options, with their lists and names, are copied.
 * If adding a layer fails on one rank, ls_trainer_create() returns that failure on all. */

/** The engine must outlive the network. Leave it for ls_trainer_create() to start. `options` may be NULL; a
 *  value out of range is LS_ERR_INPUT. On failure *out is NULL. */
LS_API ls_status ls_network_create(ls_engine *engine, const ls_network_options *options, ls_network **out);

/** Accepts NULL. The network serves one trainer, and must outlive it. */
LS_API void ls_network_destroy(ls_network *network);

/** Both callbacks run on the rank's threads, several units at once. Forward may run again for a unit, so it
 *  must change nothing but `output`, `saved` and the unit's statistics, which count once. */
typedef struct {
    size_t size;
    const char *name;
    size_t width;       /**< Outputs for each sample. */
    size_t saved_bytes; /**< What backward needs for each sample, beyond the input and the output. */
    /** Tensor numbers from ls_engine_declare_parameter(). Layers may share one, if they share a stage. */
    const size_t *parameters;
    size_t parameter_count;
    void *context;
    ls_status (*forward)(void *context, const ls_pass *pass);
    /** It may be NULL if neither this layer nor an earlier one has parameters. */
    ls_status (*backward)(void *context, const ls_pass *pass);
} ls_layer_options;

#define LS_LAYER_DEFAULTS                                                                                    \
    { sizeof(ls_layer_options), NULL, 0, 0, NULL, 0, NULL, NULL, NULL }

LS_API ls_status ls_network_add_layer(ls_network *network, const ls_layer_options *options);

/** torch's BatchNorm. A sample's input is [channels, width / channels]. Evaluation uses the running
 *  statistics. These follow each batch's first group (or unit), and are the same on every rank. */
typedef struct {
    size_t size;
    const char *name;
    size_t channels;
    const size_t *parameters; /**< The tensor numbers of the weight and the bias, or NULL for neither. */
    /** [channels] in the network's dtype, usually starting at 0 and at 1. Like the count, they stay the
     *  caller's and become buffers of the engine. Fitting leaves the best epoch's, if one is tracked. */
    void *running_mean, *running_variance;
    int64_t *batches_tracked;
    double epsilon;
    double momentum;
    bool cumulative; /**< Averages all batches equally, in place of `momentum`. */
} ls_batch_norm_options;

#define LS_BATCH_NORM_DEFAULTS                                                                               \
    { sizeof(ls_batch_norm_options), NULL, 0, NULL, NULL, NULL, NULL, 1e-5, 0.1, false }

LS_API ls_status ls_network_add_batch_norm(ls_network *network, const ls_batch_norm_options *options);

/** The stage that runs a layer, once the trainer is made. Rank r runs stage r % stages. */
LS_API size_t ls_network_stage_of(const ls_network *network, size_t layer);

#ifdef __cplusplus
}
#endif
#endif

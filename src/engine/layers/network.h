/* A network's own state. declare.c builds it, stages.c cuts it into stages, buffers.c makes its memory, and
 * batch.c takes a batch through it: the layers in passes.c, and what follows the last one in outputs.c.
 *
 * Without a pipeline there is one stage, and each rank is a copy of it. A rank that fails, or learns that
 * another has, stops computing but still takes part in every message, so that none is left waiting. */
#ifndef LS_ENGINE_LAYERS_NETWORK_H
#define LS_ENGINE_LAYERS_NETWORK_H

#include "engine/layers/batch_norm.h"
#include "engine/trainer/runner.h"
#include "engine/world/world.h"

typedef struct {
    ls_layer_options options;
    ls_batch_norm *norm;  /* or NULL */
    size_t *bytes;        /* [parameters] */
    const void **weights; /* [parameters], of the set in use */
    size_t stage;
} ls_layer;

/* Some of the units of a batch that this copy of the model holds. Each takes `unit_samples` rows of every
 * buffer. */
typedef struct {
    size_t first, count;
    char **activations; /* [layers + 1]: the input of each layer, and the output of the last */
    char **saved;       /* [layers] */
    char *gradients[2]; /* that of activations[l] is in gradients[l % 2] */
    ls_request *sending;
} ls_microbatch;

typedef struct {
    char *scratch;            /* for the gradients of any one layer's parameters */
    void **gradients;         /* into the scratch */
    ls_statistics *discarded; /* for a pass or a hook that has been counted already */
} ls_layer_worker;

struct ls_network {
    const ls_runner *runner; /* first, where the trainer looks for it */
    ls_pool pool;
    ls_engine *engine;
    ls_world *world;
    ls_network_options options;
    ls_layer *layers;
    size_t layer_count, layer_capacity;
    ls_batch_norm *norms; /* a list */
    size_t first_trained; /* the first layer with parameters, or layer_count: backward ends there */

    size_t *first_user; /* [tensors]: the first layer that has each, or SIZE_MAX */
    size_t stages;      /* 0 until a trainer takes the network */
    size_t begin, end;  /* this rank's layers */
    ls_recomputation recomputation;
    ls_microbatch *microbatches;
    size_t microbatch_capacity;
    ls_layer_worker *workers; /* [threads] */
    void *outputs;            /* a table of the whole batch's, for the step-end hook */
    void *output_gradients;
    double *moments; /* a table of what every batch norm's running statistics move towards */
    size_t moment_count;

    /* The batch that is running. */
    ls_workload workload;
    ls_cut cut;
    size_t unit_count, microbatch_count; /* of this copy */
    bool *holds_group;

    bool halted;
    ls_status failure; /* this rank's first */
    char failure_message[LS_ERROR_CAPACITY];
};

static inline bool ls_network_holds(const ls_network *network, size_t layer) {
    return network->begin <= layer && layer < network->end;
}

static inline bool ls_network_couples(const ls_network *network, size_t layer) {
    return network->layers[layer].norm && network->layers[layer].norm->coupled;
}

/* The bytes of one sample in activations[index]. */
static inline size_t ls_network_row_bytes(const ls_network *network, size_t index) {
    return index == 0 ? 0 : network->layers[index - 1].options.width * ls_dtype_size(network->options.dtype);
}

/* A table gathers entries from all ranks. It starts as zeros, each entry is set by one rank at most, and a
 * last word counts failures. */
static inline size_t ls_table_bytes(size_t entry_bytes) {
    return ls_round_up(entry_bytes, sizeof(int64_t)) + sizeof(int64_t);
}

/* For the trainer, which reaches them through the table in runner.c */

extern const ls_runner ls_network_runner;

/* Collective, before the engine starts. Places the layers, and allocates for the trainer's batches. */
ls_status ls_network_start(ls_network *network, const ls_trainer *trainer);

/* Collective. These return this rank's own outcome, starting from `mine`, for the ranks to agree on. */
ls_status ls_network_run_step(ls_network *network, ls_workload workload, const ls_step *step, ls_status mine);
ls_status ls_network_run_set(ls_network *network, ls_workload workload, size_t samples, ls_status mine);

/* The statistics bins that its outputs take. */
size_t ls_network_bins(const ls_network *network);

/* The `report` of a model that has none: the mean loss. */
void ls_network_report_loss(void *context, const ls_tally *tally, ls_values *values);

/* declare.c */

/* Keeps the rank's first failure, and halts at any. Returns `status`. */
ls_status ls_network_note(ls_network *network, ls_status status);

/* The failure kept, as this thread's last error. */
ls_status ls_network_outcome(const ls_network *network);

/* costs.c */

/* Fills costs[layers] as the option `balancing` says. */
ls_status ls_network_measure(ls_network *network, const ls_trainer *trainer, double *costs);

/* buffers.c */

/* What does not depend on the stages, and then the rest. */
ls_status ls_network_allocate_common(ls_network *network, const ls_trainer *trainer);
ls_status ls_network_allocate_stage(ls_network *network, const ls_trainer *trainer);

/* Zeroed memory for the gradients of a layer's parameters. It lasts until the worker's next call. */
void *const *ls_network_blank_gradients(const ls_network *network, const ls_layer *layer, size_t worker);

/* Points the layers at the set of weights in use. */
void ls_network_fetch_weights(const ls_network *network);

/* batch.c */

/* Whether this copy holds the unit that starts at that place in the batch. */
bool ls_network_holds_place(const ls_network *network, size_t place);

/* passes.c */

/* Collective. Gives every rank all the entries of a table, and halts all if any has. */
ls_status ls_network_share(ls_network *network, void *table, size_t entry_bytes);

/* Collective. These fail only if ranks cannot communicate. `finishing` tells the engine of each tensor. */
ls_status ls_network_forward(ls_network *network);
ls_status ls_network_backward(ls_network *network, bool finishing);

/* outputs.c */

/* Collective. Tallies the losses and, in training, starts the gradient of `weight` times their mean. */
ls_status ls_network_score(ls_network *network, double weight);

#endif

/* Strategies: how gradients and weights move between ranks. None changes a bit of the result.
 *
 * A strategy is a choice on independent axes, and a name is a preset in the process's registry. */
#ifndef LOCKSTEP_STRATEGY_H
#define LOCKSTEP_STRATEGY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Which ranks hold a parameter's summed gradient, optimizer state and average. */
typedef enum {
    LS_REPLICATED = 0, /**< All of them. */
    LS_SHARDED = 1,    /**< One for each element, in near-even shards. */
    LS_STAGED = 2,     /**< The same, among the ranks of its stage: see ls_engine_set_stage_count(). */
} ls_placement;

#define LS_BY_NODE_COUNT SIZE_MAX

typedef struct {
    size_t size;
    const char *name;
    const char *description; /**< One line, or NULL. */
    ls_placement placement;
    bool automatic; /**< ls_engine_start() chooses the placement, `overlap` and `node_first`. */
    bool overlap;   /**< Gradients leave in buckets during backward, not all at once after it. */
    /** Each node sums its own gradients before any cross to another. It needs LS_REPLICATED. */
    bool node_first;
    bool one_node;          /**< Refuses a launch on several nodes. */
    bool broadcast_buffers; /**< Sends the buffers before every step, and not only at the start. */
    /** Parameters may go without a gradient. They may if this is false too, but each is then named once in a
     *  warning. */
    bool find_unused_parameters;
    size_t bucket_bytes; /**< The most in a bucket under LS_REPLICATED. A larger tensor goes alone. */
    /** The same, in elements, under the other placements. With 0 each tensor goes alone. LS_BY_NODE_COUNT is
     *  0 on one node and 2^23 on several. */
    size_t reduce_buffer_size;
} ls_strategy_options;

/** Those of "ddp", without its name. */
#define LS_STRATEGY_DEFAULTS                                                                                 \
    {                                                                                                        \
        sizeof(ls_strategy_options), NULL, NULL, LS_REPLICATED, false, true, false, false, true, false,      \
            4 << 20, LS_BY_NODE_COUNT                                                                        \
    }

/** Fills *options, which is NULL or has its `size`, with the preset of that name; NULL is "auto". An unknown
 *  name is LS_ERR_INPUT, with a list of those that there are. The texts last as long as the process. */
LS_API ls_status ls_strategy_find(const char *name, ls_strategy_options *options);

/** The names in the registry, from 0, and then NULL. */
LS_API const char *ls_strategy_name(size_t index);

/** Adds a copy of a preset to the registry, from any thread. A name that is taken is LS_ERR_ARG. */
LS_API ls_status ls_strategy_register(const ls_strategy_options *options);

#ifdef __cplusplus
}
#endif
#endif

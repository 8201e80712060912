/* Making the choices that a strategy's options leave open. */
#include "engine/strategy/strategy.h"

enum { LARGE_BUFFER = 1 << 23, FEW_NODES = 4 };

/* Sharding moves no more bytes than replicating does, and it divides the pullbacks and the update among
 * the ranks. It loses only where every rank would send small messages to every other across the network,
 * or where the owner of a whole layer would hear from many nodes. */
static const char *fastest(const ls_strategy_options *strategy, const ls_world *world, size_t model_bytes) {
    const size_t ranks = ls_world_size(world), nodes = ls_world_node_count(world);
    if (ranks == 1) return model_bytes <= strategy->bucket_bytes ? "simple_ddp" : "ddp";
    return nodes > FEW_NODES || (nodes > 1 && ranks > 2 * nodes) ? "ddp2" : "ddp_sharded";
}

ls_status ls_strategy_settle(ls_strategy_options *strategy, const ls_world *world, size_t model_bytes) {
    const size_t nodes = ls_world_node_count(world);
    if (strategy->automatic) {
        ls_strategy_options chosen = LS_STRATEGY_DEFAULTS;
        LS_CHECK(ls_strategy_find(fastest(strategy, world, model_bytes), &chosen));
        chosen.broadcast_buffers = strategy->broadcast_buffers;
        chosen.find_unused_parameters = strategy->find_unused_parameters;
        chosen.bucket_bytes = strategy->bucket_bytes;
        chosen.reduce_buffer_size = strategy->reduce_buffer_size == LS_BY_NODE_COUNT
                                        ? strategy->bucket_bytes / sizeof(float)
                                        : strategy->reduce_buffer_size;
        *strategy = chosen;
    }

    if (strategy->reduce_buffer_size == LS_BY_NODE_COUNT)
        strategy->reduce_buffer_size = nodes > 1 ? LARGE_BUFFER : 0;
    if (strategy->one_node && nodes > 1)
        return ls_fail(LS_ERR_INPUT, "strategy %s is for one node, but there are %zu; use ddp2",
                       strategy->name, nodes);
    return LS_OK;
}

#include "engine/world/collectives/routes.h"

enum {
    BRANCHES = 4,
    /* Up to either size, a tree's few messages beat the many of cutting the data into slices. */
    TREE_BYTES = 16 << 10,
    TREE_BYTES_A_RANK = 1 << 10,
};

/* A tier is either the ranks of this node, or one rank from each node. */
typedef struct {
    ls_world *world;
    ls_request *request;
    bool across_nodes;
    size_t count, me;
    size_t top, top_rank; /* the place of a tree's root, and who stands there */
} tier;

static tier in_node(ls_world *world, ls_request *request, size_t top) {
    return (tier){.world = world,
                  .request = request,
                  .count = ls_world_local_size(world),
                  .me = ls_world_local_rank(world),
                  .top = top,
                  .top_rank = ls_rank_at(world, ls_world_node_rank(world), top)};
}

/* A lane is the ranks that have the same local rank. This is the lane of `top_rank` if every node has such
 * a rank, and otherwise lane 0. */
static size_t lane_of(const ls_world *world, size_t top_rank) {
    const size_t local_rank = world->members[top_rank].local_rank;
    return local_rank < world->lanes ? local_rank : 0;
}

static tier across_nodes(ls_world *world, ls_request *request, size_t top_rank) {
    return (tier){.world = world,
                  .request = request,
                  .across_nodes = true,
                  .count = world->node_count,
                  .me = ls_world_node_rank(world),
                  .top = ls_world_node_of(world, top_rank),
                  .top_rank = top_rank};
}

static size_t rank_in(const tier *ranks, size_t place) {
    const ls_world *world = ranks->world;
    if (place == ranks->top) return ranks->top_rank;
    return ranks->across_nodes ? ls_rank_at(world, place, lane_of(world, ranks->top_rank))
                               : ls_rank_at(world, ls_world_node_rank(world), place);
}

static void send_to(ls_world *world, ls_request *request, size_t rank, ls_byte_span data) {
    ls_port *port = &world->members[rank].out[LS_COLLECTIVES];
    ls_request_add(request, (ls_transfer){.port = port, .bytes = data.bytes, .size = data.size});
}

static void receive_from(ls_world *world, ls_request *request, size_t rank, ls_byte_span data, ls_fold fold) {
    ls_port *port = &world->members[rank].in[LS_COLLECTIVES];
    ls_request_add(request,
                   (ls_transfer){.port = port, .bytes = data.bytes, .size = data.size, .fold = fold});
}

/* A tree is laid out as a heap, whose index 0 is the top. */
static size_t my_heap_index(const tier *ranks) {
    return (ranks->me + ranks->count - ranks->top) % ranks->count;
}

static size_t rank_in_heap(const tier *ranks, size_t index) {
    return rank_in(ranks, (index + ranks->top) % ranks->count);
}

static void fold_up_tree(const tier *ranks, ls_byte_span data, ls_fold fold) {
    const size_t me = my_heap_index(ranks);
    for (size_t child = BRANCHES * me + 1; child <= BRANCHES * (me + 1) && child < ranks->count; child++)
        receive_from(ranks->world, ranks->request, rank_in_heap(ranks, child), data, fold);
    ls_request_end_round(ranks->request);

    if (me > 0) send_to(ranks->world, ranks->request, rank_in_heap(ranks, (me - 1) / BRANCHES), data);
    ls_request_end_round(ranks->request);
}

static void copy_down_tree(const tier *ranks, ls_byte_span data) {
    const size_t me = my_heap_index(ranks);
    if (me > 0)
        receive_from(ranks->world, ranks->request, rank_in_heap(ranks, (me - 1) / BRANCHES), data, NULL);
    ls_request_end_round(ranks->request);

    for (size_t child = BRANCHES * me + 1; child <= BRANCHES * (me + 1) && child < ranks->count; child++)
        send_to(ranks->world, ranks->request, rank_in_heap(ranks, child), data);
    ls_request_end_round(ranks->request);
}

/* The slice that a place owns. Slices are cut at cache lines, and so between elements. Places from
 * `owners` on get nothing. */
static ls_byte_span slice_of(ls_byte_span data, size_t place, size_t owners) {
    const size_t each = ls_round_up(ls_divide_up(data.size, owners), LS_ALIGNMENT);
    const size_t first = ls_min_size(place * each, data.size);
    return (ls_byte_span){(char *)data.bytes + first, ls_min_size(each, data.size - first)};
}

/* A reduce-scatter. Each rank starts with its next neighbour, so that no owner hears from all at once. */
static void fold_at_owners(const tier *ranks, ls_byte_span data, size_t owners, ls_fold fold) {
    for (size_t k = 1; k < ranks->count; k++) {
        const size_t to = (ranks->me + k) % ranks->count,
                     from = (ranks->me + ranks->count - k) % ranks->count;
        send_to(ranks->world, ranks->request, rank_in(ranks, to), slice_of(data, to, owners));
        receive_from(ranks->world, ranks->request, rank_in(ranks, from), slice_of(data, ranks->me, owners),
                     fold);
    }
    ls_request_end_round(ranks->request);
}

/* An all-gather. */
static void copy_from_owners(const tier *ranks, ls_byte_span data, size_t owners) {
    for (size_t k = 1; k < ranks->count; k++) {
        const size_t to = (ranks->me + k) % ranks->count,
                     from = (ranks->me + ranks->count - k) % ranks->count;
        send_to(ranks->world, ranks->request, rank_in(ranks, to), slice_of(data, ranks->me, owners));
        receive_from(ranks->world, ranks->request, rank_in(ranks, from), slice_of(data, from, owners), NULL);
    }
    ls_request_end_round(ranks->request);
}

static void all_reduce_by_tree(ls_world *world, ls_request *request, ls_byte_span data, ls_fold fold) {
    const tier node = in_node(world, request, 0), firsts = across_nodes(world, request, 0);
    fold_up_tree(&node, data, fold);
    if (node.me == 0) {
        fold_up_tree(&firsts, data, fold);
        copy_down_tree(&firsts, data);
    }
    copy_down_tree(&node, data);
}

/* Each lane takes one slice of its node's total across the nodes, so all of a node's ranks share the work. */
static void all_reduce_by_slices(ls_world *world, ls_request *request, ls_byte_span data, ls_fold fold) {
    const tier node = in_node(world, request, 0);
    fold_at_owners(&node, data, world->lanes, fold);
    if (node.me < world->lanes) {
        const tier lane = across_nodes(world, request, ls_rank_at(world, 0, node.me));
        const ls_byte_span mine = slice_of(data, node.me, world->lanes);
        fold_at_owners(&lane, mine, lane.count, fold);
        copy_from_owners(&lane, mine, lane.count);
    }
    copy_from_owners(&node, data, world->lanes);
}

void ls_route_all_reduce(ls_world *world, ls_request *request, ls_byte_span data, ls_fold fold) {
    if (data.size <= ls_max_size(TREE_BYTES, TREE_BYTES_A_RANK * world->size))
        all_reduce_by_tree(world, request, data, fold);
    else
        all_reduce_by_slices(world, request, data, fold);
}

void ls_route_broadcast(ls_world *world, ls_request *request, ls_byte_span data, size_t root) {
    const tier nodes = across_nodes(world, request, root);
    const size_t entry = rank_in(&nodes, nodes.me);
    if (entry == world->rank) copy_down_tree(&nodes, data);

    const tier node = in_node(world, request, world->members[entry].local_rank);
    copy_down_tree(&node, data);
}

/* The rank that hands the owner's slice to the others on a node. On the owner's own node, that is the
 * owner. */
static size_t relay_of(const ls_world *world, size_t owner, size_t node) {
    return ls_rank_at(world, node, world->members[owner].local_rank % ls_node_size(world, node));
}

void ls_route_gather(ls_world *world, ls_request *request, const ls_byte_span *slices) {
    const size_t me = world->rank, home = ls_world_node_rank(world);
    /* First each slice goes to one relay on every other node. */
    for (size_t k = 1; k < world->node_count; k++)
        send_to(world, request, relay_of(world, me, (home + k) % world->node_count), slices[me]);
    for (size_t owner = 0; owner < world->size; owner++)
        if (owner != me && relay_of(world, owner, home) == me)
            receive_from(world, request, owner, slices[owner], NULL);
    ls_request_end_round(request);

    /* Then the relays hand the slices round inside their nodes. */
    for (size_t owner = 0; owner < world->size; owner++) {
        const size_t relay = relay_of(world, owner, home);
        if (relay != me) receive_from(world, request, relay, slices[owner], NULL);
        for (size_t local = 0; relay == me && local < ls_node_size(world, home); local++)
            if (ls_rank_at(world, home, local) != me)
                send_to(world, request, ls_rank_at(world, home, local), slices[owner]);
    }
}

void ls_route_exchange(ls_world *world, ls_request *request, const ls_byte_span *sent,
                       const ls_byte_span *received) {
    for (size_t k = 1; k < world->size; k++) {
        const size_t to = (world->rank + k) % world->size,
                     from = (world->rank + world->size - k) % world->size;
        send_to(world, request, to, sent[to]);
        receive_from(world, request, from, received[from], NULL);
    }
}

#include "engine/world/members.h"

static void seat_members(ls_world *world, const size_t *job_ranks) {
    for (size_t rank = 0; rank < world->size; rank++) {
        ls_member *member = &world->members[rank];
        member->job_rank = job_ranks[rank];
        if (member->job_rank == world->job->presence.carrier.transport.rank) world->rank = rank;
        for (size_t stream = 0; stream < LS_STREAMS; stream++) {
            const int tag = (int)(world->number * LS_STREAMS + stream);
            member->out[stream] = (ls_port){.sends = true, .peer = member->job_rank, .tag = tag};
            member->in[stream] = (ls_port){.peer = member->job_rank, .tag = tag};
        }
    }
}

static ls_status find_nodes(ls_world *world) {
    /* Nodes are numbered in the order of their first ranks. */
    size_t *numbers; /* by key: 1 + the node */
    LS_CHECK(LS_ALLOC(numbers, world->job->presence.carrier.transport.world_size));

    size_t *sizes = world->node_starts + 1;
    for (ls_member *member = world->members; member < world->members + world->size; member++) {
        size_t *number = &numbers[world->job->node_keys[member->job_rank]];
        if (*number == 0) *number = ++world->node_count;
        member->node = *number - 1;
        member->local_rank = sizes[member->node]++;
    }
    free(numbers);

    world->lanes = world->size;
    for (size_t node = 0; node < world->node_count; node++) {
        world->lanes = ls_min_size(world->lanes, sizes[node]);
        world->node_starts[node + 1] += world->node_starts[node];
    }

    for (size_t rank = 0; rank < world->size; rank++) {
        const ls_member *member = &world->members[rank];
        world->by_node[world->node_starts[member->node] + member->local_rank] = rank;
    }
    return LS_OK;
}

ls_status ls_world_assemble(ls_job *job, size_t number, const size_t *job_ranks, size_t size,
                            ls_world **out) {
    *out = NULL;
    ls_world *world;
    LS_CHECK(LS_ALLOC(world, 1));
    *world = (ls_world){.job = job, .number = number, .size = size};

    ls_status status = LS_OK;
    LS_TRY(LS_POOL_ALLOC(&world->pool, world->members, size));
    LS_TRY(LS_POOL_ALLOC(&world->pool, world->by_node, size));
    LS_TRY(LS_POOL_ALLOC(&world->pool, world->node_starts, size + 1));
    seat_members(world, job_ranks);
    LS_TRY(find_nodes(world));

    job->worlds++;
    job->number_taken[number] = true;
    *out = world;
    return LS_OK;
done:
    ls_pool_release(&world->pool);
    free(world);
    return status;
}

size_t ls_world_rank(const ls_world *world) {
    return world->rank;
}

size_t ls_world_size(const ls_world *world) {
    return world->size;
}

bool ls_world_is_rank_zero(const ls_world *world) {
    return world->rank == 0;
}

size_t ls_world_threads(const ls_world *world) {
    return world->job->threads;
}

double ls_world_timeout(const ls_world *world) {
    return world->job->presence.timeout;
}

size_t ls_world_node_of(const ls_world *world, size_t rank) {
    return world->members[rank].node;
}

size_t ls_world_node_rank(const ls_world *world) {
    return ls_world_node_of(world, world->rank);
}

size_t ls_world_node_count(const ls_world *world) {
    return world->node_count;
}

size_t ls_world_local_rank(const ls_world *world) {
    return world->members[world->rank].local_rank;
}

size_t ls_world_local_size(const ls_world *world) {
    return ls_node_size(world, ls_world_node_rank(world));
}

void ls_world_sampler_arguments(const ls_world *world, bool by_node, size_t *replicas, size_t *replica) {
    *replicas = by_node ? world->node_count : world->size;
    *replica = by_node ? ls_world_node_rank(world) : world->rank;
}

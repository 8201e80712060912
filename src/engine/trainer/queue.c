#include "engine/trainer/queue.h"

#include "base/memory.h"

ls_status ls_unit_queue_open(ls_world *world, ls_unit_queue *queue) {
    if (queue->shared || ls_world_size(world) == 1 || ls_world_node_count(world) > 1) return LS_OK;
    LS_CHECK(ls_shared_create(world, sizeof *queue->next_ticket, &queue->shared));
    if (ls_shared_is_common(queue->shared)) queue->next_ticket = ls_shared_part(queue->shared, 0);
    return LS_OK;
}

void ls_unit_queue_release(ls_unit_queue *queue) {
    ls_shared_destroy(queue->shared);
}

bool ls_unit_queue_take(const ls_unit_queue *queue, size_t first, size_t count, size_t *place) {
    size_t seen = *queue->next_ticket;
    do {
        *place = ls_max_size(seen, first) - first;
        if (*place >= count) return false;
    } while (!atomic_compare_exchange_weak(queue->next_ticket, &seen, first + *place + 1));
    return true;
}

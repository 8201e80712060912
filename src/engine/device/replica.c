#include "engine/device/replica.h"

#include "engine/device/source.h"

static ls_status compile(ls_replica *replica) {
    static const char *const names[LS_ENGINE_KERNELS] = {[LS_ADD_TERMS] = "add_terms",
                                                         [LS_GATHER_GRADIENTS] = "gather_gradients",
                                                         [LS_DESCEND] = "descend",
                                                         [LS_MUON_BEGIN] = "muon_begin",
                                                         [LS_MUON_NORMALIZE] = "muon_normalize",
                                                         [LS_MUON_MULTIPLY] = "muon_multiply",
                                                         [LS_MUON_MOVE] = "muon_move"};
    ls_text source = {0};
    ls_engine_kernel_source(&source);
    ls_program *program = NULL;
    ls_status status = ls_text_status(&source);
    if (status == LS_OK) status = ls_program_compile(replica->device, ls_text_string(&source), &program);
    ls_text_release(&source);

    const size_t count = replica->arena->tiles > 0 ? LS_ENGINE_KERNELS : LS_MUON_BEGIN;
    for (size_t k = 0; k < count && status == LS_OK; k++)
        status = ls_program_kernel(program, names[k], LS_WORK_GROUP_THREADS, &replica->kernels[k]);
    return status;
}

ls_status ls_replica_open(ls_replica *replica, ls_pool *pool) {
    const ls_arena *arena = replica->arena;
    const ls_regions *at = &arena->regions;
    LS_CHECK(LS_POOL_ALLOC(pool, replica->table, (size_t)(at->faults - at->sum_jobs)));
    LS_CHECK(LS_POOL_ALLOC(pool, replica->term_counts, arena->shape.tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, replica->cursors, arena->shape.tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, replica->faults, arena->shape.tensor_count));
    LS_CHECK(LS_POOL_ALLOC(pool, replica->squares, arena->blocks));

    LS_CHECK(compile(replica));
    LS_CHECK(ls_buffer_create(replica->device, (size_t)at->end, &replica->buffer));
    ls_buffer_upload(replica->buffer, 0, arena->head, (size_t)at->values);
    replica->may_have_faults = true;
    return LS_OK;
}

void ls_replica_release(ls_replica *replica) {
    ls_buffer_destroy(replica->buffer);
}

static const ls_parameter *parameter_at(const ls_replica *replica, size_t p) {
    return &replica->arena->shape.optimizer->parameters[p];
}

static void send_array(const ls_replica *replica, size_t plane, size_t p, const void *array) {
    if (plane && array)
        ls_buffer_upload(replica->buffer, plane + replica->arena->in_plane[p], array,
                         ls_parameter_bytes(parameter_at(replica, p)));
}

static void fetch_array(const ls_replica *replica, size_t plane, size_t p, void *array) {
    if (plane && array)
        ls_buffer_download(array, replica->buffer, plane + replica->arena->in_plane[p],
                           ls_parameter_bytes(parameter_at(replica, p)));
}

void ls_replica_send_state(const ls_replica *replica) {
    const ls_arena *arena = replica->arena;
    for (size_t p = 0; p < arena->shape.optimizer->parameter_count; p++) {
        const ls_parameter *parameter = parameter_at(replica, p);
        send_array(replica, (size_t)arena->regions.values, p, parameter->raw.values);
        for (size_t kind = 0; kind < LS_STATE_KINDS; kind++)
            send_array(replica, ls_arena_plane(arena, kind), p, parameter->state[kind]);
    }
}

void ls_replica_fetch_weights(const ls_replica *replica) {
    const ls_arena *arena = replica->arena;
    for (size_t p = 0; p < arena->shape.optimizer->parameter_count; p++) {
        const ls_parameter *parameter = parameter_at(replica, p);
        fetch_array(replica, (size_t)arena->regions.values, p, parameter->raw.values);
        fetch_array(replica, (size_t)arena->regions.average, p, parameter->state[LS_STATE_AVERAGE]);
    }
}

void ls_replica_fetch_moments(const ls_replica *replica) {
    const ls_arena *arena = replica->arena;
    for (size_t p = 0; p < arena->shape.optimizer->parameter_count; p++) {
        const ls_parameter *parameter = parameter_at(replica, p);
        for (size_t kind = 0; kind < LS_STATE_KINDS && parameter->steps > 0; kind++)
            if (kind != LS_STATE_AVERAGE)
                fetch_array(replica, ls_arena_plane(arena, kind), p, parameter->state[kind]);
    }
}

void ls_replica_fetch_gradient(const ls_replica *replica, size_t parameter, void *whole) {
    fetch_array(replica, (size_t)replica->arena->regions.gradients, parameter, whole);
}

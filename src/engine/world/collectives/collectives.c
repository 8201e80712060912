/* The collectives that move bytes and add integers. Each opens with its description, then takes a route. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "engine/world/collectives/routes.h"

enum { SMALL_GATHER_BYTES = 1 << 10 }; /* from each rank */

static void fold_max_i8(void *restrict into, const void *restrict arrived, size_t size) {
    int8_t *ours = into;
    const int8_t *theirs = arrived;
    for (size_t i = 0; i < size; i++)
        ours[i] = (int8_t)(theirs[i] > ours[i] ? theirs[i] : ours[i]);
}

static void fold_max_i64(void *restrict into, const void *restrict arrived, size_t size) {
    int64_t *ours = into;
    const int64_t *theirs = arrived;
    for (size_t i = 0; i < size / sizeof *ours; i++)
        ours[i] = theirs[i] > ours[i] ? theirs[i] : ours[i];
}

/* It adds without sign, since a partial sum may overflow where the whole sum does not. */
static void fold_sum_i64(void *restrict into, const void *restrict arrived, size_t size) {
    uint64_t *ours = into;
    const uint64_t *theirs = arrived;
    for (size_t i = 0; i < size / sizeof *ours; i++)
        ours[i] += theirs[i];
}

static void fold_or(void *restrict into, const void *restrict arrived, size_t size) {
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)into)[i] |= ((const uint8_t *)arrived)[i];
}

static ls_status check_calls(ls_request *request) {
    return ls_calls_check(&request->calls, request->number);
}

static ls_request *open_with(ls_world *world, const char *format, va_list arguments) {
    ls_request *request = ls_alloc(1, sizeof *request);
    if (!request || world->size == 1) return request;

    ls_call *call = &request->calls.first;
    call->rank = world->rank;
    vsnprintf(call->text, sizeof call->text, format, arguments);
    request->call = *call;
    if (world->is_split) request->subworld_size = world->size;

    ls_route_all_reduce(world, request, (ls_byte_span){&request->calls, sizeof request->calls},
                        ls_calls_pool);
    ls_request_end_opening(request, check_calls);
    return request;
}

/* A request that so far only compares the ranks' descriptions, or NULL with the error recorded. */
LS_PRINTF(2) static ls_request *open_collective(ls_world *world, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ls_request *request = open_with(world, format, arguments);
    va_end(arguments);
    return request;
}

static ls_status start(ls_world *world, ls_request *planned, ls_request **request) {
    if (request) *request = NULL;
    if (!planned) return LS_ERR_MEMORY;
    return ls_pump_start(world->job->presence.pump, &world->collectives, planned, request);
}

ls_status ls_world_start_barrier(ls_world *world, ls_request **request) {
    return start(world, open_collective(world, "a barrier"), request);
}

ls_status ls_world_barrier(ls_world *world) {
    return ls_world_start_barrier(world, NULL);
}

ls_status ls_world_start_all_reduce(ls_world *world, ls_integer_reduction reduction, void *data, size_t count,
                                    ls_request **request) {
    static const struct {
        const char *name, *elements;
        size_t element_size;
        ls_fold fold;
    } reductions[] = {[LS_MAX_I8] = {"maximum", "bytes", 1, fold_max_i8},
                      [LS_MAX_I64] = {"maximum", "integers", 8, fold_max_i64},
                      [LS_SUM_I64] = {"sum", "integers", 8, fold_sum_i64}};

    if (request) *request = NULL;
    if (count == 0) return LS_OK;

    ls_request *planned = open_collective(world, "a %s of %zu %s", reductions[reduction].name, count,
                                          reductions[reduction].elements);
    const ls_byte_span bytes = {data, count * reductions[reduction].element_size};
    if (planned) ls_route_all_reduce(world, planned, bytes, reductions[reduction].fold);
    return start(world, planned, request);
}

ls_status ls_world_all_reduce(ls_world *world, ls_integer_reduction reduction, void *data, size_t count) {
    return ls_world_start_all_reduce(world, reduction, data, count, NULL);
}

/* Fails for a NULL buffer. It opens a collective first, or the other ranks would wait for ever. */
static ls_status refuse_null(ls_world *world, const char *call) {
    LS_CHECK(start(world, open_collective(world, "%s given a NULL buffer", call), NULL));
    return ls_fail(LS_ERR_ARG, "%s was given a NULL buffer", call);
}

ls_status ls_world_broadcast(ls_world *world, void *bytes, size_t size, size_t root) {
    if (size && !bytes) return refuse_null(world, "a broadcast");
    ls_request *planned = open_collective(world, "a broadcast of %zu bytes from rank %zu", size, root);
    if (planned && root < world->size) ls_route_broadcast(world, planned, (ls_byte_span){bytes, size}, root);
    LS_CHECK(start(world, planned, NULL));
    return root < world->size
               ? LS_OK
               : ls_fail(LS_ERR_ARG, "cannot broadcast from rank %zu of %zu", root, world->size);
}

ls_status ls_world_exchange(ls_world *world, const ls_byte_span *sent, const ls_byte_span *received,
                            ls_request **request) {
    const size_t me = world->rank;
    if (world->size == 1 && sent[me].size != received[me].size) {
        if (request) *request = NULL;
        return ls_fail(LS_ERR_ARG, "the lengths in an exchange of slices do not match");
    }

    if (sent[me].size && sent[me].size == received[me].size && sent[me].bytes != received[me].bytes)
        memmove(received[me].bytes, sent[me].bytes, sent[me].size);

    ls_request *planned = open_collective(world, "an exchange of slices");
    /* Each slice's weight is added by its sender and subtracted by its receiver, so the sizes agree if the
     * balance is 0. */
    for (size_t rank = 0; planned && rank < world->size; rank++)
        planned->calls.balance +=
            ls_call_weight(me, rank, sent[rank].size) - ls_call_weight(rank, me, received[rank].size);
    if (planned) ls_route_exchange(world, planned, sent, received);
    return start(world, planned, request);
}

static void route_gather(ls_world *world, ls_request *planned, const ls_byte_span *slices) {
    /* Rank 0 subtracts its weight once for each other rank, so the sizes agree if the balance is 0. */
    uint64_t weight = 0;
    for (size_t rank = 0; rank < world->size; rank++)
        weight += ls_call_weight(rank, rank, slices[rank].size);
    planned->calls.balance = world->rank == 0 ? (1 - world->size) * weight : weight;
    ls_route_gather(world, planned, slices);
}

ls_status ls_world_gather_slices(ls_world *world, const ls_byte_span *slices, ls_request **request) {
    ls_request *planned = open_collective(world, "a gather of slices");
    if (planned) route_gather(world, planned, slices);
    return start(world, planned, request);
}

static void route_rows(ls_world *world, ls_request *planned, void *all, size_t size) {
    ls_byte_span *rows;
    planned->out_of_memory |= LS_ALLOC(rows, world->size) != LS_OK;
    if (!rows) return;

    for (size_t rank = 0; rank < world->size; rank++)
        rows[rank] = (ls_byte_span){(char *)all + rank * size, size};
    route_gather(world, planned, rows);
    free(rows);
}

/* Small rows go through an all-reduce with OR, each rank's among zeros. That tree takes fewer messages
 * than one to every node. */
ls_status ls_world_all_gather(ls_world *world, const void *mine, size_t size, void *all) {
    if (size && !(mine && all)) return refuse_null(world, "a gather");
    ls_request *planned = open_collective(world, "a gather of %zu bytes from each rank", size);
    if (planned && size) {
        if (size <= SMALL_GATHER_BYTES) {
            memset(all, 0, world->size * size);
            ls_route_all_reduce(world, planned, (ls_byte_span){all, world->size * size}, fold_or);
        } else
            route_rows(world, planned, all, size);
        memcpy((char *)all + world->rank * size, mine, size);
    }
    return start(world, planned, NULL);
}

static ls_status find_maximum(ls_world *world, ls_request *planned, int64_t *values, size_t count) {
    if (planned)
        ls_route_all_reduce(world, planned, (ls_byte_span){values, count * sizeof *values}, fold_max_i64);
    return start(world, planned, NULL);
}

ls_status ls_world_all(ls_world *world, bool mine, bool *decision) {
    int64_t refused = !mine;
    LS_CHECK(find_maximum(world, open_collective(world, "a decision by all"), &refused, 1));
    *decision = !refused;
    return LS_OK;
}

ls_status ls_world_any(ls_world *world, bool mine, bool *decision) {
    int64_t accepted = mine;
    LS_CHECK(find_maximum(world, open_collective(world, "a decision by any"), &accepted, 1));
    *decision = accepted;
    return LS_OK;
}

ls_status ls_world_meet(ls_world *world, ls_status mine, const char *format, ...) {
    struct {
        ls_status status;
        ls_host host;
        char message[LS_ERROR_CAPACITY];
    } failure = {.status = mine};
    if (mine != LS_OK) {
        failure.host = ls_host_here();
        snprintf(failure.message, sizeof failure.message, "%s", ls_last_error());
    }

    va_list arguments;
    va_start(arguments, format);
    ls_request *planned = open_with(world, format, arguments);
    va_end(arguments);

    /* The lowest failing rank has the largest mark, so the maximum finds it. */
    enum { FIRST_FAILURE, ANY_SUCCESS };
    int64_t marks[] = {[FIRST_FAILURE] = mine == LS_OK ? 0 : (int64_t)(world->size - world->rank),
                       [ANY_SUCCESS] = mine == LS_OK};
    const ls_status status = find_maximum(world, planned, marks, LS_COUNT(marks));

    if (status == LS_ERR_COMM && mine == LS_ERR_COMM) return ls_raise(mine, failure.message);
    if (status != LS_OK && mine != LS_OK)
        return ls_fail(status, "%s, after this failure: %s", ls_last_error(), failure.message);
    if (status != LS_OK || marks[FIRST_FAILURE] == 0) return status;

    const size_t first = world->size - (size_t)marks[FIRST_FAILURE];
    LS_CHECK(ls_world_broadcast(world, &failure, sizeof failure, first));

    if (marks[ANY_SUCCESS])
        return ls_fail(failure.status, "%s (on rank %zu, host %s)", failure.message, first,
                       failure.host.text);
    return ls_raise(failure.status, failure.message);
}

ls_status ls_world_agree(ls_world *world, ls_status mine) {
    return ls_world_meet(world, mine, "an agreement on the outcome of local work");
}

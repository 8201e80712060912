#include "cases.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/world/shared.h"
#include "engine/world/transport/request.h"
#include "support/check.h"

/* Nothing, a tree's worth, a few slots of a ring, and over one message of a transport. */
static const size_t SIZES[] = {0, 1, 1000, 70001, 1100003};
enum { LARGEST = 1100003, MOST_RANKS = 8 };

static uint8_t byte_of(size_t source, size_t i) {
    return (uint8_t)(source * 37 + i + (i >> 8) + (i >> 16) + 1);
}

static void *filled(ls_pool *pool, size_t source, size_t size) {
    uint8_t *bytes = ls_pool_alloc(pool, size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = byte_of(source, i);
    return bytes;
}

static void expect_filled(const void *bytes, size_t source, size_t size) {
    size_t wrong = 0;
    for (size_t i = 0; i < size; i++)
        wrong += ((const uint8_t *)bytes)[i] != byte_of(source, i);
    assert_int_equal(wrong, 0);
}

static size_t size_between(size_t from, size_t to) {
    return SIZES[(from * 3 + to * 2 + 4) % LS_COUNT(SIZES)];
}

static void check_broadcasts(ls_world *world, ls_pool *pool) {
    const size_t me = ls_world_rank(world);
    for (size_t root = 0; root < ls_world_size(world); root++) {
        const size_t size = size_between(root, 0), copied = size_between(root, 3);
        void *bytes = filled(pool, me, size), *copy;
        assert_ok(ls_world_broadcast(world, bytes, size, root));
        expect_filled(bytes, root, size);
        size_t copy_size;
        assert_ok(ls_world_broadcast_copy(world, me == root ? filled(pool, me, copied) : NULL,
                                          me == root ? copied : 5, root, &copy, &copy_size));
        assert_int_equal(copy_size, copied);
        expect_filled(copy, root, copied);
        free(copy);
    }
}

static void check_gathers(ls_world *world, ls_pool *pool) {
    const size_t me = ls_world_rank(world), ranks = ls_world_size(world);
    for (const size_t *size = SIZES; *size < LARGEST; size++) {
        char *all = filled(pool, 99, ranks * *size);
        assert_ok(ls_world_all_gather(world, filled(pool, me, *size), *size, all));
        for (size_t rank = 0; rank < ranks; rank++)
            expect_filled(all + rank * *size, rank, *size);
    }
    size_t counts[MOST_RANKS], at = 0;
    void *all;
    assert_ok(ls_world_all_gather_uneven(world, filled(pool, me, 2 * size_between(me, 0)),
                                         size_between(me, 0), 2, &all, counts));
    for (size_t rank = 0; rank < ranks; at += 2 * counts[rank++]) {
        assert_int_equal(counts[rank], size_between(rank, 0));
        expect_filled((char *)all + at, rank, 2 * counts[rank]);
    }
    free(all);
}

static void check_exchange(ls_world *world, ls_pool *pool) {
    const size_t me = ls_world_rank(world), ranks = ls_world_size(world);
    ls_byte_span sent[MOST_RANKS], received[MOST_RANKS];
    for (size_t rank = 0; rank < ranks; rank++) {
        sent[rank] =
            (ls_byte_span){filled(pool, me * ranks + rank, size_between(me, rank)), size_between(me, rank)};
        received[rank] =
            (ls_byte_span){ls_pool_alloc(pool, size_between(rank, me), 1), size_between(rank, me)};
    }
    assert_ok(ls_world_exchange(world, sent, received, NULL));
    for (size_t rank = 0; rank < ranks; rank++)
        expect_filled(received[rank].bytes, rank * ranks + me, received[rank].size);
}

/* All are under way at once, and are waited for in the opposite order. */
static void check_integer_reductions(ls_world *world, ls_pool *pool) {
    static const size_t counts[] = {1, 2049, 300001};
    const int64_t me = (int64_t)ls_world_rank(world), ranks = (int64_t)ls_world_size(world);
    for (const size_t *count = counts; count < counts + LS_COUNT(counts); count++) {
        int64_t *sums = ls_pool_alloc(pool, *count, 8), *highs = ls_pool_alloc(pool, *count, 8);
        int8_t *bytes = ls_pool_alloc(pool, *count, 1);
        for (int64_t i = 0; i < (int64_t)*count; i++) {
            sums[i] = (me - 1) * i * 1000003;
            highs[i] = i % ranks == me ? -i : INT64_MIN;
            bytes[i] = (int8_t)(i % ranks == me ? i % 200 - 100 : -128);
        }

        ls_request *requests[3];
        assert_ok(ls_world_start_all_reduce(world, LS_SUM_I64, sums, *count, &requests[0]));
        assert_ok(ls_world_start_all_reduce(world, LS_MAX_I64, highs, *count, &requests[1]));
        assert_ok(ls_world_start_all_reduce(world, LS_MAX_I8, bytes, *count, &requests[2]));
        for (size_t k = LS_COUNT(requests); k-- > 0;)
            assert_ok(ls_request_wait(requests[k]));

        size_t wrong = 0;
        for (int64_t i = 0; i < (int64_t)*count; i++)
            wrong += sums[i] != ranks * (ranks - 3) / 2 * i * 1000003 || highs[i] != -i ||
                     bytes[i] != i % 200 - 100;
        assert_int_equal(wrong, 0);
    }
}

/* Around a circle, with a collective between the sends and their receives. */
static void check_messages(ls_world *world, ls_pool *pool) {
    const size_t me = ls_world_rank(world), ranks = ls_world_size(world), before = (me + ranks - 1) % ranks;
    if (ranks == 1) return;
    ls_request *sends[LS_COUNT(SIZES)];
    for (size_t k = 0; k < LS_COUNT(SIZES); k++)
        assert_ok(
            ls_world_send(world, (me + 1) % ranks, filled(pool, me + k, SIZES[k]), SIZES[k], &sends[k]));
    assert_ok(ls_world_barrier(world));
    void *bytes = ls_pool_alloc(pool, LARGEST, 1);
    for (size_t k = 0; k < LS_COUNT(SIZES); k++) {
        assert_ok(ls_world_receive(world, before, bytes, SIZES[k], NULL));
        expect_filled(bytes, before + k, SIZES[k]);
    }
    for (size_t k = 0; k < LS_COUNT(SIZES); k++)
        assert_ok(ls_request_wait(sends[k]));
}

void check_bytes(ls_world *world) {
    static void (*const checks[])(ls_world *, ls_pool *) = {check_broadcasts, check_gathers, check_exchange,
                                                            check_integer_reductions, check_messages};
    assert_in_range(ls_world_size(world), 1, MOST_RANKS);
    for (size_t i = 0; i < LS_COUNT(checks); i++) {
        ls_pool pool = {0};
        checks[i](world, &pool);
        ls_pool_release(&pool);
    }
}

static void check_decisions(ls_world *world) {
    const bool is_last = ls_world_rank(world) + 1 == ls_world_size(world);
    bool decision;
    assert_ok(ls_world_all(world, true, &decision));
    assert_true(decision);
    assert_ok(ls_world_all(world, !is_last, &decision));
    assert_false(decision);
    assert_ok(ls_world_any(world, is_last, &decision));
    assert_true(decision);
    assert_ok(ls_world_any(world, false, &decision));
    assert_false(decision);
}

/* Rank r gave r elements, and gets the sum over ranks of their gradients. */
static void check_gather_backward(ls_world *world) {
    const size_t me = ls_world_rank(world), ranks = ls_world_size(world);
    size_t counts[MOST_RANKS], total = 0;
    float all[MOST_RANKS * MOST_RANKS], mine[MOST_RANKS];
    for (size_t rank = 0; rank < ranks; total += rank++) {
        counts[rank] = rank;
        for (size_t i = 0; i < rank; i++)
            all[total + i] = (float)((me + 1) * (10 * rank + i));
    }
    assert_ok(ls_world_all_gather_backward(world, LS_F32, all, counts, mine));
    for (size_t i = 0; i < me; i++)
        assert_int_equal(mine[i], ranks * (ranks + 1) / 2 * (10 * me + i));
}

void check_reductions(ls_world *world) {
    const size_t me = ls_world_rank(world), ranks = ls_world_size(world);
    /* Added in any order as floats, the ones would be lost beside the pair that cancels. */
    float terms[11], sums[LS_COUNT(terms)];
    for (size_t i = 0; i < LS_COUNT(terms); i++) {
        const size_t place = (me + i) % ranks;
        terms[i] = ranks > 2 && place == 0 ? 1e30F : ranks > 2 && place == ranks - 1 ? -1e30F : (float)i;
    }
    const float kept = terms[1];
    assert_ok(ls_world_reduce(world, "SUM", LS_COUNT(terms), LS_F32, terms, LS_F32, sums));
    assert_true(terms[1] == kept);
    assert_ok(ls_world_reduce(world, me % 2 ? "avg" : "Mean", LS_COUNT(terms), LS_F32, terms, LS_F32, terms));
    for (size_t i = 0; i < LS_COUNT(terms); i++) {
        assert_true(sums[i] == (float)(i * (ranks > 2 ? ranks - 2 : ranks)));
        assert_true(terms[i] == sums[i] / (float)ranks);
    }

    int32_t number = (int32_t)me, highest;
    double mean;
    assert_ok(ls_world_reduce(world, "max", 1, LS_I32, &number, LS_I32, &highest));
    assert_int_equal(highest, ranks - 1);
    assert_ok(ls_world_reduce(world, "mean", 1, LS_I32, &number, LS_F64, &mean));
    assert_true(mean == (double)(ranks - 1) / 2);
    assert_ok(ls_world_reduce(world, "sum", 0, LS_I32, NULL, LS_I32, NULL));
    check_decisions(world);
    check_gather_backward(world);
}

static void check_disagreements(ls_world *world) {
    const size_t me = ls_world_rank(world), ranks = ls_world_size(world);
    const bool odd_one = me == ranks - 1;
    int64_t values[2 * MOST_RANKS] = {0};
    assert_fails(odd_one ? ls_world_barrier(world) : ls_world_broadcast(world, values, 8, 0), LS_ERR_ARG,
                 "rank 0 is in a broadcast of 8 bytes from rank 0, but rank");
    assert_fails(ls_world_broadcast(world, values, 8, me), LS_ERR_ARG,
                 "but rank 1 is in a broadcast of 8 bytes from rank 1");
    assert_fails(ls_world_broadcast(world, values, 8, odd_one ? 99 : 0), LS_ERR_ARG, "from rank 99");
    assert_fails(ls_world_broadcast(world, odd_one ? NULL : values, 8, 0), LS_ERR_ARG, "NULL buffer");
    assert_fails(ls_world_all_gather(world, &me, odd_one ? 0 : 8, values), LS_ERR_ARG, "a gather of 0 bytes");
    assert_fails(ls_world_all_reduce(world, LS_SUM_I64, values, odd_one ? 2 : 1), LS_ERR_ARG, "a sum of 2");
    assert_fails(ls_world_reduce(world, odd_one ? "median" : "sum", 1, LS_I64, values, LS_I64, values),
                 LS_ERR_ARG, "'median'");
    assert_fails(ls_world_reduce(world, "sum", 1, LS_I64, values, odd_one ? LS_I32 : LS_I64, values),
                 LS_ERR_ARG, "the sum of int64 is int64, not int32 (on rank");
    values[0] = INT64_MAX;
    assert_fails(ls_world_reduce(world, "sum", 1, LS_I64, values, LS_I64, values), LS_ERR_NUMERIC,
                 "overflows");

    ls_byte_span slices[MOST_RANKS], others[MOST_RANKS];
    for (size_t rank = 0; rank < ranks; rank++) {
        slices[rank] = (ls_byte_span){&values[rank], odd_one && rank == 0 ? 4 : 8};
        others[rank] = (ls_byte_span){&values[MOST_RANKS + rank], 8};
    }
    assert_fails(ls_world_gather_slices(world, slices, NULL), LS_ERR_ARG, "disagree on the lengths");
    assert_fails(ls_world_exchange(world, slices, others, NULL), LS_ERR_ARG, "disagree on the lengths");

    for (size_t size = 0; me == 0 && size < 3; size++)
        assert_ok(ls_world_send(world, ranks - 1, "ab", size, NULL));
    if (!odd_one) return;
    assert_fails(ls_world_receive(world, 0, values, 1, NULL), LS_ERR_ARG,
                 "sent 0 bytes where 1 were expected");
    assert_fails(ls_world_receive(world, 0, values, 0, NULL), LS_ERR_ARG,
                 "sent 1 bytes where 0 were expected");
    assert_ok(ls_world_receive(world, 0, values, 2, NULL));
    assert_memory_equal(values, "ab", 2);
}

void check_misuse(ls_world *world) {
    const size_t ranks = ls_world_size(world);
    double value = 0;
    void *copy;
    assert_fails(ls_world_broadcast(world, &value, 8, ranks), LS_ERR_ARG, "cannot broadcast from rank");
    assert_fails(ls_world_broadcast_copy(world, &value, 8, ranks, &copy, &(size_t){0}), LS_ERR_ARG,
                 "cannot broadcast from rank");
    assert_null(copy);
    assert_fails(ls_world_reduce(world, "median", 1, LS_F64, &value, LS_F64, &value), LS_ERR_ARG,
                 "there is no reduction 'median'");
    assert_fails(ls_world_send(world, ranks, &value, 8, NULL), LS_ERR_ARG, "cannot send to rank");
    if (ranks > 1) check_disagreements(world);
}

static void check_splits(ls_world *world) {
    const size_t me = ls_world_rank(world), ranks = ls_world_size(world);
    ls_world *reversed, *half;
    assert_ok(ls_world_split(world, 7, ranks - me, &reversed));
    assert_int_equal(ls_world_rank(reversed), ranks - 1 - me);
    assert_int_equal(ls_world_node_count(reversed), ls_world_node_count(world));
    assert_ok(ls_world_split(reversed, me / 3, 0, &half));
    assert_int_equal(ls_world_size(half), ls_min_size(3, ranks - me / 3 * 3));
    assert_int_equal(ls_world_rank(half), ls_world_size(half) - 1 - me % 3);
    assert_int_equal(ls_world_threads(half), ls_world_threads(world));

    /* Two groups' collectives may start in either order. */
    ls_world *order[] = {me % 2 ? world : reversed, me % 2 ? reversed : world};
    ls_request *first;
    assert_ok(ls_world_start_barrier(order[0], &first));
    assert_ok(ls_world_barrier(order[1]));
    assert_ok(ls_request_wait(first));
    ls_world_destroy(reversed);
    check_bytes(half);
    ls_world_destroy(half);
}

void check_world(ls_world *world) {
    check_misuse(world);
    check_bytes(world);
    check_reductions(world);
    check_splits(world);
}

void check_background(ls_world *world) {
    enum { COUNT = 400000 };
    int64_t *ones = ls_alloc(COUNT, sizeof *ones);
    ones[COUNT - 1] = 1;
    ls_request *request;
    assert_ok(ls_world_start_all_reduce(world, LS_SUM_I64, ones, COUNT, &request));
    /* The flag is read directly, since a call might do the work. The limit only ends a failed test. */
    for (const double began = ls_now(); request && !atomic_load(&request->done);) {
        assert_true(ls_now() - began < 60);
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    assert_ok(ls_request_wait(request));
    assert_int_equal(ones[COUNT - 1], ls_world_size(world));
    free(ones);
}

void check_shared_memory(ls_world *world, bool shares) {
    const size_t me = ls_world_rank(world);
    ls_shared *shared;
    assert_ok(ls_shared_create(world, (me + 1) * 5000, &shared));
    ((char *)ls_shared_part(shared, me))[(me + 1) * 5000 - 1] += (char)(me + 1);
    assert_ok(ls_world_barrier(world));
    for (size_t rank = 0; rank < ls_world_size(world); rank++) {
        const char *part = ls_shared_part(shared, rank);
        assert_int_equal(part != NULL, rank == me || (shares && ls_world_node_of(world, rank) ==
                                                                    ls_world_node_rank(world)));
        if (part) assert_int_equal(part[(rank + 1) * 5000 - 1], rank + 1);
    }
    ls_shared_destroy(shared);
}

static const char *const NUMBERS[] = {"TEST_NUMBER_0", "TEST_NUMBER_1", "TEST_NUMBER_2"};

void announce_nodes(void) {
    for (size_t i = 0; i < LS_COUNT(NUMBERS); i++)
        setenv(NUMBERS[i], strrchr(NUMBERS[i], '_') + 1, 1);
}

ls_world_options options_on_node(char digit, ls_cluster *cluster) {
    *cluster =
        (ls_cluster){sizeof *cluster, "the test", NULL, NUMBERS[1], NUMBERS[0], NUMBERS[digit - '0'], NULL};
    return (ls_world_options){sizeof(ls_world_options), .threads = 1, .cluster = cluster};
}

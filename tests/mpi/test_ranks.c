/* Usage: test_ranks FOLDER RANKS THREADS. Every rank runs every case.
 * One rank of one thread leaves its results in FOLDER, and every other launch must reproduce their bytes. */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"
#include "toy.h"

static ls_world *world;
static size_t rank, ranks;
static const char *folder;

static void expect_same_bytes(const char *name, const void *bytes, size_t size) {
    char path[4096], *expected;
    size_t expected_size;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (ranks == 1 && ls_world_threads(world) == 1) assert_ok(ls_file_write(path, bytes, size));
    assert_ok(ls_file_read(path, 1 << 24, &expected, &expected_size));
    assert_int_equal(size, expected_size);
    assert_memory_equal(bytes, expected, size);
    free(expected);
}

TEST(bytes_reach_every_rank) {
    assert_int_equal(ls_world_size(world), ranks);
    assert_int_equal(ls_launcher_rank(), rank);
    assert_ok(ls_world_barrier(world));

    static size_t numbers[300000]; /* several chunks */
    for (size_t i = 0; i < LS_COUNT(numbers); i++)
        numbers[i] = i + rank;
    assert_ok(ls_world_broadcast(world, numbers, sizeof numbers, ranks - 1));
    for (size_t i = 0; i < LS_COUNT(numbers); i++)
        assert_int_equal(numbers[i], i + ranks - 1);
    assert_fails(ls_world_broadcast(world, numbers, 1, ranks), LS_ERR_ARG, "cannot broadcast from rank");

    assert_ok(ls_world_all_gather(world, &(size_t){rank * rank}, sizeof(size_t), numbers));
    for (size_t r = 0; r < ranks; r++)
        assert_int_equal(numbers[r], r * r);
}

TEST(all_learn_the_lowest_failed_rank) {
    assert_ok(ls_world_agree(world, LS_OK));
    const size_t first = ranks / 2;
    const ls_status mine =
        rank < first ? LS_OK : ls_fail(rank == first ? LS_ERR_INPUT : LS_ERR_IO, "file %zu", rank);
    char expected[64] = "file 0";
    if (first > 0) snprintf(expected, sizeof expected, "file %zu (on rank %zu, host ", first, first);
    assert_int_equal(ls_world_agree(world, mine), LS_ERR_INPUT);
    assert_memory_equal(ls_last_error(), expected, strlen(expected) + (first == 0));
}

static void count_message(void *context, ls_log_level level, const char *message) {
    (void)level, (void)message;
    ++*(int *)context;
}

TEST(only_the_first_rank_logs) {
    int messages = 0;
    ls_set_log_handler(count_message, &messages);
    ls_log(LS_LOG_WARNING, "once");
    ls_set_log_handler(NULL, NULL);
    assert_int_equal(messages, rank == 0);
}

TEST(statistics_merge_over_ranks) {
    ls_statistics *statistics;
    assert_ok(ls_statistics_create(3, &statistics));
    ls_random random;
    ls_random_seed(&random, 4);
    for (size_t i = 0; i < 100; i++) {
        const double value = ldexp(ls_random_normal(&random), (int)(i % 60)) - 1e3;
        if (i % ranks == rank) assert_ok(ls_statistics_add(statistics, i == 7, &value, 1, LS_KEEP_NAN));
    }
    assert_ok(ls_statistics_merge_ranks(statistics, world));
    assert_near(ls_statistics_get(statistics, 0, 3, LS_STAT_COUNT), 100, 0);
    int64_t *words;
    assert_ok(LS_ALLOC(words, ls_statistics_state_words(statistics)));
    ls_statistics_get_state(statistics, words);
    expect_same_bytes("statistics", words, ls_statistics_state_words(statistics) * sizeof *words);
    free(words);
    ls_statistics_destroy(statistics);
}

static void expect_same_run(const char *name, size_t batch, size_t accumulation, bool pooled) {
    toy *run = toy_create();
    run->raw.bias[0] = (double)rank; /* the first rank's weights win */
    run->optimizer.kind = LS_ADAMW;
    run->optimizer.weight_decay = 0.1;
    run->engine_options.clipping = LS_CLIP_NORM;
    run->engine_options.clip_limit = 0.5;
    run->options.global_batch = batch;
    run->options.accumulation = accumulation;
    run->options.log_every_n_steps = 2;
    run->options.csv_path = scratch_path("metrics.csv");
    toy_start(run, world);
    if (pooled) assert_ok(ls_trainer_pool_units(run->trainer));
    assert_ok(ls_trainer_track_best(run->trainer, "val1/loss", LS_MINIMIZE));
    assert_ok(ls_trainer_fit(run->trainer));
    assert_ok(ls_trainer_test(run->trainer));

    const toy_weights weights[] = {run->raw, toy_weights_in_use(run)};
    assert_near(run->raw.never[0], 1.5, 0);
    assert_true(run->raw.rare[0] != 0);
    expect_same_bytes(name, weights, sizeof weights);

    char *log = NULL, log_name[64];
    size_t size;
    assert_int_equal(ls_file_read(run->options.csv_path, 1 << 20, &log, &size) == LS_OK, rank == 0);
    snprintf(log_name, sizeof log_name, "%s.csv", name);
    if (rank == 0) expect_same_bytes(log_name, log, size);
    free(log);
    toy_destroy(run);
}

TEST(training_gives_the_same_bytes_with_uneven_batches_and_idle_ranks) {
    for (int pooled = 0; pooled < 2; pooled++) {
        expect_same_run("batch_of_4", 4, 1, pooled);
        expect_same_run("batch_of_1", 1, 1, pooled);
        expect_same_run("accumulated", 3, 3, pooled);
    }
}

static bool can_pool(void) {
    return ranks_share_memory(world) && ls_world_threads(world) == 1;
}

static ls_status (*run_toy_unit)(void *, const ls_unit *);
static int ledger; /* a file of all ranks, with a byte for each unit that has begun */
static size_t own_units;

static size_t units_begun(void) {
    return (size_t)lseek(ledger, 0, SEEK_END);
}

/* The first rank stalls until its step's units have all begun, which a deal would not let them. */
static ls_status run_stalling_unit(void *context, const ls_unit *unit) {
    if (unit->stage != LS_STAGE_TRAIN) return run_toy_unit(context, unit);
    const size_t due = (ls_trainer_progress(((toy *)context)->trainer)->steps + 1) * TOY_SAMPLES;
    own_units++;
    assert_int_equal(write(ledger, ".", 1), 1);
    for (const double began = ls_now(); rank == 0 && units_begun() < due; usleep(1000))
        assert_true(ls_now() - began < 60);
    return run_toy_unit(context, unit);
}

TEST(pooled_units_go_round_a_stalled_rank) {
    if (!can_pool()) skip();
    char path[4096];
    snprintf(path, sizeof path, "%s/ledger_of_%zu", folder, ranks);
    ledger = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    toy *dealt = toy_create(), *run = toy_create();
    dealt->options.global_batch = run->options.global_batch = TOY_SAMPLES;
    run_toy_unit = run->model.run_unit;
    run->model.run_unit = run_stalling_unit;
    toy_start(dealt, world);
    toy_start(run, world);
    assert_ok(ls_trainer_pool_units(run->trainer));
    assert_ok(ls_trainer_fit(dealt->trainer));
    assert_ok(ls_trainer_fit(run->trainer));

    const size_t steps = ls_trainer_progress(run->trainer)->steps;
    assert_int_equal(units_begun(), steps * TOY_SAMPLES);
    assert_true(rank > 0 || own_units <= steps);
    assert_memory_equal(&run->raw, &dealt->raw, sizeof run->raw);
    close(ledger);
    toy_destroy(dealt);
    toy_destroy(run);
}

static ls_status run_failing_unit(void *context, const ls_unit *unit) {
    return unit->samples[0] % 2 ? ls_raise(LS_ERR_INPUT, "it is odd") : run_toy_unit(context, unit);
}

/* The toy's dearest samples are 4, 9, 14 and 19. Being late, the first rank mostly fails after the 9. */
static ls_status begin_late(void *context, const ls_step *step) {
    (void)context, (void)step;
    if (rank == 0) usleep(2000);
    return LS_OK;
}

TEST(of_pooled_units_that_fail_the_first_is_named) {
    if (!can_pool()) skip();
    for (int attempt = 0; attempt < 20; attempt++) {
        toy *run = toy_create();
        run->options.global_batch = TOY_SAMPLES;
        run->options.shuffle = false;
        run_toy_unit = run->model.run_unit;
        run->model.run_unit = run_failing_unit;
        run->model.begin_step = begin_late;
        toy_start(run, world);
        assert_ok(ls_trainer_pool_units(run->trainer));
        assert_fails(ls_trainer_fit(run->trainer), LS_ERR_INPUT, "training sample 9: it is odd");
        toy_destroy(run);
    }
}

/* Tensor t has a term every t-th step, so the rare ones are forgotten in between. The last step has so many
 * terms that the totals travel unpacked. */
TEST(tensors_that_come_and_go_are_summed_exactly) {
    enum { STEPS = 140, COUNT = 300 };
    const size_t periods[] = {1, 3, 64, 65, 66, 139};
    static float weights[LS_COUNT(periods)][COUNT];
    ls_engine *engine;
    assert_ok(ls_engine_create(world, NULL, &engine));
    for (size_t t = 0; t < LS_COUNT(periods); t++)
        assert_ok(ls_engine_declare_parameter(engine, (char[]){(char)('a' + t), 0}, LS_F32, 1,
                                              &(size_t){COUNT}, weights[t], NULL));
    assert_ok(ls_engine_start(engine));

    for (size_t step = 0; step < STEPS; step++) {
        const size_t terms = step + 1 < STEPS ? 2 : 33000;
        float term[COUNT] = {0};
        term[step * 7 % COUNT] = ldexpf(65535, (int)(step % 5) * 16 - 32);

        assert_ok(ls_engine_begin_step(engine));
        for (size_t t = 0; t < LS_COUNT(periods); t++)
            for (size_t unit = 0; step % periods[t] == 0 && unit < terms; unit++)
                if ((unit + step) % ranks == rank) assert_ok(ls_engine_add_gradient(engine, 0, t, term));
        assert_ok(ls_engine_reduce(engine, LS_OK));

        term[step * 7 % COUNT] *= (float)terms;
        for (size_t t = 0; t < LS_COUNT(periods); t++) {
            float sum[COUNT];
            const ls_status status = ls_engine_consolidate(engine, t, "gradient", sum, NULL);
            assert_int_equal(status, step % periods[t] == 0 ? LS_OK : LS_ERR_ARG);
            if (status == LS_OK) assert_memory_equal(sum, term, sizeof term);
        }
        assert_ok(ls_engine_update(engine));
    }
    ls_engine_destroy(engine);
}

TEST(one_ranks_clock_stops_all_at_one_step) {
    toy *run = toy_create();
    run->options.max_seconds = rank == ranks - 1 ? 0 : 1e9;
    toy_start(run, world);
    assert_ok(ls_trainer_fit(run->trainer));
    assert_int_equal(ls_trainer_progress(run->trainer)->stop_reason, LS_STOP_MAX_TIME);
    assert_int_equal(ls_trainer_progress(run->trainer)->steps, 1);
    toy_destroy(run);
}

/* The weights must be those of a sound run that stops after `steps`. */
static void expect_failure(toy_fault fault, ls_stage stage, size_t steps, ls_status status, const char *text,
                           bool pooled) {
    toy *sound = toy_create(), *run = toy_create();
    sound->options.shuffle = run->options.shuffle = false;
    sound->options.max_steps = steps;
    run->fault = fault != TOY_OBSERVER_FAILS || rank == ranks - 1 ? fault : TOY_SOUND;
    run->fault_stage = stage;
    run->fault_sample = 4;
    toy_start(sound, world);
    toy_start(run, world);
    if (pooled) assert_ok(ls_trainer_pool_units(run->trainer));
    assert_ok(ls_trainer_fit(sound->trainer));
    assert_fails(ls_trainer_fit(run->trainer), status, text);
    assert_memory_equal(&run->raw, &sound->raw, sizeof run->raw);
    toy_destroy(sound);
    toy_destroy(run);
}

TEST(a_failure_on_one_rank_ends_all_and_spares_the_weights) {
    for (int pooled = 0; pooled < 2; pooled++) {
        expect_failure(TOY_UNIT_FAILS, LS_STAGE_TRAIN, 1, LS_ERR_INPUT, "training sample 4: it is broken",
                       pooled);
        expect_failure(TOY_UNIT_FAILS, LS_STAGE_VALIDATE, 6, LS_ERR_INPUT,
                       "validation set 0, sample 4: it is broken", pooled);
        expect_failure(TOY_GRADIENT_IS_NAN, LS_STAGE_TRAIN, 1, LS_ERR_NUMERIC,
                       "epoch 0, step 2: training sample 4: the gradient of low is not finite", pooled);
        expect_failure(TOY_PULLBACK_IS_NAN, LS_STAGE_TRAIN, 0, LS_ERR_NUMERIC,
                       "gradient of scale is not finite", pooled);
        expect_failure(TOY_OBSERVER_FAILS, LS_STAGE_TRAIN, 1, LS_ERR_IO, "the observer is broken", pooled);
    }
}

TEST(a_full_disk_under_the_log_ends_all) {
    toy *run = toy_create();
    run->options.csv_path = "/dev/full";
    toy_start(run, world);
    assert_fails(ls_trainer_fit(run->trainer), LS_ERR_IO, "cannot write /dev/full");
    toy_destroy(run);
}

TEST(ranks_that_declare_different_tensors_are_told) {
    if (ranks == 1) skip();
    float values[2] = {0};
    ls_engine *engine;
    assert_ok(ls_engine_create(world, NULL, &engine));
    assert_ok(
        ls_engine_declare_parameter(engine, "w", LS_F32, 1, &(size_t){rank == 1 ? 2 : 1}, values, NULL));
    assert_fails(ls_engine_start(engine), LS_ERR_ARG,
                 "parameter w float32[1] in place of parameter w float32[2] (on rank 1, host ");
    ls_engine_destroy(engine);
}

TEST(a_second_world_is_refused_if_more_ranks_are_announced_than_join) {
    setenv("TORCHELASTIC_RUN_ID", "test", 1);
    setenv("WORLD_SIZE", "64", 1);
    ls_world *second;
    assert_fails(ls_world_create(NULL, &second), LS_ERR_INPUT, "torchrun announces 64 ranks");
    unsetenv("TORCHELASTIC_RUN_ID");
    ls_world_destroy(world_with_threads(1));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_reach_every_rank),
        cmocka_unit_test(all_learn_the_lowest_failed_rank),
        cmocka_unit_test(only_the_first_rank_logs),
        cmocka_unit_test(statistics_merge_over_ranks),
        cmocka_unit_test(training_gives_the_same_bytes_with_uneven_batches_and_idle_ranks),
        cmocka_unit_test(pooled_units_go_round_a_stalled_rank),
        cmocka_unit_test(of_pooled_units_that_fail_the_first_is_named),
        cmocka_unit_test(tensors_that_come_and_go_are_summed_exactly),
        cmocka_unit_test(one_ranks_clock_stops_all_at_one_step),
        cmocka_unit_test(a_failure_on_one_rank_ends_all_and_spares_the_weights),
        cmocka_unit_test(a_full_disk_under_the_log_ends_all),
        cmocka_unit_test(ranks_that_declare_different_tensors_are_told),
        cmocka_unit_test(a_second_world_is_refused_if_more_ranks_are_announced_than_join),
    };
    if (argc != 4) return 2;
    folder = argv[1];
    ranks = strtoul(argv[2], NULL, 10);
    world = world_with_threads(strtoul(argv[3], NULL, 10));
    rank = ls_world_rank(world);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_world_destroy(world);
    return failures;
}

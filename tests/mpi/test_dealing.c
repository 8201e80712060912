/* Usage: test_dealing TRIALS. A seeded property: random tensors, dealt at random to ranks and threads under a
 * random strategy, give the bytes that each rank gets on its own from one flat sum. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/dtype.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/team.h"
#include "base/text.h"
#include "support/check.h"
#include "toy.h"

/* Two groups share the parameter SHARED. Each makes one working weight, which its owner may make for all. */
enum { MATRIX, SHARED, LEFT, RIGHT, PARAMETERS = 9, DERIVED = PARAMETERS, TENSORS = DERIVED + 2 };
enum { STEPS = 4, MOST_UNITS = 7, MOST_ELEMENTS = 9000, THREADS = 2 };

/* The streams of random choices. Those before STRATEGY decide the result, and the rest only the launch. */
enum { SHAPE, OPTION, UNITS, TERM, STRATEGY, DEAL, MANNER };

typedef struct {
    uint64_t seed;
    ls_world *world;
    bool varies; /* false for the reference */
    size_t stages, step;
    size_t counts[TENSORS];
    ls_dtype dtypes[TENSORS];
    double values[PARAMETERS][MOST_ELEMENTS];
    double working[2];
    ls_engine *engine;
    size_t units[MOST_UNITS], unit_count; /* this rank's */
    ls_text record;
} trial;

static ls_world *world, *alone;
static size_t trials;
static atomic_size_t loads;

static size_t choose(const trial *run, uint64_t stream, uint64_t which, size_t choices) {
    return ls_random_derive(ls_random_derive(run->seed, stream), which) % choices;
}

static size_t stage_of(const trial *run, size_t tensor) {
    return (tensor > RIGHT && tensor < DERIVED ? tensor : 1) % run->stages;
}

static void prepare(void *context, size_t group, const void *const *values) {
    trial *run = context;
    run->working[group] = ls_real_get(run->dtypes[SHARED], values[0], run->counts[SHARED] - 1) +
                          ls_real_get(run->dtypes[LEFT + group], values[1], 0);
}

static void save(void *context, size_t group, void *bytes) {
    *(double *)bytes = ((const trial *)context)->working[group];
}

static void load(void *context, size_t group, const void *bytes) {
    ((trial *)context)->working[group] = *(const double *)bytes;
    loads++;
}

static void pullback(void *context, size_t group, const void *const *values, const void *const *derived,
                     void *const *gradients) {
    const trial *run = context;
    const size_t members[] = {SHARED, LEFT + group}, from = DERIVED + group;
    for (size_t k = 0; k < LS_COUNT(members); k++)
        for (size_t i = 0; i < run->counts[members[k]]; i++) {
            const double slope = ls_real_get(run->dtypes[from], derived[0], i * 31 % run->counts[from]);
            ls_real_set(run->dtypes[members[k]], gradients[k], i,
                        slope * ls_real_get(run->dtypes[members[k]], values[k], i));
        }
}

static void create_engine(trial *run) {
    static const char *const names[] = {"auto", "simple_ddp", "ddp", "ddp_sharded", "ddp2", "pipeline"};
    static const size_t sizes[] = {0, 1, 1000, 20000, 60000, LS_BY_NODE_COUNT};
    ls_strategy_options strategy = LS_STRATEGY_DEFAULTS;
    assert_ok(ls_strategy_find(names[run->varies ? run->seed % LS_COUNT(names) : 1], &strategy));
    strategy.bucket_bytes = strategy.reduce_buffer_size = sizes[choose(run, STRATEGY, 0, LS_COUNT(sizes))];

    const ls_loss_scaler_options scaler = {sizeof scaler, 4096, 3, 0.125, 2};
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.strategy_options = &strategy;
    options.clipping = (ls_clipping)choose(run, OPTION, 0, 3);
    options.clip_limit = 0.5;
    options.ema_decay = 0.9 * (double)choose(run, OPTION, 1, 2);
    options.gradient_format = (ls_wire_format)(choose(run, OPTION, 2, 4) % 3);
    options.weight_format = (ls_wire_format)(choose(run, OPTION, 3, 4) % 3);
    options.loss_scaler = choose(run, OPTION, 4, 3) ? NULL : &scaler;
    assert_ok(ls_engine_create(run->world, &options, &run->engine));

    run->stages = 1;
    if (strategy.placement != LS_STAGED) return;
    for (run->stages = 1 + choose(run, STRATEGY, 1, 4); ls_world_size(run->world) % run->stages;)
        run->stages--;
    assert_ok(ls_engine_set_stage_count(run->engine, run->stages));
}

static void declare_tensor(trial *run, size_t t) {
    static const size_t counts[] = {1, 7, 256, 257, 1000, 3001, MOST_ELEMENTS};
    const char name[] = {(char)('a' + t), 0};
    run->counts[t] = t == MATRIX ? 600 : counts[choose(run, SHAPE, t, LS_COUNT(counts))];
    run->dtypes[t] = choose(run, SHAPE, TENSORS + t, 4) ? LS_F32 : LS_F64;
    if (t >= DERIVED) {
        assert_ok(ls_engine_declare_derived(run->engine, name, run->dtypes[t], run->counts[t], NULL));
    } else {
        for (size_t i = 0; i < run->counts[t]; i++) /* only the first rank's count */
            ls_real_set(run->dtypes[t], run->values[t], i, sin((double)(i + t + ls_world_rank(run->world))));
        const size_t rows = t == MATRIX ? 6 : 1, shape[] = {rows, run->counts[t] / rows};
        assert_ok(
            ls_engine_declare_parameter(run->engine, name, run->dtypes[t], 2, shape, run->values[t], NULL));
    }
    assert_ok(ls_engine_set_stage(run->engine, t, stage_of(run, t)));
}

static void start(trial *run) {
    create_engine(run);
    for (size_t t = 0; t < TENSORS; t++)
        declare_tensor(run, t);
    for (size_t g = 0; g < 2; g++) {
        const ls_group_options group = {
            sizeof group, (size_t[]){SHARED, LEFT + g}, 2, (size_t[]){DERIVED + g}, 1, run, prepare,
            pullback};
        assert_ok(ls_engine_declare_group(run->engine, &group));
        if (run->varies && choose(run, STRATEGY, 2 + g, 4))
            assert_ok(ls_engine_share_prepared(run->engine, g, sizeof(double), save, load));
    }
    ls_optimizer_options other = LS_OPTIMIZER_DEFAULTS;
    other.kind = choose(run, OPTION, 5, 2) ? LS_MUON : LS_SGD;
    other.momentum = 0.9;
    assert_ok(ls_engine_add_optimizer(run->engine, &other, (size_t[]){MATRIX}, 1, NULL));
    assert_ok(ls_engine_start(run->engine));
}

/* Blocks lie far apart in size, and some are zero. The terms depend on the weights, so stale ones show. */
static void fill_term(const trial *run, uint64_t key, size_t t, void *term) {
    const bool grouped = t >= DERIVED || (t >= SHARED && t <= RIGHT);
    const void *weights = grouped ? NULL : ls_engine_weights(run->engine, t);
    double scale = 0;
    for (size_t i = 0; i < run->counts[t]; i++) {
        const size_t drop = i % 256 ? 0 : 1 + choose(run, TERM, ls_random_derive(key, i), 50);
        if (drop) scale = drop > 40 ? 0 : ldexp(ls_engine_loss_scale(run->engine), 4 - (int)drop);
        const double weight = weights ? ls_real_get(run->dtypes[t], weights, i) : run->working[t % 2];
        ls_real_set(run->dtypes[t], term, i, scale * (weight + (double)((key + i) * 7919 % 1009) / 503 - 1));
    }
}

static ls_status run_unit(void *context, size_t index, size_t worker) {
    const trial *run = context;
    const size_t unit = run->step * MOST_UNITS + run->units[index];
    const size_t stride = run->varies && choose(run, MANNER, unit, 4) == 0 ? 4 : TENSORS - 1;
    for (size_t k = 1; k <= TENSORS; k++) { /* mostly last to first, as backward goes */
        const size_t t = k * stride % TENSORS, key = unit * TENSORS + t;
        if (stage_of(run, t) != ls_world_rank(run->world) % run->stages) continue;
        if (choose(run, TERM, key, 4) == 0) {
            if (run->varies && run->unit_count == 1) LS_CHECK(ls_engine_finish_tensor(run->engine, t));
            continue;
        }
        double own[MOST_ELEMENTS];
        void *term = own;
        if (run->varies && choose(run, MANNER, key, 3))
            LS_CHECK(ls_engine_borrow_gradient(run->engine, worker, t, &term));
        fill_term(run, key, t, term);
        LS_CHECK(ls_engine_add_gradient(run->engine, worker, t, term));
    }
    return LS_OK;
}

/* Some units may be accumulated before the rank says how many more will come. */
static void run_units(trial *run) {
    const size_t copy = ls_world_rank(run->world) / run->stages,
                 copies = ls_world_size(run->world) / run->stages;
    const size_t units = 1 + choose(run, UNITS, run->step, run->step % 2 ? MOST_UNITS : 3);
    const bool in_turn = choose(run, DEAL, run->step, 2);
    run->unit_count = 0;
    for (size_t u = 0; u < units; u++)
        if ((in_turn ? u % copies : choose(run, DEAL, STEPS + run->step * MOST_UNITS + u, copies)) == copy)
            run->units[run->unit_count++] = u;
    size_t early = run->varies ? choose(run, MANNER, 1000 + run->step + copy, 6) / 4 : MOST_UNITS;
    for (; early > 0 && run->unit_count > 1; early--) {
        assert_ok(run_unit(run, run->unit_count - 1, 0));
        run->unit_count--;
    }
    if (run->varies) assert_ok(ls_engine_expect_units(run->engine, run->unit_count));
    assert_ok(ls_team_run(run->varies ? THREADS : 1, run->unit_count, run_unit, run));
}

static void record_array(trial *run, size_t p, const void *values) {
    ls_text_append(&run->record, values, run->counts[p] * ls_dtype_size(run->dtypes[p]));
}

static void record_state(trial *run, const char *state) {
    for (size_t p = 0, steps; p < PARAMETERS; p++) {
        double whole[MOST_ELEMENTS];
        if (ls_engine_consolidate(run->engine, p, state, whole, &steps) != LS_OK) continue;
        ls_text_printf(&run->record, "%s %zu %zu", state, p, steps);
        record_array(run, p, whole);
    }
}

static void take_step(trial *run) {
    assert_ok(ls_engine_freeze(run->engine, choose(run, OPTION, 6, PARAMETERS), run->step == 1));
    assert_ok(ls_engine_begin_step(run->engine));
    run_units(run);
    assert_ok(ls_engine_reduce(run->engine, LS_OK));
    ls_text_printf(&run->record, "%d %a", ls_engine_overflowed(run->engine),
                   ls_engine_loss_scale(run->engine));
    for (size_t i = 0; ls_engine_unused_parameter(run->engine, i); i++)
        ls_text_printf(&run->record, "%s", ls_engine_unused_parameter(run->engine, i));
    if (run->step + 2 >= STEPS) record_state(run, "gradient");
    assert_ok(ls_engine_update(run->engine));
    if (run->step == 1) assert_ok(ls_engine_keep_best(run->engine));
}

static ls_text record_trial(uint64_t seed, bool varies) {
    static trial run;
    run = (trial){.seed = seed, .world = varies ? world : alone, .varies = varies};
    start(&run);
    for (; run.step < STEPS; run.step++)
        take_step(&run);
    record_state(&run, seed % 2 ? "exp_avg_sq" : "weights");
    for (ls_weights which = LS_WEIGHTS_RAW; which <= LS_WEIGHTS_BEST; which++) {
        assert_ok(ls_engine_use_weights(run.engine, which));
        for (size_t p = 0; p < PARAMETERS; p++)
            record_array(&run, p, ls_engine_weights(run.engine, p));
    }
    ls_engine_destroy(run.engine);
    assert_ok(ls_text_status(&run.record));
    return run.record;
}

TEST(any_dealing_under_any_strategy_gives_the_same_bytes) {
    for (uint64_t seed = 0; seed < trials; seed++) {
        ls_text expected = record_trial(seed, false), actual = record_trial(seed, true);
        if (actual.length != expected.length || memcmp(actual.bytes, expected.bytes, actual.length) != 0)
            fail_msg("seed %d differs on rank %zu", (int)seed, ls_world_rank(world));
        ls_text_release(&expected);
        ls_text_release(&actual);
    }
    const bool can_share = ranks_share_memory(world);
    assert_int_equal(loads > 0, can_share);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_dealing_under_any_strategy_gives_the_same_bytes)};
    if (argc != 2) return 2;
    trials = strtoul(argv[1], NULL, 10);
    world = world_with_threads(THREADS);
    if (ls_world_split(world, ls_world_rank(world), 0, &alone) != LS_OK) return 1;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_world_destroy(alone);
    ls_world_destroy(world);
    return failures;
}

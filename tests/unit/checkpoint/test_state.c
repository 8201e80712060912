/* Your loop: every kind of the engine's state goes through a checkpoint, from any launch to any other. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "scenario.h"

/* On three ranks, each shard of the wide one is still more than one slice of a transfer. */
enum { WIDE = 800001, ROWS = 6, COLUMNS = 5, STEPS = 6 };
enum { TENSOR_WIDE, TENSOR_MATRIX, TENSOR_LATE, TENSORS };

typedef struct {
    float wide[WIDE], matrix[ROWS * COLUMNS];
    double late[3];
    int64_t visits; /* a buffer that only the last stage moves */
    int64_t step;
} model;

typedef struct {
    model now;
    size_t width;
    ls_world *world;
    ls_engine *engine;
    ls_schedule *schedule;
    size_t stages;
} loop;

static void declare(loop *run) {
    ls_engine *engine = run->engine;
    model *now = &run->now;
    assert_ok(ls_engine_declare_parameter(engine, "wide", LS_F32, 1, &run->width, now->wide, NULL));
    assert_ok(ls_engine_declare_parameter(engine, "matrix", LS_F32, 2, (size_t[]){ROWS, COLUMNS}, now->matrix,
                                          NULL));
    assert_ok(ls_engine_declare_parameter(engine, "late", LS_F64, 1, (size_t[]){3}, now->late, NULL));
    assert_ok(ls_engine_declare_buffer(engine, "visits", LS_I64, 1, &now->visits));
    assert_ok(ls_engine_declare_state(engine, "step", LS_I64, 1, &now->step));
    ls_optimizer_options muon = LS_OPTIMIZER_DEFAULTS;
    muon.kind = LS_MUON;
    muon.momentum = 0.9;
    assert_ok(ls_engine_add_optimizer(engine, &muon, (size_t[]){TENSOR_MATRIX}, 1, NULL));
    assert_ok(ls_engine_freeze(engine, TENSOR_LATE, true));
    if (run->stages == 1) return;
    assert_ok(ls_engine_set_stage_count(engine, run->stages));
    assert_ok(ls_engine_set_stage(engine, TENSOR_MATRIX, run->stages - 1));
}

static loop *open_loop(launch how, size_t width, ls_optimizer_kind kind) {
    loop *run;
    assert_ok(LS_ALLOC(run, 1));
    run->world = how.world;
    run->width = width;
    run->stages = strcmp(how.strategy, "pipeline") == 0 ? ls_world_size(how.world) : 1;

    ls_optimizer_options optimizer = LS_OPTIMIZER_DEFAULTS;
    optimizer.kind = kind;
    optimizer.amsgrad = kind == LS_ADAM;
    ls_loss_scaler_options scaler = LS_LOSS_SCALER_DEFAULTS;
    scaler.growth_interval = 3;

    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.strategy = how.strategy;
    options.optimizer = &optimizer;
    options.loss_scaler = &scaler;
    options.weight_format = LS_WIRE_BFLOAT16;
    options.ema_decay = 0.9;

    assert_ok(ls_engine_create(how.world, &options, &run->engine));
    declare(run);
    assert_ok(ls_engine_start(run->engine));

    ls_schedule_options cycle = LS_SCHEDULE_DEFAULTS;
    cycle.kind = LS_SCHEDULE_ONE_CYCLE;
    cycle.period = 10;
    cycle.max_learning_rate = 0.1;
    assert_ok(ls_schedule_create(run->engine, 0, &cycle, &run->schedule));
    return run;
}

static void close_loop(loop *run) {
    ls_schedule_destroy(run->schedule);
    ls_engine_destroy(run->engine);
    free(run);
}

static void add_gradient(const loop *run, size_t tensor, const float *weights, size_t count) {
    static float gradient[WIDE];
    const float scale = run->now.step == 1 ? INFINITY : (float)ls_engine_loss_scale(run->engine);
    for (size_t i = 0; i < count; i++)
        gradient[i] = scale * (weights[i] + (float)((i + (size_t)run->now.step) % 7) - 3.5F);
    assert_ok(ls_engine_add_gradient(run->engine, 0, tensor, gradient));
}

static void take_step(loop *run) {
    ls_engine *engine = run->engine;
    model *now = &run->now;
    const size_t rank = ls_world_rank(run->world);
    if (now->step == 3) assert_ok(ls_engine_freeze(engine, TENSOR_LATE, false));
    assert_ok(ls_engine_begin_step(engine));
    const double scale = ls_engine_loss_scale(engine);
    if (rank == 0) add_gradient(run, TENSOR_WIDE, now->wide, run->width);
    if (rank == 0)
        assert_ok(
            ls_engine_add_gradient(engine, 0, TENSOR_LATE, (double[]){scale, -scale, scale * now->late[0]}));
    if (rank == run->stages - 1) add_gradient(run, TENSOR_MATRIX, now->matrix, LS_COUNT(now->matrix));
    if (rank % run->stages == run->stages - 1) now->visits++;
    assert_ok(ls_engine_reduce(engine, LS_OK));
    assert_ok(ls_engine_update(engine));
    assert_ok(ls_schedule_step(run->schedule, 0));
    if (++now->step == 3) assert_ok(ls_engine_keep_best(engine));
}

static ls_status load(const loop *run, const char *path) {
    ls_checkpoint *checkpoint;
    LS_CHECK(ls_checkpoint_open(run->world, path, &checkpoint));
    const ls_status status = checkpoint ? ls_engine_load(run->engine, checkpoint) : LS_OK;
    ls_checkpoint_close(checkpoint);
    return status;
}

static void assert_same_arrays(const char *path, const char *reference) {
    ls_safetensors *found, *expected;
    size_t count, expected_count;
    assert_ok(ls_safetensors_read(path, &found));
    assert_ok(ls_safetensors_read(reference, &expected));
    const ls_named_array *arrays = ls_safetensors_arrays(found, &count);
    ls_safetensors_arrays(expected, &expected_count);
    assert_int_equal(count, expected_count);
    for (size_t i = 0; i + 1 < count; i++) /* the checksum covers the run's name too */
        if (memcmp(arrays[i].values, stored(expected, "%s", arrays[i].name)->values,
                   ls_array_bytes(&arrays[i])) != 0)
            fail_msg("%s differs", arrays[i].name);
    assert_int_equal(*(int64_t *)stored(found, "buffer/visits")->values, STEPS);
    assert_int_equal(*(int64_t *)stored(found, "engine/steps_of/late")->values, 3);
    assert_int_equal(stored(found, "max_exp_avg_sq/wide")->count, stored(found, "best/wide")->count);
    ls_safetensors_destroy(found);
    ls_safetensors_destroy(expected);
}

static void save_straight_run(size_t width, const char *path) {
    loop *run = open_loop((launch){lone_rank, "ddp"}, width, LS_ADAM);
    while (run->now.step < STEPS)
        take_step(run);
    assert_ok(ls_engine_save(run->engine, path));
    close_loop(run);
}

static void relay(size_t width, const launch *launches, size_t count, const char *path) {
    for (size_t k = 0; k < count; k++) {
        if (!launches[k].world) continue;
        loop *run = open_loop(launches[k], width, LS_ADAM);
        ls_checkpoint_folder *folder;
        assert_ok(ls_checkpoint_folder_open(run->world, path, 1, &folder));
        assert_ok(load(run, path));
        assert_int_equal(run->now.step, k * STEPS / count);
        while ((size_t)run->now.step < (k + 1) * STEPS / count)
            take_step(run);
        assert_ok(ls_checkpoint_folder_save(folder, run->engine));
        ls_checkpoint_folder_close(folder);
        close_loop(run);
    }
    if (!ls_world_is_rank_zero(all_ranks)) return;
    assert_string_equal(files_in(path), "step-000000005.ckpt "); /* one step overflowed */
    save_straight_run(width, scratch_path("straight.ckpt"));
    char last[512];
    snprintf(last, sizeof last, "%s/step-000000005.ckpt", path);
    assert_same_arrays(last, scratch_path("straight.ckpt"));
}

TEST(each_step_on_another_launch_gives_the_same_checkpoint) {
    const launch launches[STEPS] = {everyone("ddp_sharded"),
                                    launch_number(1),
                                    everyone("pipeline"),
                                    launch_number(0),
                                    {launch_number(1).world, "ddp_sharded"},
                                    everyone("pipeline")};
    relay(3001, launches, STEPS, scratch_path("narrow"));
}

TEST(shards_larger_than_a_slice_travel_whole) {
    relay(WIDE, (launch[]){everyone("ddp_sharded"), everyone("ddp_sharded")}, 2, scratch_path("wide"));
}

TEST(loading_takes_a_running_engine_back) {
    const char *early = scratch_path("early.ckpt"), *path = scratch_path("again.ckpt");
    loop *run = open_loop(everyone("ddp_sharded"), 700, LS_ADAM);
    assert_ok(ls_engine_save(run->engine, early));
    for (int round = 0; round < 2; round++) {
        assert_ok(load(run, early));
        while (run->now.step < STEPS)
            take_step(run);
    }
    assert_fails(ls_engine_save(run->engine, scratch_path("nowhere/a.ckpt")), LS_ERR_IO, "No such file");
    assert_ok(ls_engine_save(run->engine, path));
    close_loop(run);
    if (!ls_world_is_rank_zero(all_ranks)) return;
    save_straight_run(700, early);
    assert_same_arrays(path, early);
}

TEST(notes_and_state_reach_every_rank_without_an_engine) {
    const char *path = scratch_path("noted.ckpt");
    loop *run = open_loop(everyone("ddp"), 10, LS_ADAM);
    take_step(run);
    assert_ok(ls_engine_set_note(run->engine, "config", "old"));
    if (ls_world_is_rank_zero(all_ranks))
        assert_ok(ls_engine_set_note(run->engine, "config", "lr: 0.1\n\xff"));
    assert_fails(ls_engine_declare_state(run->engine, "step", LS_I64, 1, &run->now.step), LS_ERR_ARG,
                 "twice");
    assert_ok(ls_engine_save(run->engine, path));
    double added_later = 42;
    assert_ok(ls_engine_declare_state(run->engine, "added later", LS_F64, 1, &added_later));
    assert_ok(load(run, path));
    assert_true(added_later == 42);
    close_loop(run);

    ls_checkpoint *checkpoint;
    size_t count;
    assert_ok(ls_checkpoint_open(all_ranks, path, &checkpoint));
    assert_string_equal(ls_checkpoint_note(checkpoint, "config"), "lr: 0.1\n\xff");
    assert_null(ls_checkpoint_note(checkpoint, "other"));
    assert_int_equal(*(const int64_t *)ls_checkpoint_state(checkpoint, "step", LS_I64, &count), 1);
    assert_int_equal(count, 1);
    assert_null(ls_checkpoint_state(checkpoint, "step", LS_F64, &count));
    assert_int_equal(ls_checkpoint_get_position(checkpoint)->steps, 1);
    ls_checkpoint_close(checkpoint);
}

TEST(another_model_or_optimizer_is_refused_and_nothing_changes) {
    const char *path = scratch_path("other.ckpt");
    loop *run = open_loop(everyone("ddp"), 10, LS_ADAM);
    take_step(run);
    assert_ok(ls_engine_save(run->engine, path));
    close_loop(run);
    run = open_loop(everyone("ddp"), 11, LS_ADAM);
    assert_fails(load(run, path), LS_ERR_INPUT,
                 "its weights/wide is float32 [10], but this run's is float32 [11]");
    assert_true(run->now.step == 0 && run->now.matrix[0] == 0);
    take_step(run);
    close_loop(run);
    run = open_loop(everyone("ddp"), 10, LS_SGD);
    assert_fails(load(run, path), LS_ERR_INPUT, "engine/optimizer/0/kind");
    close_loop(run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_on_another_launch_gives_the_same_checkpoint),
        cmocka_unit_test(shards_larger_than_a_slice_travel_whole),
        cmocka_unit_test(loading_takes_a_running_engine_back),
        cmocka_unit_test(notes_and_state_reach_every_rank_without_an_engine),
        cmocka_unit_test(another_model_or_optimizer_is_refused_and_nothing_changes),
    };
    return cmocka_run_group_tests(tests, make_launches, destroy_launches);
}

#include "rig.h"

#include "toy.h"

ls_world *lone_world, *worlds[3];
size_t world_count;

void rig_init(rig *run, const char *strategy, void *context) {
    *run = (rig){.optimizer = LS_OPTIMIZER_DEFAULTS,
                 .strategy = LS_STRATEGY_DEFAULTS,
                 .engine_options = LS_ENGINE_DEFAULTS,
                 .network_options = LS_NETWORK_DEFAULTS,
                 .model = LS_TRAINER_MODEL_DEFAULTS,
                 .options = LS_TRAINER_DEFAULTS};
    run->optimizer.kind = LS_SGD;
    assert_ok(ls_strategy_find(strategy, &run->strategy));
    run->strategy.bucket_bytes = sizeof(double);
    run->engine_options.strategy_options = &run->strategy;
    run->engine_options.optimizer = &run->optimizer;
    run->network_options.dtype = LS_F64;
    run->network_options.sync_batch_norm = true;
    run->network_options.context = run->model.context = run->options.observer_context = context;
    run->options.shuffle = false;
    run->options.max_epochs = run->options.log_every_n_steps = 1;
}

void rig_open(rig *run, ls_world *world) {
    assert_ok(ls_engine_create(world, &run->engine_options, &run->engine));
    assert_ok(ls_network_create(run->engine, &run->network_options, &run->network));
    run->model.network = run->network;
}

ls_status rig_start(rig *run) {
    return ls_trainer_create(run->engine, &run->model, &run->options, &run->trainer);
}

void rig_close(rig *run) {
    ls_trainer_destroy(run->trainer);
    ls_network_destroy(run->network);
    ls_engine_destroy(run->engine);
}

double rig_value(const rig *run, const char *name) {
    double value = 0;
    assert_true(ls_values_get(ls_trainer_progress(run->trainer)->values, name, &value));
    return value;
}

int make_worlds(void **state) {
    (void)state;
    ls_world *all = world_with_threads(1);
    const size_t rank = ls_world_rank(all), ranks = ls_world_size(all);
    assert_ok(ls_world_split(all, rank, 0, &lone_world));
    ls_world_destroy(all);
    worlds[world_count++] = world_with_threads(2);
    if (ranks < 4) return 0;
    assert_ok(ls_world_split(worlds[0], rank == ranks - 1, 0, &worlds[world_count++]));
    assert_ok(ls_world_split(worlds[0], rank < ranks / 2, 0, &worlds[world_count++]));
    return 0;
}

int destroy_worlds(void **state) {
    (void)state;
    while (world_count > 0)
        ls_world_destroy(worlds[--world_count]);
    ls_world_destroy(lone_world);
    return 0;
}

#include "specimen.h"

static void fill(double *values, size_t count, size_t stride) {
    for (size_t i = 0; i < count; i++)
        values[i] = (double)((i + 1) * (i + stride) % 37) / 18 - 1;
}

void specimen_init(specimen *run) {
    *run = (specimen){.options = LS_TRAINER_DEFAULTS};
    run->options.global_batch = 4;
    run->options.max_epochs = 3;
    mlp *model = &run->model;
    fill(run->inputs, sizeof run->inputs / sizeof(double), 5);
    fill(run->targets, sizeof run->targets / sizeof(double), 11);
    fill(model->state.first, sizeof model->state.first / sizeof(double), 17);
    fill(model->state.last, sizeof model->state.last / sizeof(double), 23);
    for (size_t c = 0; c < MLP_HIDDEN; c++)
        model->state.scale[c] = model->state.running_variance[c] = 1;
    model->training = model->held_out = (mlp_samples){run->inputs, run->targets};
}

/* The best epoch is the one with the highest loss, so that it is not the last. */
static ls_status add_monitors(specimen *run) {
    ls_schedule_options plateau = LS_SCHEDULE_DEFAULTS;
    plateau.goal = LS_MAXIMIZE;
    plateau.patience = 0;
    TRY(ls_trainer_add_schedule(run->trainer, 0, &plateau, "val0_epoch/loss", LS_EVERY_EPOCH, 1));
    ls_early_stopping_options stopping = LS_EARLY_STOPPING_DEFAULTS;
    stopping.monitor = "val0_epoch/loss";
    TRY(ls_trainer_add_early_stopping(run->trainer, &stopping));
    TRY(ls_engine_declare_state(run->engine, "extra", LS_I32, 2, run->extra));
    TRY(ls_engine_set_note(run->engine, "about", "a specimen"));
    return ls_trainer_track_best(run->trainer, "val0_epoch/loss", LS_MAXIMIZE);
}

ls_status specimen_start(specimen *run, ls_world *world, const char *strategy) {
    ls_optimizer_options adam = LS_OPTIMIZER_DEFAULTS;
    adam.learning_rate = 0.02;
    ls_engine_options engine = LS_ENGINE_DEFAULTS;
    engine.strategy = strategy;
    engine.optimizer = &adam;
    engine.ema_decay = 0.9;
    TRY(ls_engine_create(world, &engine, &run->engine));
    ls_network_options network = LS_NETWORK_DEFAULTS;
    network.dtype = LS_F64;
    network.sync_batch_norm = true;
    TRY(ls_network_create(run->engine, &network, &run->network));
    TRY(mlp_add_layers(&run->model, run->engine, run->network));
    TRY(mlp_add_error(&run->model, run->network));
    ls_trainer_model model = LS_TRAINER_MODEL_DEFAULTS;
    model.network = run->network;
    model.train_samples = SPECIMEN_SAMPLES;
    model.validation_samples = model.test_samples = (size_t[]){SPECIMEN_SAMPLES};
    model.validation_sets = model.test_sets = 1;
    TRY(ls_trainer_create(run->engine, &model, &run->options, &run->trainer));
    return add_monitors(run);
}

void specimen_close(specimen *run) {
    ls_trainer_destroy(run->trainer);
    ls_network_destroy(run->network);
    ls_engine_destroy(run->engine);
}

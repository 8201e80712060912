/* Trains the network of mlp.c with the library's loop. No launch changes a character of what it prints.
 *
 *     mpiexec -n 4 train_mlp --strategy pipeline --threads 2 --checkpoints FOLDER --epochs 20
 *
 * With a folder, Ctrl-C saves and stops it, and any launch takes it up again. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mlp.h"

enum { TRAINING_SAMPLES = 250, HELD_OUT_SAMPLES = 50, SAMPLES = TRAINING_SAMPLES + HELD_OUT_SAMPLES };
enum { EXIT_STOPPED = 75 };

typedef struct {
    const char *strategy, *checkpoints;
    size_t threads, epochs;

    double inputs[SAMPLES * MLP_INPUTS], targets[SAMPLES * MLP_OUTPUTS];
    mlp model;
    ls_world *world;
    ls_engine *engine;
    ls_network *network;
    ls_trainer *trainer;
    ls_checkpoint_folder *folder;
} program;

static bool read_count(const char *text, size_t most, size_t *count) {
    char *end;
    *count = strtoul(text, &end, 10);
    return !*end && *count >= 1 && *count <= most;
}

static bool read_option(program *run, const char *name, const char *value) {
    if (strcmp(name, "--threads") == 0) return read_count(value, 1024, &run->threads);
    if (strcmp(name, "--epochs") == 0) return read_count(value, INT32_MAX, &run->epochs);
    if (strcmp(name, "--strategy") == 0)
        run->strategy = value;
    else if (strcmp(name, "--checkpoints") == 0)
        run->checkpoints = value;
    else
        return false;
    return true;
}

static ls_status read_arguments(program *run, char **arguments) {
    static const char usage[] =
        "usage: train_mlp [--strategy NAME] [--threads 1..1024] [--epochs N] [--checkpoints FOLDER]";
    for (; *arguments; arguments += 2)
        if (!arguments[1] || !read_option(run, arguments[0], arguments[1]))
            return ls_raise(LS_ERR_INPUT, usage);
    return LS_OK;
}

/* Uniform in [-1, 1). */
static void fill(double *values, size_t count, uint64_t *seed) {
    for (size_t i = 0; i < count; i++) {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        values[i] = (double)(*seed >> 11) * 0x1p-52 - 1;
    }
}

static void make_data_and_weights(program *run) {
    uint64_t seed = 1;
    fill(run->inputs, sizeof run->inputs / sizeof(double), &seed);
    for (size_t s = 0; s < SAMPLES; s++) {
        const double *x = run->inputs + s * MLP_INPUTS;
        run->targets[s * MLP_OUTPUTS] = x[0] * x[1] + x[2];
        run->targets[s * MLP_OUTPUTS + 1] = x[3] - x[0];
    }

    mlp *model = &run->model;
    model->training = (mlp_samples){run->inputs, run->targets};
    model->held_out = (mlp_samples){run->inputs + (size_t)TRAINING_SAMPLES * MLP_INPUTS,
                                    run->targets + (size_t)TRAINING_SAMPLES * MLP_OUTPUTS};

    fill(model->state.first, sizeof model->state.first / sizeof(double), &seed);
    fill(model->state.last, sizeof model->state.last / sizeof(double), &seed);
    for (size_t c = 0; c < MLP_HIDDEN; c++)
        model->state.scale[c] = model->state.running_variance[c] = 1;
}

static ls_status make_network(program *run) {
    ls_world_options world = LS_WORLD_DEFAULTS;
    world.threads = run->threads;
    TRY(ls_world_create(&world, &run->world));

    ls_optimizer_options adam = LS_OPTIMIZER_DEFAULTS;
    adam.learning_rate = 0.03;
    ls_engine_options engine = LS_ENGINE_DEFAULTS;
    engine.strategy = run->strategy;
    engine.optimizer = &adam;
    TRY(ls_engine_create(run->world, &engine, &run->engine));

    ls_network_options network = LS_NETWORK_DEFAULTS;
    network.dtype = LS_F64;
    network.sync_batch_norm = true;
    TRY(ls_network_create(run->engine, &network, &run->network));
    TRY(mlp_add_layers(&run->model, run->engine, run->network));
    return mlp_add_error(&run->model, run->network);
}

static ls_status print_epoch(void *context, ls_event event, const ls_progress *progress) {
    double loss;
    if (event == LS_EVENT_EPOCH_END && ls_world_is_rank_zero(context) &&
        ls_values_get(progress->values, "val0_epoch/loss", &loss))
        printf("epoch %zu: validation loss %.17g\n", progress->epoch, loss);
    return LS_OK;
}

/* Saves into the folder, and goes on from its newest checkpoint if it has one. */
static ls_status use_checkpoints(program *run) {
    ls_checkpoint *checkpoint;
    TRY(ls_checkpoint_folder_open(run->world, run->checkpoints, 2, &run->folder));
    TRY(ls_trainer_keep_checkpoints(run->trainer, run->folder, NULL));
    TRY(ls_checkpoint_open(run->world, run->checkpoints, &checkpoint));
    const ls_status status = ls_trainer_resume(run->trainer, checkpoint);
    ls_checkpoint_close(checkpoint);
    return status;
}

static ls_status train(program *run) {
    ls_trainer_model model = LS_TRAINER_MODEL_DEFAULTS;
    model.network = run->network;
    model.train_samples = TRAINING_SAMPLES;
    model.validation_samples = (size_t[]){HELD_OUT_SAMPLES};
    model.validation_sets = 1;

    ls_trainer_options options = LS_TRAINER_DEFAULTS;
    options.global_batch = 32;
    options.unit_samples = 3;
    options.max_epochs = run->epochs;
    options.observe = print_epoch;
    options.observer_context = run->world;
    TRY(ls_trainer_create(run->engine, &model, &options, &run->trainer));
    if (run->checkpoints) TRY(use_checkpoints(run));
    return ls_trainer_fit(run->trainer);
}

/* FNV-1a */
static uint64_t checksum(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}

int main(int argc, char **argv) {
    static program run = {.epochs = 8};
    make_data_and_weights(&run);
    ls_status status = argc > 1 ? read_arguments(&run, argv + 1) : LS_OK;
    if (run.checkpoints) ls_catch_stop_signals();
    if (status == LS_OK) status = make_network(&run);
    if (status == LS_OK) status = train(&run);
    const bool stopped = status == LS_OK && ls_trainer_progress(run.trainer)->stop_reason == LS_STOP_SIGNAL;

    if (ls_launcher_rank() == 0 && status == LS_OK && !stopped)
        printf("checksum of the model: %016" PRIx64 "\n", checksum(&run.model.state, sizeof run.model.state));
    if (ls_launcher_rank() == 0 && status != LS_OK) fprintf(stderr, "train_mlp: %s\n", ls_last_error());
    ls_trainer_destroy(run.trainer);
    ls_checkpoint_folder_close(run.folder);
    ls_network_destroy(run.network);
    ls_engine_destroy(run.engine);
    ls_world_destroy(run.world);
    if (stopped) return EXIT_STOPPED;
    return status == LS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

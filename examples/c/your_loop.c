/* Your own loop: fits a parabola, and prints the same bits on any number of ranks. */
#include <stdio.h>
#include <stdlib.h>

#include <lockstep/lockstep.h>

enum { TERMS = 3, SAMPLES = 21, STEPS = 200 };

/* Every rank gets the same failure from a collective call, so the first one speaks for all. */
static void check(ls_status status) {
    if (status == LS_OK) return;
    if (ls_launcher_rank() == 0) fprintf(stderr, "your_loop: %s\n", ls_last_error());
    exit(EXIT_FAILURE);
}

/* One unit of work: the gradient of one sample's share of the mean squared error. */
static ls_status add_sample(ls_engine *engine, size_t tensor, const float *weights, size_t sample) {
    const float x = (float)sample / 10 - 1, wanted = 1 - 2 * x + 3 * x * x;
    const float powers[TERMS] = {1, x, x * x};
    float error = -wanted, gradient[TERMS];
    for (int i = 0; i < TERMS; i++)
        error += weights[i] * powers[i];
    for (int i = 0; i < TERMS; i++)
        gradient[i] = 2 * error * powers[i] / SAMPLES;
    return ls_engine_add_gradient(engine, 0, tensor, gradient);
}

int main(void) {
    ls_world *world;
    check(ls_world_create(NULL, &world));

    ls_optimizer_options sgd = LS_OPTIMIZER_DEFAULTS;
    sgd.kind = LS_SGD;
    sgd.learning_rate = 0.3;
    sgd.momentum = 0.8;
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.optimizer = &sgd;
    ls_engine *engine;
    check(ls_engine_create(world, &options, &engine));

    float weights[TERMS] = {0};
    size_t tensor;
    check(ls_engine_declare_parameter(engine, "weights", LS_F32, 1, (size_t[]){TERMS}, weights, &tensor));
    check(ls_engine_start(engine));

    for (int step = 0; step < STEPS; step++) {
        check(ls_engine_begin_step(engine));
        /* Any deal of the samples will do: their gradients are summed exactly. */
        ls_status mine = LS_OK;
        for (size_t s = ls_world_rank(world); s < SAMPLES && mine == LS_OK; s += ls_world_size(world))
            mine = add_sample(engine, tensor, weights, s);
        check(ls_engine_reduce(engine, mine));
        check(ls_engine_update(engine));
    }

    if (ls_world_is_rank_zero(world))
        printf("y = %.9g %+.9g x %+.9g x^2\n", weights[0], weights[1], weights[2]);
    ls_engine_destroy(engine);
    ls_world_destroy(world);
    return EXIT_SUCCESS;
}

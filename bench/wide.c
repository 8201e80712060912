/* The engine's side of bench/strategies.py. The first rank prints one line of JSON.
 *
 *     bench_wide STRATEGY SAMPLES STEPS   trains ten 1000 x 1000 layers with Adam, one unit a rank
 *     bench_wide sum                      sums 1.7 MB of gradients */
#include "lockstep/lockstep.h"
#include "probe.h"

/* The network's own arithmetic is chosen for the processor at start-up, as torch's is. */
#if defined(__x86_64__) && !defined(__clang__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

enum { LAYERS = 10, WIDTH = 1000, MOST_SAMPLES = 64, MOST_STEPS = 1000, WARM_UP = 3, SUMMED = 425000 };

typedef float row[WIDTH];

static row weights[LAYERS][WIDTH], biases[LAYERS];
static row activations[LAYERS + 1][MOST_SAMPLES], slopes[2][MOST_SAMPLES];
static double seconds[MOST_STEPS];

/* In [-1, 1). torch_probe.py draws the same. */
static float noise(size_t index) {
    uint32_t bits = (uint32_t)index * 2654435761U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    return (float)(bits >> 8) * 0x1p-23F - 1;
}

/* y = W x + b, with a ReLU after every layer but the last. */
FOR_EACH_PROCESSOR static void forward(size_t layer, size_t samples) {
    for (size_t o = 0; o < WIDTH; o++)
        for (size_t s = 0; s < samples; s++) {
            const float *w = weights[layer][o], *x = activations[layer][s];
            float sum = biases[layer][o];
#pragma omp simd reduction(+ : sum) simdlen(32)
            for (size_t i = 0; i < WIDTH; i++)
                sum += w[i] * x[i];
            activations[layer + 1][s][o] = sum > 0 || layer + 1 == LAYERS ? sum : 0;
        }
}

/* dW = dy' x, db = the sum of dy, and dx = dy W where the ReLU let x through. */
FOR_EACH_PROCESSOR static void backward(size_t layer, size_t samples, row *weight_gradient,
                                        float *bias_gradient) {
    row *dy = slopes[(layer + 1) % 2], *dx = slopes[layer % 2];
    memset(dx, 0, samples * sizeof *dx);
    for (size_t o = 0; o < WIDTH; o++) {
        float *dw = weight_gradient[o];
        bias_gradient[o] = 0;
        for (size_t s = 0; s < samples; s++) {
            const float slope = dy[s][o], *w = weights[layer][o], *x = activations[layer][s];
            bias_gradient[o] += slope;
#pragma omp simd
            for (size_t i = 0; i < WIDTH; i++) {
                dw[i] = (s > 0 ? dw[i] : 0) + slope * x[i];

                dx[s][i] += slope * w[i];
            }
        }
    }
    for (size_t s = 0; s < samples; s++)
        for (size_t i = 0; i < WIDTH; i++)
            dx[s][i] = activations[layer][s][i] > 0 ? dx[s][i] : 0;
}

/* Returns this rank's share of the mean squared output. */
static double take_step(ls_engine *engine, size_t samples) {
    const float share = 1 / (float)(samples * ls_world_size(ls_engine_world(engine)) * WIDTH);
    check(ls_engine_begin_step(engine));
    check(ls_engine_expect_units(engine, 1));

    for (size_t layer = 0; layer < LAYERS; layer++)
        forward(layer, samples);

    double loss = 0;
    for (size_t s = 0; s < samples; s++)
        for (size_t o = 0; o < WIDTH; o++) {
            const float y = activations[LAYERS][s][o];
            loss += share * y * y;
            slopes[LAYERS % 2][s][o] = 2 * share * y;
        }

    for (size_t layer = LAYERS; layer-- > 0;) {
        void *weight_gradient, *bias_gradient;
        check(ls_engine_borrow_gradient(engine, 0, 2 * layer, &weight_gradient));
        check(ls_engine_borrow_gradient(engine, 0, 2 * layer + 1, &bias_gradient));
        backward(layer, samples, weight_gradient, bias_gradient);
        check(ls_engine_add_gradient(engine, 0, 2 * layer + 1, bias_gradient));
        check(ls_engine_add_gradient(engine, 0, 2 * layer, weight_gradient));
    }

    check(ls_engine_reduce(engine, LS_OK));
    check(ls_engine_update(engine));
    return loss;
}

static void declare_network(ls_engine *engine) {
    for (size_t layer = 0; layer < LAYERS; layer++) {
        for (size_t o = 0; o < WIDTH; o++)
            for (size_t i = 0; i < WIDTH; i++)
                weights[layer][o][i] = sqrtf(6.0F / WIDTH) * noise((layer * WIDTH + o) * WIDTH + i);
        char name[32];
        snprintf(name, sizeof name, "%zu.weight", layer);
        check(ls_engine_declare_parameter(engine, name, LS_F32, 2, (size_t[]){WIDTH, WIDTH}, weights[layer],
                                          NULL));
        snprintf(name, sizeof name, "%zu.bias", layer);
        check(ls_engine_declare_parameter(engine, name, LS_F32, 1, (size_t[]){WIDTH}, biases[layer], NULL));
    }
}

static void report(ls_engine *engine, size_t steps, double answer) {
    ls_world *world = ls_engine_world(engine);
    /* The proportional set size, in which a page that n processes share counts 1 / n. */
    double memory = bytes_in("/proc/self/smaps_rollup", "Pss:");
    check(ls_world_reduce(world, "max", 1, LS_F64, &memory, LS_F64, &memory));
    check(ls_world_reduce(world, "max", steps, LS_F64, seconds, LS_F64, seconds));
    if (!ls_world_is_rank_zero(world)) return;
    printf("{\"strategy\": \"%s\", \"answer\": %.17g, \"bytes\": %.0f, \"seconds\": [",
           ls_engine_strategy(engine), answer, memory);
    for (size_t step = WARM_UP; step < steps; step++)
        printf("%s%g", step > WARM_UP ? ", " : "", seconds[step]);
    printf("]}\n");
}

static void train(ls_engine *engine, size_t samples, size_t steps) {
    ls_world *world = ls_engine_world(engine);
    if (samples < 1 || samples > MOST_SAMPLES || steps <= WARM_UP || steps > MOST_STEPS)
        check(ls_raise(LS_ERR_ARG, "expected 1 to 64 samples and 4 to 1000 steps"));

    declare_network(engine);
    check(ls_engine_start(engine));
    for (size_t s = 0; s < samples; s++)
        for (size_t i = 0; i < WIDTH; i++)
            activations[0][s][i] = noise((ls_world_rank(world) * samples + s) * WIDTH + i + 1000000000);

    double checked_loss = 0;
    for (size_t step = 0; step < steps; step++) {
        const double began = now(), loss = take_step(engine, samples);
        seconds[step] = now() - began;
        if (step == WARM_UP) checked_loss = loss;
    }

    check(ls_world_reduce(world, "sum", 1, LS_F64, &checked_loss, LS_F64, &checked_loss));
    report(engine, steps, checked_loss);
}

/* Timed from a gradient that has been written to a sum that every rank can read. */
static void sum(ls_engine *engine) {
    ls_world *world = ls_engine_world(engine);
    check(ls_engine_declare_parameter(engine, "summed", LS_F32, 1, (size_t[]){SUMMED}, weights, NULL));
    check(ls_engine_start(engine));

    for (size_t step = 0; step < MOST_STEPS; step++) {
        void *term;
        check(ls_engine_begin_step(engine));
        check(ls_engine_expect_units(engine, 1));
        check(ls_engine_borrow_gradient(engine, 0, 0, &term));
        for (size_t i = 0, first = ls_world_rank(world) * SUMMED; i < SUMMED; i++)
            ((float *)term)[i] = noise(first + i);
        check(ls_world_barrier(world));

        const double began = now();
        check(ls_engine_add_gradient(engine, 0, 0, term));
        check(ls_engine_reduce(engine, LS_OK));
        seconds[step] = now() - began;
        check(ls_engine_update(engine));
    }

    const float *result = ls_engine_gradient(engine, 0);
    double squares = 0;
    for (size_t i = 0; i < SUMMED; i++)
        squares += (double)result[i] * result[i];
    report(engine, MOST_STEPS, squares);
}

int main(int argc, char **argv) {
    const bool sums = argc == 2 && strcmp(argv[1], "sum") == 0;
    if (!sums && argc != 4) check(ls_raise(LS_ERR_ARG, "usage: bench_wide sum | STRATEGY SAMPLES STEPS"));
    ls_world_options launch = LS_WORLD_DEFAULTS;
    launch.threads = 1;
    ls_optimizer_options adam = LS_OPTIMIZER_DEFAULTS;
    adam.learning_rate = 1e-5;
    ls_engine_options options = LS_ENGINE_DEFAULTS;
    options.strategy = sums ? "ddp" : argv[1];
    options.optimizer = &adam;

    ls_world *world;
    ls_engine *engine;
    check(ls_world_create(&launch, &world));
    check(ls_engine_create(world, &options, &engine));
    if (sums)
        sum(engine);
    else
        train(engine, strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));
    ls_engine_destroy(engine);
    ls_world_destroy(world);
    return EXIT_SUCCESS;
}

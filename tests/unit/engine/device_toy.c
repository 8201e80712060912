#include "device_toy.h"

#include <math.h>

#include "base/dtype.h"
#include "base/memory.h"
#include "device_toy.cl.h"
#include "device_toy_noise.h"
#include "device_toy_noise.h.h"
#include "support/check.h"
#include "support/device.h"

enum { ROOM = TOY_MOST_ELEMENTS * sizeof(double), MOST_SLOTS = TOY_SAMPLES, GROUPS = 2, MEMBERS = 2 };

/* A tensor's terms follow the weights of `parameter`, and come from every `period`-th sample. */
static const struct {
    const char *name;
    size_t count, parameter, period;
} tensors[TOY_TENSORS] = {{"matrix", 740, TOY_MATRIX, 0},   {"matrices", 1000, TOY_MATRICES, 4},
                          {"shared", 300, TOY_SHARED, 2},   {"scale", 3, TOY_SCALE, 1},
                          {"frozen", 40, TOY_FROZEN, 1},    {"rare", 260, TOY_RARE, 13},
                          {"never", 17, TOY_NEVER, 0},      {"common sum", 600, TOY_MATRIX, 1},
                          {"idle sum", 900, TOY_MATRIX, 0}, {"rare sum", 257, TOY_MATRICES, 7}};

static const size_t members[GROUPS][MEMBERS] = {{TOY_MATRIX, TOY_SHARED}, {TOY_SHARED, TOY_MATRICES}};
static const size_t derived[GROUPS][2] = {{TOY_COMMON_SUM, TOY_IDLE_SUM}, {TOY_RARE_SUM}};

static ls_dtype dtype_of(const device_toy *toy, size_t tensor) {
    return (tensor == TOY_SCALE) == (toy->settings.dtype == LS_F32) ? LS_F64 : LS_F32;
}

static size_t bytes_of(const device_toy *toy, size_t tensor) {
    return tensors[tensor].count * ls_dtype_size(dtype_of(toy, tensor));
}

/* tensor[i] = noise(seed, i) (offset + source[i % its count]) */
typedef struct {
    size_t tensor, source, seed;
    double offset;
} recipe;

static size_t sample_of(const device_toy *toy, const ls_unit *unit) {
    return toy->settings.distinct ? unit->samples[0] % toy->settings.distinct : unit->samples[0];
}

static bool has_term(const device_toy *toy, const ls_unit *unit, size_t t) {
    if (unit->stage != LS_STAGE_TRAIN) return t == TOY_SCALE;
    if (toy->settings.distinct) return t == TOY_SHARED || t == TOY_SCALE || t == TOY_RARE;
    return tensors[t].period > 0 && unit->samples[0] % tensors[t].period == 0;
}

static recipe term_recipe(const device_toy *toy, const ls_unit *unit, size_t t) {
    const size_t sample = sample_of(toy, unit);
    const bool is_infinite = unit->stage == LS_STAGE_TRAIN && sample == toy->settings.infinite_sample &&
                             (t == TOY_COMMON_SUM || t == TOY_FROZEN);
    return (recipe){t, tensors[t].parameter, sample * TOY_TENSORS + t, is_infinite ? INFINITY : 1};
}

static recipe share_recipe(const device_toy *toy, size_t group, size_t k) {
    return (recipe){members[group][k], derived[group][0], 1002 + group * MEMBERS + k,
                    toy->settings.has_infinite_share ? INFINITY : 0};
}

static ls_status finish_unit(const device_toy *toy, const ls_unit *unit, const void *scale_term) {
    if (unit->samples[0] == toy->settings.failing_sample)
        return ls_fail(LS_ERR_NUMERIC, "toy sample %zu has no energy", unit->samples[0]);
    if (toy->settings.distinct) return LS_OK;
    const double loss = ls_real_get(dtype_of(toy, TOY_SCALE), scale_term, 0);
    return ls_statistics_add(unit->statistics, 0, &loss, 1, LS_KEEP_NAN);
}

/* On the CPU */

static void spread(const device_toy *toy, recipe how, void *to, const void *from) {
    const ls_dtype dtype = dtype_of(toy, how.tensor);
    for (size_t i = 0; i < tensors[how.tensor].count; i++) {
        const double read = ls_real_get(dtype, from, i % tensors[how.source].count);
        ls_real_set(dtype, to, i, toy_noise((unsigned)how.seed, (unsigned)i) * (how.offset + read));
    }
}

static ls_status run_unit(void *context, const ls_unit *unit) {
    const device_toy *toy = context;
    for (size_t t = 0; t < TOY_TENSORS; t++) {
        if (!has_term(toy, unit, t)) continue;
        double term[TOY_MOST_ELEMENTS];
        spread(toy, term_recipe(toy, unit, t), term, ls_engine_weights(unit->engine, tensors[t].parameter));
        if (t == TOY_SCALE) LS_CHECK(finish_unit(toy, unit, term));
        if (unit->stage == LS_STAGE_TRAIN)
            LS_CHECK(ls_engine_add_gradient(unit->engine, unit->worker, t, term));
    }
    return LS_OK;
}

static void prepare_group(void *context, size_t group, const void *const *values) {
    (void)context, (void)group, (void)values;
}

static void pull_back_group(void *context, size_t group, const void *const *values, const void *const *sums,
                            void *const *gradients) {
    (void)values;
    for (size_t k = 0; k < MEMBERS; k++)
        spread(context, share_recipe(context, group, k), gradients[k], sums[0]);
}

/* On devices */

typedef struct {
    ls_buffer *buffer;
    size_t place;
} address;

static void launch(device_toy *toy, size_t device, recipe how, address to, address from) {
    const size_t count = tensors[how.tensor].count;
    toy->on[device].launches++;
    LS_LAUNCH(toy->on[device].spread, ls_divide_up(count, 64), ls_buffer_argument(to.buffer),
              ls_size_argument(to.place), ls_size_argument(count), ls_buffer_argument(from.buffer),
              ls_size_argument(from.place), ls_size_argument(tensors[how.source].count),
              ls_size_argument(dtype_of(toy, how.tensor) == LS_F64), ls_size_argument(how.seed),
              ls_double_argument(how.offset));
}

static ls_status prepare(void *context, size_t device, const ls_device_tensors *places) {
    const device_toy *toy = context;
    for (size_t p = 0; p < TOY_PARAMETERS; p++)
        ls_buffer_copy(toy->on[device].buffer, p * ROOM, places->buffer, places->values[p], bytes_of(toy, p));
    return LS_OK;
}

static void make_terms(device_toy *toy, size_t device, const ls_unit *units, size_t count, size_t *places) {
    ls_buffer *buffer = toy->on[device].buffer;
    bool is_made[MOST_SLOTS] = {false};
    for (size_t u = 0; u < count; u++) {
        const size_t slot = toy->settings.distinct ? sample_of(toy, &units[u]) : u;
        for (size_t t = 0; t < TOY_TENSORS; t++, places++) {
            *places =
                has_term(toy, &units[u], t) ? (TOY_PARAMETERS + slot * TOY_TENSORS + t) * ROOM : LS_NO_PLACE;
            if (*places != LS_NO_PLACE && !is_made[slot])
                launch(toy, device, term_recipe(toy, &units[u], t), (address){buffer, *places},
                       (address){buffer, tensors[t].parameter * ROOM});
        }
        is_made[slot] = true;
    }
}

static uint64_t fingerprint(const ls_unit *units, size_t count) {
    uint64_t print = 0;
    for (size_t u = 0; u < count; u++)
        print = 31 * print + units[u].samples[0] + 1;
    return print;
}

static void expect_units(void *context, size_t device, const ls_unit *units, size_t count) {
    device_toy *toy = context;
    toy->on[device].expected = fingerprint(units, count);
}

static ls_status run_units(void *context, size_t device, const ls_unit *units, size_t count) {
    device_toy *toy = context;
    toy_on_device *on = &toy->on[device];
    const bool trains = count > 0 && units->stage == LS_STAGE_TRAIN;
    on->foreseen_steps += trains && on->expected == fingerprint(units, count);
    if (count > 0 && !trains)
        ls_buffer_upload(on->buffer, (size_t)TOY_SCALE * ROOM, ls_engine_weights(toy->engine, TOY_SCALE),
                         bytes_of(toy, TOY_SCALE));

    size_t *places;
    LS_CHECK(LS_ALLOC(places, count * TOY_TENSORS));
    ls_status status = LS_OK;
    for (size_t first = 0, size; first < count && status == LS_OK; first += size) {
        size = ls_min_size(toy->settings.wave, count - first);
        make_terms(toy, device, units + first, size, places);
        for (size_t u = 0; u < size && !toy->settings.distinct; u++)
            ls_buffer_download(on->losses + first + u, on->buffer, places[u * TOY_TENSORS + TOY_SCALE],
                               sizeof(double));
        const bool is_last = first + size == count && !toy->settings.never_says_last;
        if (trains)
            status = ls_engine_add_device_terms(toy->engine, device, on->buffer, places, size, is_last);
    }
    free(places);
    return status;
}

static ls_status pull_back(void *context, size_t device, const ls_device_tensors *places) {
    for (size_t g = 0; g < GROUPS; g++) {
        const size_t sum = places->sums[derived[g][0]];
        for (size_t k = 0; k < MEMBERS && sum != LS_NO_PLACE; k++)
            launch(context, device, share_recipe(context, g, k),
                   (address){places->buffer, places->shares[g][k]}, (address){places->buffer, sum});
    }
    return places->sums[TOY_IDLE_SUM] == LS_NO_PLACE ? LS_OK
                                                     : ls_fail(LS_ERR_ARG, "a tensor with no term has a sum");
}

static ls_status finish_units(void *context, size_t device, const ls_unit *units, size_t count) {
    const device_toy *toy = context;
    for (size_t u = 0; u < count; u++)
        LS_CHECK(finish_unit(toy, &units[u], toy->on[device].losses + u));
    return LS_OK;
}

static ls_status use_devices(device_toy *toy) {
    const toy_settings *settings = &toy->settings;
    ls_text source = {0};
    ls_text_printf(&source, "%s%s", device_toy_noise_h, device_toy_cl);
    for (size_t d = 0; d < settings->device_count; d++) {
        toy_on_device *on = &toy->on[d];
        on->spread = test_kernel(settings->devices[d], ls_text_string(&source), "spread", 64);
        assert_ok(ls_buffer_create(settings->devices[d],
                                   (size_t)(TOY_PARAMETERS + MOST_SLOTS * TOY_TENSORS) * ROOM, &on->buffer));
        assert_ok(LS_ALLOC(on->losses, settings->samples));
    }
    ls_text_release(&source);
    return ls_engine_use_devices(toy->engine,
                                 &(ls_device_model){toy, settings->devices, settings->device_count, prepare,
                                                    run_units, pull_back, finish_units, expect_units});
}

/* Setting up */

toy_settings toy_defaults(void) {
    toy_settings settings = {.dtype = LS_F32,
                             .engine = LS_ENGINE_DEFAULTS,
                             .optimizer = LS_OPTIMIZER_DEFAULTS,
                             .trainer = LS_TRAINER_DEFAULTS,
                             .samples = TOY_SAMPLES,
                             .infinite_sample = SIZE_MAX,
                             .failing_sample = SIZE_MAX,
                             .wave = MOST_SLOTS};
    settings.engine.clipping = LS_CLIP_NORM;
    settings.engine.clip_limit = 0.5;
    settings.engine.ema_decay = 0.9;
    settings.optimizer.learning_rate = 0.01;
    settings.trainer.global_batch = 6;
    settings.trainer.max_epochs = 2;
    settings.trainer.log_every_n_steps = 1;
    return settings;
}

static void declare_tensors(device_toy *toy) {
    for (size_t p = 0; p < TOY_PARAMETERS; p++) {
        for (size_t i = 0; i < tensors[p].count; i++)
            ls_real_set(dtype_of(toy, p), toy->values[p], i,
                        toy_hash((unsigned)p, (unsigned)i) / 0x1p32 - 0.5);
        const size_t rows = p == TOY_MATRIX ? 20 : 1;
        assert_ok(ls_engine_declare_parameter(toy->engine, tensors[p].name, dtype_of(toy, p), 2,
                                              (size_t[]){rows, tensors[p].count / rows}, toy->values[p],
                                              NULL));
    }
    for (size_t t = TOY_PARAMETERS; t < TOY_TENSORS; t++)
        assert_ok(ls_engine_declare_derived(toy->engine, tensors[t].name, dtype_of(toy, t), tensors[t].count,
                                            NULL));
    for (size_t g = 0; g < GROUPS; g++)
        assert_ok(ls_engine_declare_group(
            toy->engine, &(ls_group_options){sizeof(ls_group_options), members[g], MEMBERS, derived[g], 2 - g,
                                             toy, prepare_group, pull_back_group}));
    assert_ok(ls_engine_freeze(toy->engine, TOY_FROZEN, true));
    assert_ok(ls_engine_freeze(toy->engine, TOY_MATRICES, toy->settings.freezes_matrices));

    if (toy->settings.optimizer.kind != LS_MUON) return;
    assert_ok(ls_engine_declare_matrices(toy->engine, TOY_MATRICES,
                                         (ls_matrix_shape[]){{33, 9}, {5, 70}, {353, 1}}, 3));
    assert_ok(ls_engine_add_optimizer(toy->engine, NULL,
                                      (size_t[]){TOY_SHARED, TOY_SCALE, TOY_FROZEN, TOY_RARE}, 4, NULL));
}

static double cost(void *context, ls_stage stage, size_t set, size_t sample) {
    (void)context, (void)stage, (void)set;
    return (double)(1 + sample % 3);
}

static void report(void *context, const ls_tally *tally, ls_values *values) {
    (void)context;
    const char *name = tally->stage != LS_STAGE_TRAIN ? "validation" : tally->is_step ? "step" : "epoch";
    ls_values_set(values, name, ls_statistics_get(tally->statistics, 0, 1, LS_STAT_MEAN));
}

ls_status toy_open(device_toy *toy, ls_world *world, const toy_settings *settings) {
    toy->settings = *settings;
    toy->settings.engine.optimizer = &toy->settings.optimizer;
    LS_CHECK(ls_engine_create(world, &toy->settings.engine, &toy->engine));
    declare_tensors(toy);
    LS_CHECK(use_devices(toy));

    ls_trainer_model model = LS_TRAINER_MODEL_DEFAULTS;
    model.context = toy;
    model.train_samples = settings->samples;
    model.validation_samples = (size_t[]){5};
    model.validation_sets = 1;
    model.statistics_bins = 1;
    model.cost = cost;
    model.run_unit = run_unit;
    model.report = report;
    LS_CHECK(ls_trainer_create(toy->engine, &model, &settings->trainer, &toy->trainer));
    LS_CHECK(ls_trainer_pool_units(toy->trainer));
    return ls_trainer_track_best(toy->trainer, "validation", LS_MINIMIZE);
}

void toy_close(device_toy *toy) {
    ls_trainer_destroy(toy->trainer);
    ls_engine_destroy(toy->engine);
    for (size_t d = 0; d < TOY_MOST_DEVICES; d++) {
        ls_buffer_destroy(toy->on[d].buffer);
        free(toy->on[d].losses);
    }
    memset(toy, 0, sizeof *toy);
}

void toy_record(device_toy *toy, const char *state, ls_text *record) {
    for (size_t p = 0; p < TOY_PARAMETERS; p++) {
        double whole[TOY_MOST_ELEMENTS];
        size_t steps;
        const ls_status status = ls_engine_consolidate(toy->engine, p, state, whole, &steps);
        if (status == LS_ERR_ARG && strstr(ls_last_error(), "has no")) continue;
        assert_ok(status);
        ls_text_printf(record, "\n@%s of %s after %zu steps: ", state, tensors[p].name, steps);
        ls_text_append(record, (const char *)whole, bytes_of(toy, p));
    }
}

void toy_record_all(device_toy *toy, ls_text *record) {
    for (size_t p = 0; p < TOY_PARAMETERS; p++) {
        ls_text_printf(record, "\n@the caller's and the final %s: ", tensors[p].name);
        ls_text_append(record, (const char *)toy->values[p], bytes_of(toy, p));
        ls_text_append(record, ls_engine_weights(toy->engine, p), bytes_of(toy, p));
    }
    const char *const states[] = {"weights",    "average",        "best",           "exp_avg",
                                  "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer"};
    for (size_t s = 0; s < LS_COUNT(states); s++)
        toy_record(toy, states[s], record);
}

/* What a step asks of a device, for the models of bench/workloads/small.yaml and medium.yaml. */
#include "fit/fit.h"
#include "support/device.h"
#include "support/models.h"
#include "unit/fit/specs.h"

enum { BATCH = 4, FRAMES = 12, STEPS = FRAMES / BATCH };

static ls_device *device;

static ls_model *workload_model(size_t l_max) {
    ls_model_spec *spec = default_spec(LS_F32, (const char *[]){"H", "C", "N", "O", NULL});
    spec->r_max = 5;
    spec->avg_num_neighbors = (ls_per_type){1, {17}};
    spec->nequip = (ls_nequip_spec){4, l_max, true, {32, 32, 32}, 32, {2, 64, LS_SILU}, {0}};
    spec->zbl.units = LS_ZBL_METAL;

    ls_model *model;
    assert_ok(ls_model_create(spec, &model));
    ls_model_draw(model, 456);
    free(spec);
    return model;
}

static ls_status note_counts(void *counts, ls_event event, const ls_progress *progress) {
    if (event == LS_EVENT_STEP_END)
        ((ls_device_counts *)counts)[progress->steps - 1] = ls_device_get_counts(device);
    return LS_OK;
}

/* Sets counts[STEPS], after each step. The steps meet four frames of 3BPA again and again. */
static void train(ls_model *model, ls_device_counts *counts) {
    ls_world *world = world_of(1);
    ls_dataset *dataset = read_path(FIXTURES "/nequip/l1_parity_zbl/frames.xyz", NULL);
    size_t indices[FRAMES];
    for (size_t k = 0; k < FRAMES; k++)
        indices[k] = k % ls_dataset_size(dataset);

    ls_pool pool = {0};
    const ls_terms loss =
        ls_standard_loss((ls_label_choice){.uses = {true, true}}, (const double[]){1, 1, 0}, true);
    ls_fit_set set = {.frames = {dataset, indices, FRAMES}, .loss = &loss};
    assert_ok(ls_survey(world, ls_model_get_spec(model), &pool, &set, NULL));

    ls_engine *engine;
    ls_fit *fit;
    ls_engine_options engine_options = LS_ENGINE_DEFAULTS;
    engine_options.ema_decay = 0.99;
    assert_ok(ls_engine_create(world, &engine_options, &engine));
    assert_ok(ls_fit_create(world, engine, model, (ls_fit_sets){.train = &set}, &fit));
    assert_ok(ls_fit_use_devices(fit, world, &device, 1, BATCH));
    assert_ok(ls_engine_start(engine));

    ls_trainer *trainer;
    ls_trainer_options options = LS_TRAINER_DEFAULTS;
    options.global_batch = BATCH;
    options.max_epochs = options.log_every_n_steps = 1;
    options.observe = note_counts;
    options.observer_context = counts;
    assert_ok(ls_trainer_create(engine, ls_fit_trainer_model(fit), &options, &trainer));
    assert_ok(ls_trainer_fit(trainer));

    ls_trainer_destroy(trainer);
    ls_fit_destroy(fit);
    ls_engine_destroy(engine);
    ls_pool_release(&pool);
    ls_dataset_destroy(dataset);
    ls_world_destroy(world);
}

/* The step is one that logs, and that meets its frames for the first time, so it sends their records too. */
static void check_last_step(size_t l_max) {
    ls_model *model = workload_model(l_max);
    ls_device_counts counts[STEPS] = {0};
    train(model, counts);

    size_t count, weight_bytes = 0;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (size_t k = 0; k < count; k++)
        weight_bytes += parameters[k].count * ls_dtype_size(parameters[k].dtype);
    ls_model_destroy(model);

    const ls_device_counts before = counts[STEPS - 2], after = counts[STEPS - 1];
    const size_t sent = after.uploaded_bytes - before.uploaded_bytes;
    const size_t fetched = after.downloaded_bytes - before.downloaded_bytes;
    print_message("%zu launches, %zu bytes sent and %zu fetched; the weights have %zu\n",
                  after.launches - before.launches, sent, fetched, weight_bytes);
    assert_in_range(after.launches - before.launches, 1, 130);
    assert_in_range(after.waits - before.waits, 1, 2);
    assert_int_equal(after.allocations, before.allocations);
    assert_in_range(sent, 1, weight_bytes / 4);
    assert_in_range(fetched, 1, weight_bytes / 4);
}

TEST(small) {
    check_last_step(1);
}

TEST(medium) {
    check_last_step(2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(small), cmocka_unit_test(medium)};
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    device = open_test_device();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_device_close(device);
    return failures;
}

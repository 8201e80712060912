/* A potential under the engine's trainer. */
#include <math.h>

#include "fit/errors.h"
#include "fit/fit.h"
#include "potential/evaluator.h"
#include "unit/fit/specs.h"

static ls_model *drawn_model(const char *symbols) {
    ls_model *model;
    assert_ok(ls_model_create(spec_of(symbols, 4.5), &model));
    ls_model_draw(model, 3);
    ls_model_prepare_all(model);
    return model;
}

/* Everything that a run leaves. */
typedef struct {
    ls_world *world;
    ls_dataset *dataset;
    ls_pool pool;
    ls_terms loss, metrics;
    ls_fit_set train, held_out;
    ls_model *model;
    ls_engine *engine;
    ls_fit *fit;
    ls_trainer *trainer;
} run;

static void train(run *r, size_t threads, size_t batch, size_t epochs) {
    *r = (run){
        .world = world_of(threads), .dataset = read_path(CRYSTALS, NULL), .model = drawn_model("Cu Al Ni")};
    r->loss = ls_standard_loss(all_labels, (const double[]){2, 1, 5}, true);
    r->metrics = ls_standard_metrics(all_labels, true);
    r->held_out = (ls_fit_set){.frames = ls_dataset_whole(r->dataset), .metrics = &r->metrics};
    assert_ok(ls_survey(r->world, ls_model_get_spec(r->model), &r->pool, &r->held_out, NULL));
    r->train = r->held_out;
    r->train.loss = &r->loss;

    ls_engine_options engine_options = LS_ENGINE_DEFAULTS;
    engine_options.ema_decay = 0.9;
    ls_trainer_options options = LS_TRAINER_DEFAULTS;
    options.global_batch = batch;
    options.max_epochs = epochs;
    options.log_every_n_steps = 1;
    const ls_fit_sets sets = {&r->train, &r->held_out, &r->held_out, 1, 1, false};
    assert_ok(ls_engine_create(r->world, &engine_options, &r->engine));
    assert_ok(ls_fit_create(r->world, r->engine, r->model, sets, &r->fit));
    assert_ok(ls_engine_start(r->engine));
    assert_ok(ls_trainer_create(r->engine, ls_fit_trainer_model(r->fit), &options, &r->trainer));
    assert_ok(ls_trainer_fit(r->trainer));
    assert_ok(ls_trainer_test(r->trainer));
    ls_fit_adopt_weights(r->fit);
}

static void release(run *r) {
    ls_trainer_destroy(r->trainer);
    ls_fit_destroy(r->fit);
    ls_engine_destroy(r->engine);
    ls_model_destroy(r->model);
    ls_pool_release(&r->pool);
    ls_dataset_destroy(r->dataset);
    ls_world_destroy(r->world);
}

static double logged(const run *r, const char *name) {
    double value;
    if (!ls_values_get(ls_trainer_progress(r->trainer)->values, name, &value))
        fail_msg("%s was not logged", name);
    return value;
}

/* NaN if there is no such value. */
static double error_named(ls_model *model, const char *path, const char *name) {
    ls_world *world = world_of(2);
    ls_dataset *dataset = read_path(path, NULL);
    const ls_subset set = ls_dataset_whole(dataset);
    ls_pool pool = {0};
    ls_named_value *values;
    size_t count;
    const ls_status status = ls_model_errors(world, model, NULL, 0, &set, 1, &pool, &values, &count);
    double found = NAN;
    for (size_t k = 0; status == LS_OK && k < count; k++) {
        assert_true(isfinite(values[k].value));
        if (strcmp(values[k].name, name) == 0) found = values[k].value;
    }
    ls_pool_release(&pool);
    ls_dataset_destroy(dataset);
    ls_world_destroy(world);
    return found;
}

TEST(values_have_the_names_and_weights_of_nequip) {
    static run r;
    train(&r, 1, 4, 1);
    const double loss =
        (2 * logged(&r, "train_loss_step/per_atom_energy_mse") + logged(&r, "train_loss_step/forces_mse") +
         5 * logged(&r, "train_loss_step/stress_mse")) /
        8;
    assert_near(logged(&r, "train_loss_epoch/weighted_sum"), loss, 1e-15 * loss);
    assert_near(logged(&r, "train_metric_step/forces_rmse"), sqrt(logged(&r, "train_loss_epoch/forces_mse")),
                1e-15);
    const double metric = (logged(&r, "val0_epoch/total_energy_rmse") + logged(&r, "val0_epoch/forces_rmse") +
                           logged(&r, "val0_epoch/stress_rmse")) /
                          3;
    assert_near(logged(&r, "test0_epoch/weighted_sum"), metric, 1e-15 * metric);
    release(&r);
}

/* With one frame a batch, some steps have no stress label. */
TEST(training_lowers_the_loss_with_the_same_bits_on_any_threads) {
    static run first, one, three;
    for (size_t batch = 1; batch <= 3; batch += 2) {
        train(&first, 1, batch, 1);
        train(&one, 1, batch, 10);
        train(&three, 3, batch, 10);
        assert_true(logged(&one, "train_loss_epoch/weighted_sum") <
                    logged(&first, "train_loss_epoch/weighted_sum"));
        assert_near(logged(&three, "test0_epoch/weighted_sum"), logged(&one, "test0_epoch/weighted_sum"), 0);
        size_t count;
        const ls_named_array *a = ls_model_parameters(one.model, &count),
                             *b = ls_model_parameters(three.model, &count);
        for (size_t k = 0; k < count; k++)
            assert_memory_equal(a[k].values, b[k].values, a[k].count * sizeof(double));
        /* The model now holds the averaged weights, which the test stage used. */
        assert_near(error_named(one.model, CRYSTALS, "test0_epoch/forces_mae"),
                    logged(&one, "test0_epoch/forces_mae"), 0);
        release(&first);
        release(&one);
        release(&three);
    }
}

TEST(errors_follow_their_plain_formulas) {
    ls_model *model = drawn_model("Cu Al Ni Au");
    ls_dataset *dataset = read_path(CRYSTALS, NULL);
    ls_evaluator *evaluator;
    assert_ok(ls_evaluator_create(model, &evaluator));

    double energy = 0, stress = 0, forces[3] = {0}, entries[3] = {0};
    for (size_t index = 0; index < 4; index++) {
        const ls_sample sample = ls_dataset_sample(dataset, index);
        ls_prediction prediction;
        assert_ok(ls_evaluate(evaluator, &sample.frame, &prediction));
        energy = fmax(energy, fabs(prediction.energy - sample.energy) / (double)sample.frame.atom_count);
        for (int k = 0; k < 9 && !isnan(sample.stress[0][0]); k++)
            stress += pow(prediction.stress[k / 3][k % 3] - sample.stress[k / 3][k % 3], 2);
        for (size_t k = 0; k < 3 * sample.frame.atom_count; k++) {
            const int type = ls_model_get_spec(model)->type_of_element[sample.frame.atomic_numbers[k / 3]];
            forces[type] += fabs(prediction.forces[k] - sample.forces[k]);
            entries[type]++;
        }
    }

    const struct {
        const char *name;
        double value;
    } expected[] = {
        {"test0_epoch/per_atom_energy_maxabserr", energy},
        {"test0_epoch/stress_rmse", sqrt(stress / 27)},
        {"test0_epoch/forces_mae", (forces[0] + forces[1] + forces[2]) / 66},
        {"test0_epoch/per_type_forces_mae_Al", forces[1] / entries[1]},
        {"test0_epoch/per_type_forces_mae",
         (forces[0] / entries[0] + forces[1] / entries[1] + forces[2] / entries[2]) / 3},
    };

    for (size_t k = 0; k < LS_COUNT(expected); k++) /* the sums above round at every term */
        assert_near(error_named(model, CRYSTALS, expected[k].name), expected[k].value,
                    1e-14 * expected[k].value);

    ls_evaluator_destroy(evaluator);
    ls_dataset_destroy(dataset);
    ls_model_destroy(model);
}

TEST(errors_cover_whichever_labels_a_file_has) {
    ls_model *model = drawn_model("Cu Al Ni H O");
    const char *energies = scratch_file("a.xyz", "1\nenergy=1 stress=\"0 0 0 0 0 0\"\nH 0 0 0\n");
    assert_true(error_named(model, energies, "test0_epoch/total_energy_mae") > 0);
    assert_true(isnan(error_named(model, energies, "test0_epoch/forces_mae")));
    assert_true(error_named(model, FIXTURES "/inputs/isolated_atoms.xyz", "test0_epoch/forces_mae") > 0);
    assert_true(isnan(error_named(model, FIXTURES "/inputs/bad_nan_force.xyz", "test0_epoch/forces_mae")));
    assert_non_null(strstr(ls_last_error(), "frame 2, line 9: the force is not finite (nan)"));
    assert_true(isnan(error_named(model, FIXTURES "/inputs/bad_no_labels.xyz", "test0_epoch/forces_mae")));
    assert_non_null(strstr(ls_last_error(), "no energy or forces in the file"));
    ls_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_the_names_and_weights_of_nequip),
        cmocka_unit_test(training_lowers_the_loss_with_the_same_bits_on_any_threads),
        cmocka_unit_test(errors_follow_their_plain_formulas),
        cmocka_unit_test(errors_cover_whichever_labels_a_file_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

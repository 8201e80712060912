/* Checkpoints of a list of layers, and the format's fixture. */
#include <string.h>

#include "scenario.h"
#include "specimen.h"

typedef struct {
    mlp_state state;
    double test_loss;
} outcome;

static outcome conclude(specimen *run) {
    assert_ok(ls_trainer_test(run->trainer));
    outcome found = {.state = run->model.state};
    assert_true(
        ls_values_get(ls_trainer_progress(run->trainer)->values, "test0_epoch/loss", &found.test_loss));
    specimen_close(run);
    return found;
}

static void open_specimen(specimen *run, launch how, size_t max_steps, const char *path) {
    specimen_init(run);
    run->options.max_steps = max_steps;
    assert_ok(specimen_start(run, how.world, how.strategy));
    ls_checkpoint *checkpoint = NULL;
    if (path) assert_ok(ls_checkpoint_open(how.world, path, &checkpoint));
    assert_ok(ls_trainer_resume(run->trainer, checkpoint));
    ls_checkpoint_close(checkpoint);
}

static outcome straight_specimen(void) {
    specimen run;
    open_specimen(&run, (launch){lone_rank, NULL}, LS_UNLIMITED, NULL);
    assert_ok(ls_trainer_fit(run.trainer));
    assert_int_equal(ls_trainer_progress(run.trainer)->best_epoch, 0);
    return conclude(&run);
}

TEST(a_network_moves_between_pipelines_and_shards_with_its_running_statistics) {
    const char *path = scratch_path("network");
    const outcome expected = straight_specimen();
    for (size_t k = 1; k <= 5; k++) {
        const launch how = k == 5 ? everyone("pipeline")
                                  : (launch){launch_number(k).world, k % 3 ? "pipeline" : "ddp_sharded"};
        if (!how.world) continue;

        specimen run;
        ls_checkpoint_folder *folder;
        assert_ok(ls_checkpoint_folder_open(how.world, path, 1, &folder));
        specimen_init(&run);
        run.options.max_steps = 4 * k;
        assert_ok(specimen_start(&run, how.world, how.strategy));
        assert_ok(ls_trainer_keep_checkpoints(run.trainer, folder, NULL));

        ls_checkpoint *checkpoint;
        assert_ok(ls_checkpoint_open(how.world, path, &checkpoint));
        assert_ok(ls_trainer_resume(run.trainer, checkpoint));
        ls_checkpoint_close(checkpoint);
        assert_int_equal(ls_trainer_progress(run.trainer)->steps, 4 * (k - 1));

        assert_ok(ls_trainer_fit(run.trainer));
        const outcome found = conclude(&run);
        ls_checkpoint_folder_close(folder);
        if (k == 5) assert_memory_equal(&found, &expected, sizeof found);
    }

    specimen unfitted;
    open_specimen(&unfitted, everyone("pipeline"), LS_UNLIMITED, path);
    assert_true(conclude(&unfitted).test_loss == expected.test_loss);
}

TEST(a_checkpoint_of_version_1_resumes) {
    specimen run;
    open_specimen(&run, everyone("ddp_sharded"), LS_UNLIMITED, FIXTURES "/formats/engine-v1.ckpt");
    assert_int_equal(ls_trainer_progress(run.trainer)->steps, 8);
    assert_int_equal(run.extra[1], 7);
    assert_ok(ls_trainer_fit(run.trainer));
    const outcome found = conclude(&run), expected = straight_specimen();
    /* The layers use libm, whose last bits may differ from those of the machine that wrote the file. */
    assert_near(largest_error(LS_F64, &found.state, (const double *)&expected.state,
                              offsetof(mlp_state, batches_tracked) / sizeof(double)),
                0, 1e-9);
    assert_near(found.test_loss, expected.test_loss, 1e-9);
}

static ls_status fit_with_bad_sample(specimen *run, launch how, bool skips) {
    static double targets[SPECIMEN_SAMPLES * MLP_OUTPUTS];
    specimen_init(run);
    run->model.training.targets = memcpy(targets, run->targets, sizeof targets);
    targets[(size_t)13 * MLP_OUTPUTS] = 1e200; /* whose square overflows, though its gradient does not */
    run->options.skip_non_finite = skips;
    assert_ok(specimen_start(run, how.world, how.strategy));
    return ls_trainer_fit(run->trainer);
}

TEST(a_loss_that_is_not_finite_is_named_or_skipped_by_all) {
    specimen run;
    assert_fails(fit_with_bad_sample(&run, everyone("pipeline"), false), LS_ERR_NUMERIC,
                 "training sample 13: the loss is not finite");
    specimen_close(&run);
    assert_ok(fit_with_bad_sample(&run, (launch){lone_rank, NULL}, true));
    const outcome expected = conclude(&run);
    for (int k = 0; k < 2; k++) {
        assert_ok(fit_with_bad_sample(&run, everyone(k ? "pipeline" : "ddp_sharded"), true));
        const ls_progress *progress = ls_trainer_progress(run.trainer);
        assert_int_equal(progress->steps, SPECIMEN_STEPS);
        assert_int_equal(progress->skipped_steps, 3);
        assert_int_equal(run.model.state.batches_tracked, 5 * (progress->best_epoch + 1));
        const outcome found = conclude(&run);
        assert_memory_equal(&found, &expected, sizeof found);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_moves_between_pipelines_and_shards_with_its_running_statistics),
        cmocka_unit_test(a_checkpoint_of_version_1_resumes),
        cmocka_unit_test(a_loss_that_is_not_finite_is_named_or_skipped_by_all),
    };
    return cmocka_run_group_tests(tests, make_launches, destroy_launches);
}

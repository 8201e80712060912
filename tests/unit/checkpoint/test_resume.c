/* However a run is stopped, and wherever it goes on, it ends with the bytes of one that was never stopped. */
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#include "scenario.h"

enum { PLAIN, WITHIN_STEPS, RARELY_VALIDATED, SKIPPING, CONFIGS };

static scenario *configured(int which) {
    scenario *trial = scenario_begin();
    trial->options.max_epochs = 2;
    if (which == WITHIN_STEPS) {
        trial->options.max_epochs = 3;
        trial->options.accumulation = 4;
        trial->options.validate_every_n_batches = 3;
        trial->schedule_interval = LS_EVERY_STEP;
    } else if (which == RARELY_VALIDATED) {
        trial->options.max_epochs = 3;
        trial->options.global_batch = 12;
        trial->options.validate_every_n_epochs = 2;
    } else if (which == SKIPPING) {
        trial->options.global_batch = 8;
        trial->options.skip_non_finite = true;
        trial->fault = TOY_GRADIENT_IS_NAN;
    }
    return trial;
}

static scenario *undisturbed(scenario *trial) {
    assert_ok(scenario_launch(trial, (launch){lone_rank, NULL}));
    assert_int_equal(trial->resumed_steps, 0);
    return trial;
}

TEST(each_larger_max_steps_gives_the_run_that_had_it_from_the_start) {
    for (int which = 0; which < CONFIGS; which++) {
        scenario *trial = configured(which);
        for (size_t steps = 1; steps <= 7; steps++) {
            scenario *reference = configured(which);
            trial->options.max_steps = reference->options.max_steps = steps == 7 ? LS_UNLIMITED : steps;
            const launch how = launch_number(steps + (size_t)which);
            assert_ok(scenario_launch(trial, how));
            if (!how.world) continue;
            assert_int_equal(trial->resumed_steps, steps - 1);
            assert_same_ending(trial, undisturbed(reference));
        }
        if (which == SKIPPING && launch_number(7 + SKIPPING).world)
            assert_int_equal(trial->progress.skipped_steps, 2);
    }
}

TEST(a_finished_run_says_so_and_ends_again_as_it_did) {
    for (size_t steps = 3; steps <= 7; steps += 2) { /* in an epoch, and at max_epochs */
        scenario *trial = configured(RARELY_VALIDATED), *reference = configured(RARELY_VALIDATED);
        trial->options.max_steps = reference->options.max_steps = steps;
        assert_ok(scenario_launch(trial, everyone("ddp")));
        assert_false(trial->was_finished);
        assert_ok(scenario_launch(trial, everyone("ddp_sharded")));
        assert_true(trial->was_finished);
        assert_same_ending(trial, undisturbed(reference));
    }
}

TEST(more_patience_and_more_epochs_extend_a_run) {
    static const double losses[] = {5, 4, 4.5, 4.6, 3, 3.5, 3.6, 3.7, 1};
    const struct {
        size_t patience, max_epochs, epochs;
        bool was_finished;
    } limits[] = {{1, 2, 2, false}, {1, 9, 3, false}, {1, 9, 3, true}, {2, 9, 4, false}, {3, 9, 8, false}};
    scenario *trial = scenario_begin();
    for (size_t i = 0; i < LS_COUNT(limits); i++) {
        scenario *reference = scenario_begin();
        trial->script = reference->script = losses;
        trial->options.global_batch = reference->options.global_batch = 12;
        trial->patience = reference->patience = limits[i].patience;
        trial->options.max_epochs = reference->options.max_epochs = limits[i].max_epochs;
        assert_ok(scenario_launch(trial, everyone("ddp_sharded")));
        assert_int_equal(trial->progress.epochs, limits[i].epochs);
        assert_int_equal(trial->was_finished, limits[i].was_finished);
        assert_same_ending(trial, undisturbed(reference));
    }
}

TEST(time_adds_up_over_resumes_and_more_of_it_extends_a_run) {
    scenario *trial = configured(PLAIN);
    trial->options.max_seconds = 0;
    assert_ok(scenario_launch(trial, everyone("ddp")));
    assert_int_equal(trial->progress.stop_reason, LS_STOP_MAX_TIME);
    ls_checkpoint *checkpoint;
    assert_ok(ls_checkpoint_open(all_ranks, scenario_path(trial, "checkpoints"), &checkpoint));
    const ls_checkpoint_position position = *ls_checkpoint_get_position(checkpoint);
    ls_checkpoint_close(checkpoint);
    assert_true(position.seconds > 0 && position.batches == 1 && position.stop_reason == LS_STOP_MAX_TIME);

    trial->options.max_seconds = position.seconds;
    assert_ok(scenario_launch(trial, everyone("ddp")));
    assert_true(trial->was_finished && trial->progress.steps == 1 &&
                trial->progress.seconds > position.seconds);
    trial->options.max_seconds = nextafter(position.seconds, INFINITY);
    assert_ok(scenario_launch(trial, everyone("ddp")));
    assert_int_equal(trial->progress.steps, 2);
    trial->options.max_seconds = -1;
    assert_ok(scenario_launch(trial, everyone("ddp")));
    assert_same_ending(trial, undisturbed(configured(PLAIN)));
}

/* Only the last rank gets it. These are the events that all ranks meet alike. */
static ls_status signal_in_turn(scenario *trial, ls_event event, const ls_progress *progress) {
    (void)progress;
    const ls_world *world = ls_engine_world(trial->run->engine);
    const bool counts = event == LS_EVENT_BEFORE_FORWARD || event == LS_EVENT_STEP_END ||
                        event == LS_EVENT_SET_END || event == LS_EVENT_AFTER_OPTIMIZERS;
    if (counts && trial->countdown-- == 0 && ls_world_rank(world) + 1 == ls_world_size(world)) raise(SIGUSR1);
    return LS_OK;
}

TEST(a_signal_to_one_rank_at_any_moment_loses_nothing) {
    for (int which = PLAIN; which <= WITHIN_STEPS; which++) {
        scenario *trial = configured(which);
        trial->observe = signal_in_turn;
        size_t launches = 0;
        for (bool stopped = true; stopped; launches++) {
            assert_true(launches < 60);
            const launch how = launch_number(launches);
            trial->countdown = launches % 7;
            const size_t steps_before = trial->progress.steps;
            ls_catch_stop_signals();
            assert_ok(scenario_launch(trial, how));
            ls_release_stop_signals();
            if (ls_world_is_rank_zero(all_ranks)) assert_int_equal(trial->resumed_steps, steps_before);
            stopped = trial->progress.stop_reason == LS_STOP_SIGNAL;
            assert_ok(ls_world_broadcast(all_ranks, &stopped, sizeof stopped, 0));
        }
        assert_true(launches > 6);
        if (launch_number(launches - 1).world) assert_same_ending(trial, undisturbed(configured(which)));
    }
}

static ls_status run_slowly(void *context, const ls_unit *unit) {
    const ls_world *world = context;
    if (ls_world_rank(world) + 1 == ls_world_size(world)) raise(SIGTERM);
    (void)unit;
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    return LS_OK;
}

TEST(a_signal_to_one_rank_cuts_a_long_test_short_on_all) {
    toy *run = toy_create();
    run->model.test_samples = (size_t[]){20000};
    run->model.run_unit = run_slowly;
    run->model.report = NULL;
    run->model.context = all_ranks;
    toy_start(run, all_ranks);
    ls_catch_stop_signals();
    assert_ok(ls_trainer_test(run->trainer));
    ls_release_stop_signals();
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    assert_int_equal(progress->stop_reason, LS_STOP_SIGNAL);
    assert_true(progress->done < 100); /* a few polls; a loaded machine does fewer units in each */
    toy_destroy(run);
}

static void limit_files(rlim_t bytes) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static ls_status fill_disk(scenario *trial, ls_event event, const ls_progress *progress) {
    (void)trial;
    if (event == LS_EVENT_STEP_END && progress->steps == 9) limit_files(50000);
    if (event == LS_EVENT_TEARDOWN) limit_files(RLIM_INFINITY);
    return LS_OK;
}

TEST(a_full_disk_fails_every_rank_and_keeps_the_last_checkpoints) {
    scenario *trial = configured(PLAIN);
    trial->cadence.every_n_steps = 2;
    trial->observe = fill_disk;
    signal(SIGXFSZ, SIG_IGN);
    assert_fails(scenario_launch(trial, everyone("ddp_sharded")), LS_ERR_IO,
                 "step-000000010.ckpt: File too large");
    if (ls_world_is_rank_zero(all_ranks))
        assert_string_equal(files_in(scenario_path(trial, "checkpoints")),
                            "step-000000006.ckpt step-000000008.ckpt ");
    trial->observe = NULL;
    assert_ok(scenario_launch(trial, everyone("ddp")));
    assert_int_equal(trial->resumed_steps, 8);
    assert_same_ending(trial, undisturbed(configured(PLAIN)));
}

static ls_status overflow_the_update(scenario *trial, ls_event event, const ls_progress *progress) {
    if (event != LS_EVENT_BEFORE_FORWARD || progress->steps != 3) return LS_OK;
    return ls_engine_set_learning_rate(trial->run->engine, 0, 1e300);
}

TEST(weights_that_an_update_overflows_reach_no_checkpoint) {
    scenario *trial = configured(PLAIN);
    trial->cadence.every_n_steps = 1;
    trial->observe = overflow_the_update;
    assert_fails(scenario_launch(trial, everyone("ddp_sharded")), LS_ERR_NUMERIC,
                 "weights/weight is not finite after 4 updates");
    trial->observe = NULL;
    assert_ok(scenario_launch(trial, everyone("ddp")));
    assert_int_equal(trial->resumed_steps, 3);
    assert_same_ending(trial, undisturbed(configured(PLAIN)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_larger_max_steps_gives_the_run_that_had_it_from_the_start),
        cmocka_unit_test(a_finished_run_says_so_and_ends_again_as_it_did),
        cmocka_unit_test(more_patience_and_more_epochs_extend_a_run),
        cmocka_unit_test(time_adds_up_over_resumes_and_more_of_it_extends_a_run),
        cmocka_unit_test(a_signal_to_one_rank_at_any_moment_loses_nothing),
        cmocka_unit_test(a_signal_to_one_rank_cuts_a_long_test_short_on_all),
        cmocka_unit_test(a_full_disk_fails_every_rank_and_keeps_the_last_checkpoints),
        cmocka_unit_test(weights_that_an_update_overflows_reach_no_checkpoint),
    };
    return cmocka_run_group_tests(tests, make_launches, destroy_launches);
}

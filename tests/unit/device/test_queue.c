/* device.h on a real driver. */
#include "base/device/queue.h"
#include "base/memory.h"
#include "support/check.h"
#include "support/device.h"
#include "trial.cl.h"

enum { COUNT = 64 };

typedef struct {
    ls_device *device;
    ls_buffer *buffer;
    ls_kernel *scale;
    double x[COUNT];
} trial;

static trial begin_trial(void) {
    trial t = {.device = open_test_device()};
    for (size_t i = 0; i < COUNT; i++)
        t.x[i] = (double)i;
    t.buffer = test_buffer(t.device, t.x, sizeof t.x);
    t.scale = test_kernel(t.device, trial_cl, "scale", 32);
    return t;
}

static void scale(const trial *t, size_t first, size_t count, double factor, size_t addend) {
    LS_LAUNCH(t->scale, ls_divide_up(count, 32), ls_buffer_argument(t->buffer),
              ls_size_argument(first * sizeof(double)), ls_size_argument(count), ls_double_argument(factor),
              ls_size_argument(addend));
}

static ls_status fetch(trial *t) {
    ls_buffer_download(t->x, t->buffer, 0, sizeof t->x);
    return ls_device_wait(t->device);
}

TEST(kernels_run_in_order_with_their_arguments) {
    trial t = begin_trial();
    scale(&t, 2, 40, 0.5, 3);
    scale(&t, 0, 0, 9, 9);
    LS_LAUNCH(test_kernel(t.device, trial_cl, "reverse", 32), 2, ls_buffer_argument(t.buffer));
    assert_ok(fetch(&t));
    for (size_t i = 0; i < COUNT; i++)
        assert_near(t.x[i ^ 31], i >= 2 && i < 42 ? (double)i / 2 + 3 : (double)i, 0);

    const ls_device_counts expected = {2, 1, 1, sizeof t.x, sizeof t.x},
                           counts = ls_device_get_counts(t.device);
    assert_memory_equal(&counts, &expected, sizeof counts);
    ls_device_close(t.device);
}

TEST(a_long_queue_delivers_every_download) {
    enum { STEPS = 3 * LS_FENCES * LS_SECTION_COMMANDS / 2 };
    trial t = begin_trial();
    double seen[STEPS];
    for (size_t i = 0; i < STEPS; i++) {
        scale(&t, 0, 1, 1, 1);
        ls_buffer_download(&seen[i], t.buffer, 0, sizeof *seen);
    }
    assert_ok(ls_device_wait(t.device));
    for (size_t i = 0; i < STEPS; i++)
        assert_near(seen[i], (double)i + 1, 0);
    ls_device_close(t.device);
}

TEST(transfers_may_be_larger_than_the_staging_memory) {
    const size_t count = (size_t)(LS_FENCES + 1) * LS_SECTION_BYTES / sizeof(size_t) + 3;
    size_t *numbers, wrong = 0;
    assert_ok(LS_ALLOC(numbers, count));
    for (size_t i = 0; i < count; i++)
        numbers[i] = i;
    ls_device *device = open_test_device();
    const ls_buffer *buffer = test_buffer(device, numbers, count * sizeof *numbers);
    memset(numbers, 0, count * sizeof *numbers);

    ls_buffer_download(numbers, buffer, sizeof *numbers, (count - 1) * sizeof *numbers);
    assert_ok(ls_device_wait(device));
    for (size_t i = 0; i + 1 < count; i++)
        wrong += numbers[i] != i + 1;
    assert_int_equal(wrong, 0);
    ls_device_close(device);
    free(numbers);
}

TEST(copies_and_clears_take_any_range) {
    ls_device *device = open_test_device();
    char text[] = "abcdefghijklmnop";
    ls_buffer *buffer = test_buffer(device, text, 16), *other = test_buffer(device, "XYZ", 3);
    ls_buffer_copy(buffer, 1, other, 1, 2);
    ls_buffer_destroy(other);
    ls_buffer_copy(buffer, 13, buffer, 0, 3);
    ls_buffer_clear(buffer, 3, 2);
    ls_buffer_clear(buffer, 8, 4);
    ls_buffer_clear(test_buffer(device, "", 0), 0, 0);
    ls_buffer_download(text, buffer, 0, 16);
    assert_ok(ls_device_wait(device));
    assert_memory_equal(text, "aYZ\0\0fgh\0\0\0\0maYZ", 16);
    ls_device_close(device);
}

TEST(a_recording_runs_only_when_it_is_replayed) {
    trial t = begin_trial();
    ls_recording *recording;
    ls_device_begin_recording(t.device);
    scale(&t, 1, 1, 2, 1);
    ls_buffer_copy(t.buffer, 16, t.buffer, 8, 8);
    ls_buffer_clear(t.buffer, 24, 8);
    assert_ok(ls_device_end_recording(t.device, &recording));
    assert_ok(fetch(&t));
    assert_memory_equal(t.x, ((double[]){0, 1, 2, 3, 4}), 5 * sizeof(double));

    for (size_t i = 0; i < 9; i++)
        ls_recording_replay(recording);
    assert_ok(fetch(&t));
    assert_memory_equal(t.x, ((double[]){0, 1023, 1023, 0, 4}), 5 * sizeof(double));
    assert_int_equal(ls_device_get_counts(t.device).launches, 9);

    ls_buffer_destroy(t.buffer);
    ls_recording_replay(recording);
    assert_fails(ls_device_wait(t.device), LS_ERR_ARG, "a buffer that has been destroyed");
    ls_device_close(t.device);
}

TEST(replays_side_by_side_follow_earlier_work_and_precede_a_join_or_a_wait) {
    enum { REPLAYS = LS_SIDE_QUEUES + 3 };
    trial t = begin_trial();
    ls_recording *doublings[REPLAYS];
    for (size_t i = 0; i < REPLAYS; i++) {
        ls_device_begin_recording(t.device);
        scale(&t, i, 1, 2, 0);
        assert_ok(ls_device_end_recording(t.device, &doublings[i]));
    }

    scale(&t, 0, COUNT, 1, 1);
    for (size_t round = 0; round < 2; round++) {
        ls_device_fork(t.device);
        for (size_t i = 0; i < REPLAYS; i++)
            ls_recording_replay(doublings[i]);
        if (round == 0)
            ls_device_join(t.device);
        else
            assert_ok(ls_device_wait(t.device));
        scale(&t, 0, COUNT, 1, 1);
    }

    assert_ok(fetch(&t));
    for (size_t i = 0; i < COUNT; i++)
        assert_near(t.x[i], i < REPLAYS ? 4 * (double)i + 7 : (double)i + 3, 0);
    ls_device_close(t.device);
}

TEST(the_first_failure_is_kept_and_later_work_is_dropped) {
    trial t = begin_trial();
    ls_buffer_clear(t.buffer, 8, sizeof t.x);
    ls_buffer_copy(t.buffer, 0, t.buffer, 8, 16);
    scale(&t, 0, COUNT, 2, 0);
    for (size_t i = 0; i < 2; i++)
        assert_fails(fetch(&t), LS_ERR_ARG, "a clear of 512 bytes at 8 passes the end of a buffer of 512");
    assert_int_equal(ls_device_get_counts(t.device).launches, 0);
    ls_device_close(t.device);
}

TEST(an_upload_cannot_be_recorded) {
    trial t = begin_trial();
    ls_recording *recording;
    ls_device_begin_recording(t.device);
    ls_buffer_upload(t.buffer, 0, t.x, 8);
    assert_fails(ls_device_end_recording(t.device, &recording), LS_ERR_ARG, "an upload cannot be recorded");
    assert_null(recording);
    ls_device_close(t.device);
}

TEST(refusals_name_their_cause_and_leave_the_device_working) {
    trial t = begin_trial();
    ls_buffer *buffer;
    ls_program *program;
    ls_kernel *kernel;
    assert_fails(ls_buffer_create(t.device, (size_t)1 << 50, &buffer), LS_ERR_MEMORY, "1073741824.0 MiB");
    assert_fails(ls_program_compile(t.device, "#error unheard_of\n", &program), LS_ERR_IO, "unheard_of");
    assert_ok(ls_program_compile(t.device, trial_cl, &program));
    assert_fails(ls_program_kernel(program, "absent", 32, &kernel), LS_ERR_IO, "the kernel absent");
    assert_fails(ls_program_kernel(program, "scale", 64, &kernel), LS_ERR_ARG, "for 32 threads, not 64");
    assert_ok(fetch(&t));
    ls_device_close(t.device);
}

/* An argument is a pattern for the tests to leave out. */
int main(int argc, char **argv) {
    if (argc > 1) cmocka_set_skip_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_run_in_order_with_their_arguments),
        cmocka_unit_test(a_long_queue_delivers_every_download),
        cmocka_unit_test(transfers_may_be_larger_than_the_staging_memory),
        cmocka_unit_test(copies_and_clears_take_any_range),
        cmocka_unit_test(a_recording_runs_only_when_it_is_replayed),
        cmocka_unit_test(replays_side_by_side_follow_earlier_work_and_precede_a_join_or_a_wait),
        cmocka_unit_test(the_first_failure_is_kept_and_later_work_is_dropped),
        cmocka_unit_test(an_upload_cannot_be_recorded),
        cmocka_unit_test(refusals_name_their_cause_and_leave_the_device_working),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

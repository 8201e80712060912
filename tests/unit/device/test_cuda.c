/* The CUDA driver, the cache and the choice of devices, against tests/support/mock_cuda.c with four GPUs. */
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/device/choose.h"
#include "base/file.h"
#include "base/memory.h"
#include "support/check.h"
#include "support/device.h"
#include "trial.cl.h"

/* Gives each test a cache and a log of its own. */
static void start_with(const char *fault) {
    static int serial;
    char name[32];
    snprintf(name, sizeof name, "cache%d", ++serial);
    setenv("LS_KERNEL_CACHE", scratch_path(name), 1);
    setenv("MOCK_CUDA_LOG", scratch_file("log", ""), 1);
    setenv("MOCK_CUDA_FAULT", fault, 1);
}

static size_t logged(const char *event) {
    size_t count = 0;
    for (const char *line = file_text(scratch_path("log")); (line = strstr(line, event)); line++)
        count++;
    return count;
}

typedef struct {
    ls_device *device;
    ls_buffer *buffer;
    ls_kernel *scale;
} counter;

static counter open_counter(size_t index) {
    counter c;
    assert_ok(ls_device_open(LS_CUDA, index, &c.device));
    c.buffer = test_buffer(c.device, &(double){0}, sizeof(double));
    c.scale = test_kernel(c.device, trial_cl, "scale", 32);
    return c;
}

static void add(const counter *c, size_t addend) {
    LS_LAUNCH(c->scale, 1, ls_buffer_argument(c->buffer), ls_size_argument(0), ls_size_argument(1),
              ls_double_argument(1), ls_size_argument(addend));
}

static void expect_and_close(const counter *c, double expected) {
    double total;
    ls_buffer_download(&total, c->buffer, 0, sizeof total);
    assert_ok(ls_device_wait(c->device));
    assert_near(total, expected, 0);
    ls_device_close(c->device);
}

static void *add_from_afar(void *c) {
    add(c, 100);
    return NULL;
}

TEST(a_thread_may_drive_two_devices_and_a_device_may_change_threads) {
    start_with("");
    counter first = open_counter(0), second = open_counter(3);
    assert_string_equal(ls_device_get_info(second.device)->title, "cuda:3 Mock GPU 3");
    add(&first, 1);
    add(&second, 2);
    pthread_t thread;
    pthread_create(&thread, NULL, add_from_afar, &first);
    pthread_join(thread, NULL);
    expect_and_close(&first, 101);
    expect_and_close(&second, 2);
}

TEST(a_step_is_one_graph_and_allocates_nothing) {
    start_with("");
    const counter c = open_counter(0);
    ls_recording *step;
    ls_device_begin_recording(c.device);
    add(&c, 1);
    add(&c, 2);
    assert_ok(ls_device_end_recording(c.device, &step));

    const size_t allocations = logged("allocate");
    for (size_t i = 0; i < 20; i++) {
        ls_buffer_upload(c.buffer, 0, &(double){(double)i}, sizeof(double));
        ls_recording_replay(step);
    }
    expect_and_close(&c, 22);
    assert_int_equal(logged("replay"), 20);
    assert_int_equal(logged("allocate"), allocations);
}

/* The mock ends the process at any call that would block. */
static void check_failure(const char *fault, const char *cause) {
    start_with(fault);
    const counter c = open_counter(0);
    add(&c, 1);
    assert_ok(ls_device_wait(c.device));
    ls_device_set_timeout(c.device, 0.05);
    for (size_t i = 0; i < 5000; i++)
        add(&c, 1);

    ls_buffer *buffer;
    ls_program *program;
    assert_fails(ls_device_wait(c.device), LS_ERR_IO, cause);
    assert_fails(ls_buffer_create(c.device, 8, &buffer), LS_ERR_IO, cause);
    assert_fails(ls_program_compile(c.device, "", &program), LS_ERR_IO, cause);
    ls_buffer_destroy(c.buffer);
    ls_device_close(c.device);
    assert_non_null(strstr(ls_last_error(), cause));
}

TEST(a_lost_or_hung_device_fails_with_the_cause_and_closes) {
    check_failure("lost:1",
                  "cuda:0 Mock GPU 0: launching scale: cuLaunchKernel ended with CUDA_ERROR_ILLEGAL_ADDRESS");
    check_failure("hung:1", "cuda:0 Mock GPU 0: the device has not answered for 0.05 s");
}

TEST(a_full_device_says_how_full_and_goes_on) {
    start_with("full:3145736");
    const counter c = open_counter(0);
    ls_buffer *held, *refused;
    assert_ok(ls_buffer_create(c.device, 2 << 20, &held));
    assert_int_equal(ls_device_free_bytes(c.device), 1 << 20);
    assert_fails(ls_buffer_create(c.device, 2 << 20, &refused), LS_ERR_MEMORY,
                 "cannot allocate 2.0 MiB, with 2.0 of its 4096.0 MiB held by this rank");
    ls_buffer_destroy(held);
    assert_ok(ls_buffer_create(c.device, 2 << 20, &held));
    add(&c, 5);
    expect_and_close(&c, 5);
}

static const char *only_file(const char *folder, const char *pattern) {
    static char path[4096];
    glob_t found;
    snprintf(path, sizeof path, "%s/%s", folder, pattern);
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static size_t compilations_after_a_run(void) {
    const counter c = open_counter(0);
    add(&c, 7);
    expect_and_close(&c, 7);
    return logged("compile");
}

TEST(the_cache_is_used_only_if_it_is_whole_and_private) {
    start_with("");
    const char *cache = getenv("LS_KERNEL_CACHE");
    assert_int_equal(compilations_after_a_run(), 1);
    assert_int_equal(compilations_after_a_run(), 1);

    /* An entry that would still load, and subtract. */
    char *bytes;
    size_t size;
    assert_ok(ls_file_read(only_file(cache, "*/*"), SIZE_MAX, &bytes, &size));
    *strstr(bytes, "+ (double)addend") = '-';
    assert_ok(ls_file_write(only_file(cache, "*/*"), bytes, size));
    free(bytes);
    assert_int_equal(compilations_after_a_run(), 2);
    assert_int_equal(truncate(only_file(cache, "*/*"), 3), 0);
    assert_int_equal(compilations_after_a_run(), 3);

    assert_int_equal(chmod(only_file(cache, "*"), 0777), 0);
    assert_int_equal(compilations_after_a_run(), 4);
    assert_int_equal(chmod(only_file(cache, "*"), 0700), 0);
    assert_int_equal(compilations_after_a_run(), 4);
    setenv("LS_KERNEL_CACHE", scratch_file("no-folder", ""), 1);
    assert_int_equal(compilations_after_a_run(), 5);
}

TEST(sources_and_profiles_are_written_on_request) {
    start_with("");
    setenv("LS_KERNEL_DUMP", scratch_path("sources"), 1);
    setenv("LS_DEVICE_PROFILE", scratch_path("profile"), 1);
    const counter c = open_counter(1);
    ls_recording *step;
    ls_device_begin_recording(c.device);
    add(&c, 1);
    assert_ok(ls_device_end_recording(c.device, &step));
    ls_recording_replay(step);
    add(&c, 1);
    expect_and_close(&c, 2);
    unsetenv("LS_KERNEL_DUMP");
    unsetenv("LS_DEVICE_PROFILE");

    assert_non_null(strstr(file_text(only_file(scratch_path("sources"), "*.cl")), trial_cl));
    assert_string_equal(
        file_text(scratch_path("profile")),
        "# device\tkernel\tlaunches\twork_items\tnanoseconds\ncuda:1\tscale\t2\t64\t500000\n");
}

static uint64_t share(uint64_t usable, size_t place, size_t sharers, size_t wanted, uint64_t listed) {
    return ls_device_share(usable, &(ls_device_seat){place, sharers, wanted, .listed = listed});
}

TEST(ranks_take_devices_in_turn) {
    for (size_t rank = 0; rank < 6; rank++)
        assert_int_equal(share(0xF, rank, 6, 1, 0), 1 << rank % 4);
    assert_int_equal(share(0xF, 0, 1, 1, 0), 0x1);
    assert_int_equal(share(0xF, 0, 1, LS_MOST_DEVICES, 0), 0xF);
    assert_int_equal(share(0xF, 1, 2, LS_MOST_DEVICES, 0), 0xA);
    assert_int_equal(share(0xF, 0, 1, 3, 0), 0x7);
    assert_int_equal(share(0x3, 0, 1, 4, 0), 0x3);
    assert_int_equal(share(0x6, 1, 2, 1, 0), 0x4);
    assert_int_equal(share(0xF, 0, 1, 2, 0xC), 0xC);
    assert_int_equal(share(0x3, 0, 1, 2, 0xC), 0x3);

    /* With any numbers, no rank and no device that is wanted goes without. */
    for (size_t sharers = 1; sharers <= 9; sharers++) {
        uint64_t taken = 0;
        for (size_t place = 0; place < sharers; place++) {
            const uint64_t mine = share(0x1F, place, sharers, 5, 0);
            assert_true(mine && (sharers > 5 || !(taken & mine)));
            taken |= mine;
        }
        assert_int_equal(taken, 0x1F);
    }
}

TEST(a_gpu_that_is_no_use_is_passed_over_unless_it_was_named) {
    const struct {
        const char *fault, *cause;
        ls_status status;
    } cases[] = {{"inexact", "failed its self-test: in float", LS_ERR_INPUT},
                 {"old", "no NVRTC of CUDA 10 or earlier", LS_ERR_INPUT},
                 {"busy", "cannot open cuda:0 Mock GPU 0: cuDevicePrimaryCtxRetain", LS_ERR_IO},
                 {"full:100", "cannot allocate", LS_ERR_MEMORY},
                 {"lost:0", "CUDA_ERROR_ILLEGAL_ADDRESS", LS_ERR_IO}};
    const ls_device_seat seat = {.sharers = 1, .timeout = 120};
    for (size_t i = 0; i < LS_COUNT(cases); i++) {
        start_with(cases[i].fault);
        ls_devices devices;
        assert_ok(ls_devices_open((ls_device_wish){0}, &seat, &devices));
        assert_true(devices.count == 0 || ls_device_get_info(devices.list[0])->driver == LS_OPENCL);
        assert_non_null(strstr(devices.notice, cases[i].cause));
        ls_devices_close(&devices);

        assert_fails(ls_devices_open((ls_device_wish){LS_WISH_DRIVER, .driver = LS_CUDA}, &seat, &devices),
                     cases[i].status, cases[i].cause);
        assert_int_equal(devices.count, 0);
    }
}

TEST(names_of_devices_are_read_strictly) {
    ls_device_wish wish = {.kind = LS_WISH_CPU};
    unsetenv("LS_DEVICE");
    assert_ok(ls_device_wish_read(NULL, &wish));
    assert_int_equal(wish.kind, LS_WISH_CPU);
    setenv("LS_DEVICE", "opencl:12", 1);
    assert_ok(ls_device_wish_read(NULL, &wish));
    assert_true(wish.kind == LS_WISH_DEVICE && wish.driver == LS_OPENCL && wish.index == 12);
    assert_ok(ls_device_wish_read("auto", &wish));
    assert_int_equal(wish.kind, LS_WISH_AUTO);

    const char *const wrong[] = {"gpu",   "cuda:",    "cuda:-1", "cuda:1,2",
                                 "cuda0", "auto cpu", "cpu:0",   "cuda:99999999999999999999"};
    for (size_t i = 0; i < LS_COUNT(wrong); i++)
        assert_fails(ls_device_wish_read(wrong[i], &wish), LS_ERR_INPUT,
                     "the device must be auto, cpu, cuda");
}

int main(void) {
    setenv("MOCK_CUDA_DEVICES", "4", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("SLURM_JOB_ID");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_may_drive_two_devices_and_a_device_may_change_threads),
        cmocka_unit_test(a_step_is_one_graph_and_allocates_nothing),
        cmocka_unit_test(a_lost_or_hung_device_fails_with_the_cause_and_closes),
        cmocka_unit_test(a_full_device_says_how_full_and_goes_on),
        cmocka_unit_test(the_cache_is_used_only_if_it_is_whole_and_private),
        cmocka_unit_test(sources_and_profiles_are_written_on_request),
        cmocka_unit_test(ranks_take_devices_in_turn),
        cmocka_unit_test(a_gpu_that_is_no_use_is_passed_over_unless_it_was_named),
        cmocka_unit_test(names_of_devices_are_read_strictly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

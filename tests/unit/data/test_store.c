#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "data/formats.h"
#include "data/meter.h"
#include "data/store.h"
#include "reading.h"

enum { FRAMES = 9, RACERS = 4 };

static const char *source, *folder;

/* Padding makes it large. The last frame's energy is `last`. */
static void write_source(int last) {
    FILE *file = fopen(source, "w");
    assert_non_null(file);
    for (int frame = 1; frame <= FRAMES; frame++)
        fprintf(file, "2\nREF_energy=%d other=-1 config_type=t%d%*s\nH 0 0 0\nO 0 0 %d\n",
                frame == FRAMES ? last : frame, frame, LS_STORE_FROM_BYTES / (FRAMES - 1), "", frame);
    assert_int_equal(fclose(file), 0);
}

static int start(__attribute__((unused)) void **state) {
    static int count;
    char name[32];
    snprintf(name, sizeof name, "stores%d", count++);
    source = scratch_path("large.xyz");
    folder = scratch_path(name);
    write_source(1);
    return setenv("LS_STORE_DIR", folder, 1);
}

typedef struct {
    size_t count;
    char first[1024];
    struct stat info; /* of the first */
} listing;

static listing list_folder(void) {
    listing found = {0};
    glob_t paths;
    snprintf(found.first, sizeof found.first, "%s/*", folder);
    if (glob(found.first, 0, NULL, &paths) != 0) return found;
    found.count = paths.gl_pathc;
    snprintf(found.first, sizeof found.first, "%s", paths.gl_pathv[0]);
    assert_int_equal(stat(found.first, &found.info), 0);
    globfree(&paths);
    return found;
}

static double last_energy(const ls_read_options *options) {
    ls_dataset *dataset = read_path(source, options);
    assert_int_equal(ls_dataset_size(dataset), FRAMES);
    const ls_sample sample = ls_dataset_sample(dataset, FRAMES - 1);
    assert_string_equal(sample.config_type, "t9");
    assert_true(sample.frame.atomic_numbers[1] == 8 && sample.frame.positions[5] == FRAMES &&
                sample.line == 33);
    ls_dataset_destroy(dataset);
    return sample.energy;
}

TEST(a_store_is_reused_and_repeats_its_notices) {
    assert_near(last_energy(NULL), 1, 0);
    const listing made = list_folder();
    assert_int_equal(made.count, 1);
    const ls_text *log = capture_log();
    assert_near(last_energy(NULL), 1, 0);
    assert_contains(log, "large.xyz: taking the energy from REF_energy");
    assert_int_equal(list_folder().info.st_ino, made.info.st_ino);
}

TEST(other_keys_get_another_store) {
    assert_near(last_energy(NULL), 1, 0);
    assert_near(last_energy(&(ls_read_options){.keys.energy = "other"}), -1, 0);
    assert_int_equal(list_folder().count, 2);
}

TEST(an_edit_shows_though_it_keeps_size_and_time_and_spares_earlier_readers) {
    ls_dataset *earlier = read_path(source, NULL);
    struct stat before;
    assert_int_equal(stat(source, &before), 0);
    write_source(2);
    assert_int_equal(utimensat(AT_FDCWD, source, (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);
    assert_near(last_energy(NULL), 2, 0);
    assert_near(ls_dataset_sample(earlier, FRAMES - 1).energy, 1, 0);
    assert_int_equal(list_folder().count, 1);
    ls_dataset_destroy(earlier);
}

TEST(a_damaged_store_is_made_again) {
    assert_near(last_energy(NULL), 1, 0);
    const listing good = list_folder();
    for (off_t at = 0; at < good.info.st_size; at += good.info.st_size / 5) {
        const int file = open(good.first, O_WRONLY);
        assert_int_equal(pwrite(file, "\x55\xaa", 2, at), 2);
        assert_near(last_energy(NULL), 1, 0);
        struct stat damaged;
        assert_true(fstat(file, &damaged) == 0 && damaged.st_nlink == 0);
        close(file);
        assert_int_equal(truncate(good.first, at), 0);
        assert_near(last_energy(NULL), 1, 0);
        assert_int_equal(list_folder().info.st_size, good.info.st_size);
    }
}

static int pipe_ends[2];

static ls_status read_and_tell(const char *path, const ls_read_options *options, ls_reading *reading) {
    if (write(pipe_ends[1], "x", 1) != 1) return LS_ERR_ARG;
    return ls_read_any_format(path, options, reading);
}

TEST(of_processes_that_start_together_one_reads_the_file) {
    assert_int_equal(pipe(pipe_ends), 0);
    for (int k = 0; k < RACERS; k++) {
        if (fork() != 0) continue;
        ls_mapping mapping;
        ls_contents contents = {0};
        ls_store_open(read_and_tell, source, &(ls_read_options){0}, &mapping, &contents);
        _exit(contents.frame_count != FRAMES);
    }
    for (int k = 0, outcome; k < RACERS; k++)
        assert_true(wait(&outcome) > 0 && outcome == 0);
    char reads[RACERS];
    assert_int_equal(read(pipe_ends[0], reads, sizeof reads), 1);
    assert_int_equal(list_folder().count, 1);
}

TEST(a_store_is_for_its_owner_alone) {
    const mode_t earlier = umask(0);
    assert_near(last_energy(NULL), 1, 0);
    umask(earlier);
    assert_int_equal(list_folder().info.st_mode & 0777, 0600);
}

static bool has_said_why;

static ls_status listen_to_meter(const ls_meter *meter) {
    has_said_why |= strcmp(meter->doing, "waiting for another process to read") == 0;
    return LS_OK;
}

TEST(a_builder_that_makes_no_progress_is_named_and_then_left_behind) {
    assert_near(last_energy(NULL), 1, 0);
    char lock_path[1100];
    snprintf(lock_path, sizeof lock_path, "%s.lock", list_folder().first);
    assert_int_equal(unlink(list_folder().first), 0);
    const int lock = open(lock_path, O_RDWR | O_CREAT, 0600);
    assert_int_equal(flock(lock, LOCK_EX), 0);

    const ls_text *log = capture_log();
    ls_meter_set_watcher(listen_to_meter);
    assert_near(last_energy(NULL), 1, 0);
    ls_meter_set_watcher(NULL);
    assert_true(has_said_why);
    assert_contains(log, "has made no progress");
    assert_int_equal(list_folder().count, 1);
    close(lock);
}

TEST(small_and_bad_files_leave_nothing) {
    ls_dataset_destroy(read_text("1\n\nH 0 0 0\n", NULL));
    assert_int_not_equal(access(folder, F_OK), 0);
    assert_int_equal(truncate(source, LS_STORE_FROM_BYTES), 0);
    ls_dataset *dataset;
    assert_fails(ls_dataset_read(source, NULL, &dataset), LS_ERR_INPUT, "the file ends inside frame 8");
    assert_int_equal(list_folder().count, 0);
}

TEST(with_nowhere_to_write_the_file_is_held_in_memory) {
    assert_int_equal(setenv("LS_STORE_DIR", source, 1), 0);
    const ls_text *log = capture_log();
    assert_near(last_energy(NULL), 1, 0);
    assert_contains(log, "each rank holds its own copy");
}

TEST(stores_that_have_long_been_unused_are_removed) {
    assert_near(last_energy(&(ls_read_options){.keys.energy = "other"}), -1, 0);
    assert_int_equal(utimensat(AT_FDCWD, list_folder().first, (struct timespec[2]){{0}}, 0), 0);
    assert_near(last_energy(NULL), 1, 0);
    assert_int_equal(list_folder().count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_store_is_reused_and_repeats_its_notices, start),
        cmocka_unit_test_setup(other_keys_get_another_store, start),
        cmocka_unit_test_setup(an_edit_shows_though_it_keeps_size_and_time_and_spares_earlier_readers, start),
        cmocka_unit_test_setup(a_damaged_store_is_made_again, start),
        cmocka_unit_test_setup(of_processes_that_start_together_one_reads_the_file, start),
        cmocka_unit_test_setup(a_store_is_for_its_owner_alone, start),
        cmocka_unit_test_setup(a_builder_that_makes_no_progress_is_named_and_then_left_behind, start),
        cmocka_unit_test_setup(small_and_bad_files_leave_nothing, start),
        cmocka_unit_test_setup(with_nowhere_to_write_the_file_is_held_in_memory, start),
        cmocka_unit_test_setup(stores_that_have_long_been_unused_are_removed, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

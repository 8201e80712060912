/* Atomic writes and the safetensors format. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "support/check.h"

TEST(a_failed_write_leaves_the_old_file_and_no_draft) {
    const char *path = scratch_file("kept", "old");
    ls_draft draft;
    assert_ok(ls_draft_open(path, &draft));
    fputs("new", draft.stream);
    char *draft_path = strdup(draft.draft_path);
    assert_fails(ls_draft_close(&draft, ls_fail(LS_ERR_INPUT, "gave up")), LS_ERR_INPUT, "gave up");
    assert_string_equal(file_text(path), "old");
    assert_int_not_equal(access(draft_path, F_OK), 0);
    free(draft_path);
}

TEST(a_write_goes_through_a_link) {
    const char *target = scratch_file("target", "old"), *link = scratch_path("link");
    assert_int_equal(symlink(target, link), 0);
    assert_ok(ls_file_write(link, "new", 3));
    assert_string_equal(file_text(target), "new");
}

TEST(a_link_to_a_file_that_is_not_there_yet_stays_a_link) {
    assert_int_equal(symlink("later", scratch_path("early")), 0);
    assert_ok(ls_file_write(scratch_path("early"), "new", 3));
    assert_string_equal(file_text(scratch_path("later")), "new");
    assert_int_equal(symlink("loop", scratch_path("loop")), 0);
    assert_fails(ls_file_write(scratch_path("loop"), "", 0), LS_ERR_IO, "Too many levels");
}

TEST(a_write_removes_the_drafts_of_the_dead_and_spares_those_of_the_living) {
    const char *path = scratch_path("busy"), *dead = scratch_file("busy.lockstep-123.part", "half");
    const char *other = scratch_file("busy.1.part", "the user's");
    ls_draft living;
    assert_ok(ls_draft_open(path, &living));
    assert_int_not_equal(access(dead, F_OK), 0);
    fputs("second", living.stream);
    assert_ok(ls_file_write(path, "first", 5));
    assert_ok(ls_draft_close(&living, LS_OK));
    assert_string_equal(file_text(path), "second");
    assert_string_equal(file_text(other), "the user's");
}

TEST(a_detached_file_is_written_alone) {
    const char *original = scratch_file("original", "old"),
               *names[] = {scratch_path("soft"), scratch_path("hard")};
    assert_true(symlink(original, names[0]) == 0 && link(original, names[1]) == 0);
    for (size_t i = 0; i < LS_COUNT(names); i++) {
        assert_ok(ls_file_detach(names[i]));
        assert_string_equal(file_text(names[i]), "old");
        assert_int_equal(truncate(names[i], 0), 0);
        assert_string_equal(file_text(original), "old");
    }
}

TEST(a_replaced_file_keeps_its_permissions) {
    const char *path = scratch_file("private", "old");
    assert_int_equal(chmod(path, 0660), 0);
    assert_ok(ls_file_write(path, "new", 3));
    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0660);
}

/* As with `-o /dev/stdout >>log`, or in a batch job. */
TEST(a_descriptor_that_leads_to_a_file_is_written_where_it_stands) {
    const char *path = scratch_file("log", "before ");
    const int log = open(path, O_WRONLY | O_APPEND), output = dup(STDOUT_FILENO);
    char name[32];
    snprintf(name, sizeof name, "/dev/fd/%d", log);
    assert_ok(ls_file_write(name, "one ", 4));
    fflush(stdout);
    dup2(log, STDOUT_FILENO);
    const ls_status status = ls_file_write("/dev/stdout", "two ", 4);
    dup2(output, STDOUT_FILENO);
    assert_ok(status);
    assert_int_equal(write(log, "after", 5), 5);
    assert_string_equal(file_text(path), "before one two after");
    close(output);
    close(log);
    assert_fails(ls_file_write(name, "", 0), LS_ERR_IO, "Bad file descriptor");
}

TEST(failures_name_the_path_and_the_cause) {
    char *bytes;
    size_t size;
    assert_fails(ls_file_read(scratch_path("absent"), 10, &bytes, &size), LS_ERR_INPUT,
                 "absent: No such file");
    assert_fails(ls_file_read(scratch_path(""), 10, &bytes, &size), LS_ERR_INPUT, "Is a directory");
    assert_fails(ls_file_read(scratch_file("long", "12345"), 4, &bytes, &size), LS_ERR_INPUT,
                 "larger than 4 bytes");
    assert_fails(ls_file_read("/dev/zero", 100000, &bytes, &size), LS_ERR_INPUT, "larger than");
    assert_fails(ls_file_write(scratch_path("absent/file"), "", 0), LS_ERR_IO, "absent/file: No such file");
    assert_fails(ls_make_folders(scratch_path("long/inner")), LS_ERR_IO, "long: Not a directory");
    assert_ok(ls_make_folders(scratch_path("a//b/c/")));
    assert_ok(ls_file_write(scratch_path("a/b/c/file"), "", 0));
}

TEST(arrays_and_metadata_come_back_and_every_cut_is_refused) {
    float singles[] = {1, 2, 3};
    double scalar = 4;
    const ls_named_array arrays[] = {
        {"singles", LS_F32, 2, {3, 1}, 3, singles},
        {"scalar", LS_F64, 0, {0}, 1, &scalar},
        {"empty", LS_I64, 1, {0}, 0, NULL},
    };
    const char *path = scratch_path("arrays");
    assert_ok(ls_safetensors_write(path, arrays, LS_COUNT(arrays), &(ls_metadata){"note", "\"Å\""}, 1));
    ls_safetensors *file;
    assert_ok(ls_safetensors_read(path, &file));
    for (size_t i = 0; i < LS_COUNT(arrays); i++) {
        const ls_named_array *array = stored(file, "%s", arrays[i].name);
        assert_true(array->dtype == arrays[i].dtype && array->rank == arrays[i].rank);
        assert_memory_equal(array->shape, arrays[i].shape, sizeof array->shape);
        assert_memory_equal(array->values, arrays[i].values, array->count * ls_dtype_size(array->dtype));
    }
    assert_string_equal(ls_safetensors_metadata(file, "note"), "\"Å\"");
    ls_safetensors_destroy(file);

    char *bytes;
    size_t size;
    assert_ok(ls_file_read(path, SIZE_MAX, &bytes, &size));
    free(bytes);
    while (size-- > 0) {
        assert_int_equal(truncate(path, (off_t)size), 0);
        assert_fails(ls_safetensors_read(path, &file), LS_ERR_INPUT,
                     size > 8 ? "cut off" : "not a safetensors file");
    }
}

/* Reads a file with this header and eight bytes of data. */
static ls_status read_with_header(const char *header) {
    char bytes[256] = {(char)strlen(header)};
    snprintf(bytes + 8, sizeof bytes - 8, "%s", header);
    assert_ok(ls_file_write(scratch_path("header"), bytes, strlen(header) + 16));
    ls_safetensors *file;
    const ls_status status = ls_safetensors_read(scratch_path("header"), &file);
    ls_safetensors_destroy(file);
    return status;
}

#define ARRAY(name, dtype, shape, offsets)                                                                   \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

TEST(a_header_that_lies_is_refused) {
    assert_ok(read_with_header("{" ARRAY("a", "F32", "[2]", "[0,8]") "}"));
    assert_fails(read_with_header("{" ARRAY("a", "F32", "[3]", "[0,8]") "}"), LS_ERR_INPUT,
                 "array a: its offsets");
    assert_fails(read_with_header("{" ARRAY("a", "F32", "[-2]", "[8,0]") "}"), LS_ERR_INPUT,
                 "impossible size");
    assert_fails(read_with_header("{" ARRAY("a", "U8", "[4294967296,4294967296]", "[0,0]") "}"), LS_ERR_INPUT,
                 "impossible size");
    assert_fails(read_with_header("{" ARRAY("a", "BF16", "[4]", "[0,8]") "}"), LS_ERR_INPUT, "dtype is BF16");
    assert_fails(
        read_with_header("{" ARRAY("a", "F64", "[]", "[0,8]") "," ARRAY("b", "F64", "[]", "[0,8]") "}"),
        LS_ERR_INPUT, "overlaps");
    assert_fails(read_with_header("{\"a\":"), LS_ERR_INPUT, "header is damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_write_leaves_the_old_file_and_no_draft),
        cmocka_unit_test(a_write_goes_through_a_link),
        cmocka_unit_test(a_link_to_a_file_that_is_not_there_yet_stays_a_link),
        cmocka_unit_test(a_write_removes_the_drafts_of_the_dead_and_spares_those_of_the_living),
        cmocka_unit_test(a_detached_file_is_written_alone),
        cmocka_unit_test(a_replaced_file_keeps_its_permissions),
        cmocka_unit_test(a_descriptor_that_leads_to_a_file_is_written_where_it_stands),
        cmocka_unit_test(failures_name_the_path_and_the_cause),
        cmocka_unit_test(arrays_and_metadata_come_back_and_every_cut_is_refused),
        cmocka_unit_test(a_header_that_lies_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/check.h"

#include <ftw.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/file.h"
#include "base/memory.h"

void check_ok(ls_status status, const char *file, int line) {
    if (status == LS_OK) return;
    print_error("status %d: %s\n", status, ls_last_error());
    _fail(file, line);
}

void check_fails(ls_status status, ls_status expected, const char *text, const char *file, int line) {
    if (status == expected && strstr(ls_last_error(), text)) return;
    print_error("status %d and \"%s\"; expected %d and \"%s\"\n", status, status ? ls_last_error() : "",
                expected, text);
    _fail(file, line);
}

void check_near(double actual, double expected, double tolerance, const char *what, const char *file,
                int line) {
    if (fabs(actual - expected) <= tolerance) return;
    print_error("%s is %.17g; expected %.17g within %g\n", what, actual, expected, tolerance);
    _fail(file, line);
}

double largest_error(ls_dtype dtype, const void *actual, const double *expected, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        const double error = fabs(ls_real_get(dtype, actual, i) - expected[i]);
        if (isnan(error)) return error;
        largest = fmax(largest, error);
    }
    return largest;
}

double largest_magnitude(const double *values, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i]));
    return largest;
}

const ls_named_array *stored(const ls_safetensors *file, const char *format, ...) {
    char name[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    const ls_named_array *array = ls_safetensors_find(file, name);
    if (!array) fail_msg("no array called %s", name);
    return array;
}

static ls_pool lasting;
static char *scratch_folder;

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    ls_pool_release(&lasting);
}

const char *scratch_path(const char *name) {
    if (!scratch_folder) {
        const char *parent = getenv("TMPDIR");
        scratch_folder = ls_pool_format(&lasting, "%s/lockstep-XXXXXX", parent ? parent : P_tmpdir);
        assert_non_null(mkdtemp(scratch_folder));
        atexit(remove_scratch);
    }
    return ls_pool_format(&lasting, "%s/%s", scratch_folder, name);
}

const char *scratch_file(const char *name, const char *text) {
    const char *path = scratch_path(name);
    assert_ok(ls_file_write(path, text, strlen(text)));
    return path;
}

const char *file_text(const char *path) {
    char *bytes;
    size_t size;
    assert_ok(ls_file_read(path, SIZE_MAX, &bytes, &size));
    const char *text = ls_pool_format(&lasting, "%s", bytes);
    free(bytes);
    return text;
}

/* cmocka, and the assertions that our tests share. FIXTURES is the path of tests/fixtures. */
#ifndef LS_TESTS_CHECK_H
#define LS_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/safetensors.h"

/* A test case. cmocka passes a state that ours do not use. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call) check_ok((call), __FILE__, __LINE__)

/* The call fails with this status, and its message contains `text`. */
#define assert_fails(call, status, text) check_fails((call), (status), (text), __FILE__, __LINE__)

/* |actual - expected| <= tolerance. A NaN fails. */
#define assert_near(actual, expected, tolerance)                                                             \
    check_near((actual), (expected), (tolerance), #actual, __FILE__, __LINE__)

void check_ok(ls_status status, const char *file, int line);
void check_fails(ls_status status, ls_status expected, const char *text, const char *file, int line);
void check_near(double actual, double expected, double tolerance, const char *what, const char *file,
                int line);

/* max |actual - expected|, or NaN if any difference is. */
double largest_error(ls_dtype dtype, const void *actual, const double *expected, size_t count);
double largest_magnitude(const double *values, size_t count);

/* The array whose name the format gives. The test fails if there is none. */
const ls_named_array *stored(const ls_safetensors *file, const char *format, ...) LS_PRINTF(2);

/* A path in a folder that is removed when the program ends. The text lasts as long. */
const char *scratch_path(const char *name);

/* Writes `text` to scratch_path(name), and returns that. */
const char *scratch_file(const char *name, const char *text);
/* A whole file, with a NUL after it. The text lasts until the program ends. */
const char *file_text(const char *path);

#endif

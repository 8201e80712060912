/* Data sets for tests, and what reading them logged. */
#ifndef LS_TESTS_READING_H
#define LS_TESTS_READING_H

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "data/dataset.h"
#include "support/check.h"

static inline void append_message(void *log, __attribute__((unused)) ls_log_level level,
                                  const char *message) {
    ls_text_printf(log, "%s\n", message);
}

/* Collects the library's messages, a line each, until the next call. */
static inline const ls_text *capture_log(void) {
    static ls_text log;
    ls_text_clear(&log);
    ls_set_log_handler(append_message, &log);
    return &log;
}

#define assert_contains(text, part)                                                                          \
    do {                                                                                                     \
        if (!strstr(ls_text_string(text), (part))) fail_msg("no '%s' in: %s", (part), ls_text_string(text)); \
    } while (0)

/* Unlike scratch_file(), this does not wait for the disk, so it suits thousands of trials. */
static inline const char *write_bytes(const char *bytes, size_t size) {
    static const char *path;
    path = path ? path : scratch_path("frames.xyz");
    remove(path);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

static inline ls_dataset *read_path(const char *path, const ls_read_options *options) {
    ls_dataset *dataset;
    assert_ok(ls_dataset_read(path, options, &dataset));
    return dataset;
}

static inline ls_dataset *read_text(const char *text, const ls_read_options *options) {
    return read_path(write_bytes(text, strlen(text)), options);
}

#endif

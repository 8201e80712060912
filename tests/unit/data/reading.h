/* Data sets for tests, and what reading them logged. */
#ifndef LS_TESTS_READING_H
#define LS_TESTS_READING_H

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

static inline ls_dataset *read_path(const char *path, const ls_read_options *options) {
    ls_dataset *dataset;
    assert_ok(ls_dataset_read(path, options, &dataset));
    return dataset;
}

static inline ls_dataset *read_text(const char *text, const ls_read_options *options) {
    return read_path(scratch_file("frames.xyz", text), options);
}

#endif

/* Raising and passing on failures. */
#ifndef LS_BASE_STATUS_H
#define LS_BASE_STATUS_H

#include "lockstep/status.h"

#define LS_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum { LS_ERROR_CAPACITY = 4096 }; /* bytes in a message; a longer one is cut */

void ls_set_error(const char *format, ...) LS_PRINTF(1);
void ls_prefix_error(const char *format, ...) LS_PRINTF(1);

/* These two are macros so that static analysis sees which status comes back.
 * ls_fail records a message, whose arguments may include ls_last_error().
 * ls_fail_within puts "CONTEXT: " before the message already recorded. */
#define ls_fail(status, ...) (ls_set_error(__VA_ARGS__), (ls_status)(status))
#define ls_fail_within(status, ...) (ls_prefix_error(__VA_ARGS__), (ls_status)(status))

/* On failure: sets `status` and jumps to `done`. */
#define LS_TRY(call)                                                                                         \
    do {                                                                                                     \
        status = (call);                                                                                     \
        if (status != LS_OK) goto done;                                                                      \
    } while (0)

/* On failure: returns the status. For functions with nothing to release. */
#define LS_CHECK(call)                                                                                       \
    do {                                                                                                     \
        const ls_status ls_checked = (call);                                                                 \
        if (ls_checked != LS_OK) return ls_checked;                                                          \
    } while (0)

#endif

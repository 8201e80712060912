#include "base/device/cap.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/c_locale.h"
#include "base/variable.h"

ls_status ls_device_memory_cap(size_t *bytes) {
    const char *given = ls_variable("LS_DEVICE_MEMORY_MB");
    *bytes = SIZE_MAX;
    if (!given) return LS_OK;

    char *end;
    const locale_t before = ls_use_c_locale();
    const double cap = strtod(given, &end) * 1e6;
    uselocale(before);
    if (*end || !(cap > 0))
        return ls_fail(LS_ERR_INPUT, "LS_DEVICE_MEMORY_MB is '%s', expected a number of megabytes above 0",
                       given);

    if (cap < (double)SIZE_MAX) *bytes = (size_t)cap;
    return LS_OK;
}

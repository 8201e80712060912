#include "engine/options.h"

#include <math.h>
#include <string.h>

ls_status ls_options_copy_list(ls_pool *pool, const size_t **list, size_t count) {
    if (count == 0) return LS_OK;
    if (!*list) return ls_fail(LS_ERR_ARG, "a list of %zu entries is NULL", count);

    size_t *copy;
    LS_CHECK(LS_POOL_ALLOC(pool, copy, count));
    *list = memcpy(copy, *list, count * sizeof *copy);
    return LS_OK;
}

ls_status ls_options_copy_text(ls_pool *pool, const char **text) {
    if (!*text) return LS_OK;
    *text = ls_pool_format(pool, "%s", *text);
    return *text ? LS_OK : LS_ERR_MEMORY;
}

ls_status ls_option_check(bool holds, const char *name, double value, const char *expected) {
    return holds ? LS_OK : ls_fail(LS_ERR_INPUT, "%s is %g, but must be %s", name, value, expected);
}

ls_status ls_option_not_negative(const char *name, double value) {
    return ls_option_check(value >= 0 && isfinite(value), name, value, "finite and at least 0");
}

ls_status ls_option_positive(const char *name, double value) {
    return ls_option_check(value > 0 && isfinite(value), name, value, "finite and above 0");
}

ls_status ls_option_fraction(const char *name, double value) {
    return ls_option_check(value >= 0 && value < 1, name, value, "at least 0 and below 1");
}

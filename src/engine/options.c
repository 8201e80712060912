#include "engine/options.h"

#include <math.h>
#include <string.h>

ls_status ls_options_read(void *options, const void *given, const char *type) {
    if (!given) return LS_OK;
    const size_t ours = *(const size_t *)options, theirs = *(const size_t *)given;
    if (theirs < sizeof theirs || theirs % sizeof theirs != 0)
        return ls_fail(LS_ERR_ARG, "%s has size %zu; start it from its _DEFAULTS macro", type, theirs);
    if (theirs > ours)
        return ls_fail(LS_ERR_ARG, "%s has size %zu, but this library knows only %zu bytes of it", type,
                       theirs, ours);
    memcpy((size_t *)options + 1, (const size_t *)given + 1, theirs - sizeof theirs);
    return LS_OK;
}

ls_status ls_options_copy_list(ls_pool *pool, const size_t **list, size_t count) {
    if (count == 0) return LS_OK;
    if (!*list) return ls_fail(LS_ERR_ARG, "a list of %zu entries is NULL", count);
    size_t *copy;
    LS_CHECK(LS_POOL_ALLOC(pool, copy, count));
    *list = memcpy(copy, *list, count * sizeof *copy);
    return LS_OK;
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

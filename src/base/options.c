#include "base/options.h"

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

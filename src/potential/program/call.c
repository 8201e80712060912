#include "potential/program/call.h"

#include <string.h>

ls_status ls_calls_add(ls_pool *pool, ls_calls *calls, const ls_call *call) {
    if (calls->count == calls->capacity) {
        ls_call *grown;
        LS_CHECK(LS_POOL_ALLOC(pool, grown, 2 * calls->capacity + 2));
        if (calls->count) memcpy(grown, calls->at, calls->count * sizeof *grown);
        calls->at = grown;
        calls->capacity = 2 * calls->capacity + 2;
    }

    calls->at[calls->count++] = *call;
    return LS_OK;
}

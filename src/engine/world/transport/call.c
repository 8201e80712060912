#include "engine/world/transport/call.h"

#include <inttypes.h>
#include <string.h>

#include "base/random.h"

void ls_calls_pool(void *restrict into, const void *restrict arrived, size_t size) {
    (void)size;
    const ls_calls *lower = into, *higher = arrived;
    if (higher->first.rank < lower->first.rank) lower = arrived, higher = into;

    ls_calls pooled = *lower;
    pooled.balance += higher->balance;
    const ls_call *other =
        strcmp(higher->first.text, lower->first.text) ? &higher->first : &higher->differing;
    if (other->rank && (!pooled.differing.rank || other->rank < pooled.differing.rank))
        pooled.differing = *other;

    *(ls_calls *)into = pooled;
}

ls_status ls_calls_check(const ls_calls *calls, uint64_t number) {
    if (calls->differing.rank)
        return ls_fail(LS_ERR_ARG,
                       "the ranks disagree on collective %" PRIu64 ": rank 0 is in %s, but rank %" PRIu64
                       " is in %s",
                       number, calls->first.text, calls->differing.rank, calls->differing.text);
    if (calls->balance)
        return ls_fail(LS_ERR_ARG, "the ranks disagree on the lengths in collective %" PRIu64 ", %s", number,
                       calls->first.text);
    return LS_OK;
}

uint64_t ls_call_weight(size_t from, size_t to, size_t size) {
    return ls_random_derive(ls_random_derive(from, to), size);
}

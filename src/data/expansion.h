/* How far a compressed file may expand. Real data shrink to between a half and a twentieth. */
#ifndef LS_DATA_EXPANSION_H
#define LS_DATA_EXPANSION_H

#include <stdint.h>

#include "base/status.h"

enum { LS_MAX_EXPANSION = 500, LS_FREE_EXPANSION_MIB = 64 };

static inline ls_status ls_check_expansion(int64_t compressed, int64_t decompressed) {
    if (decompressed >> 20 < LS_FREE_EXPANSION_MIB || decompressed / LS_MAX_EXPANSION <= compressed)
        return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "it decompresses to more than the limit of %d times its size: if that is right, save it "
                   "uncompressed",
                   LS_MAX_EXPANSION);
}

#endif

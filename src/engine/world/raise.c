/* This file lies below the rest of the world's code, because transports call it, including a host
 * program's. */
#include "base/status.h"
#include "lockstep/world.h"

ls_status ls_raise(ls_status status, const char *message) {
    return ls_fail(status, "%s", message);
}

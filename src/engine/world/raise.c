/* Below all else here: transports call it, a host's too. */
#include "base/status.h"
#include "lockstep/world.h"

ls_status ls_raise(ls_status status, const char *message) {
    return ls_fail(status, "%s", message);
}

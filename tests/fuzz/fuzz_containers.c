/* ASE's trajectories and databases, nequip's LMDB, and DeePMD's systems, from the seeds that run.sh makes of
 * them. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    read_members(bytes, size);
    return 0;
}

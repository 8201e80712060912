/* The output of VASP, pw.x and CP2K, from the seeds that run.sh makes of them. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    read_members(bytes, size);
    return 0;
}

/* Stands in for libFuzzer in ordinary builds: runs a target once on each file that is named. */
#include "base/file.h"
#include "fuzz.h"

int main(int argc, char **argv) {
    require(argc > 1);
    for (int k = 1; k < argc; k++) {
        char *bytes;
        size_t size;
        require(ls_file_read(argv[k], 1 << 24, &bytes, &size) == LS_OK);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
        free(bytes);
    }
    return 0;
}

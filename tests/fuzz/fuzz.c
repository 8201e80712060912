#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void broken(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s does not hold; the last error is: %s\n", file, line, condition,
            ls_last_error());
    abort();
}

bool accepted(ls_status status) {
    require(status == LS_OK || (status == LS_ERR_INPUT && *ls_last_error()));
    return status == LS_OK;
}

const char *file_of(const void *bytes, size_t size) {
    static int file;
    static char path[32];
    if (!*path) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    require(ftruncate(file, (off_t)size) == 0 && pwrite(file, bytes, size, 0) == (ssize_t)size);
    return path;
}

#include "base/paths.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

ls_status ls_find_path(ls_pool *pool, const char *written, const char *config_path, const char **path) {
    *path = written;
    if (!written) return LS_ERR_MEMORY;
    if (access(*path, F_OK) == 0) return LS_OK;

    const char *slash = strrchr(config_path, '/');
    if (!slash || written[0] == '/') return ls_fail(LS_ERR_INPUT, "there is no file %s", written);

    *path = ls_pool_format(pool, "%.*s/%s", (int)(slash - config_path), config_path, written);
    if (!*path) return LS_ERR_MEMORY;
    if (access(*path, F_OK) == 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "there is no file %s, in the working directory or beside the config",
                   written);
}

bool ls_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

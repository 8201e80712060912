/* An entry is a binary, and then its digest with the key's. It is written beside its place and renamed, so
 * that any number of ranks may write it at once, and none waits for another. */
#include "base/device/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef __clang_analyzer__ /* it would judge xxHash's code as ours */
#define XXH_INLINE_ALL     /* so that a program which only predicts needs no further library */
#endif
#include <xxhash.h>

#include "base/file.h"
#include "base/variable.h"

enum { MOST_ENTRY_BYTES = 1 << 30, LIFE_SECONDS = 30 * 24 * 3600 };

ls_digest ls_digest_of(const void *bytes, size_t size, ls_digest earlier) {
    return (ls_digest){XXH64(bytes, size, earlier.high), XXH64(bytes, size, ~earlier.low)};
}

static bool is_ours_alone(const struct stat *info) {
    return info->st_uid == geteuid() && !(info->st_mode & (S_IWGRP | S_IWOTH));
}

static bool name_parent(char parent[PATH_MAX]) {
    const char *given = ls_variable("LS_KERNEL_CACHE"), *caches = ls_variable("XDG_CACHE_HOME");
    const char *home = ls_variable("HOME");
    if (given) return snprintf(parent, PATH_MAX, "%s", given) < PATH_MAX;
    if (caches) return snprintf(parent, PATH_MAX, "%s/lockstep", caches) < PATH_MAX;
    return home && snprintf(parent, PATH_MAX, "%s/.cache/lockstep", home) < PATH_MAX;
}

/* The entries are code that we will run, so nobody else may be able to write them. */
static bool find_folder(char folder[PATH_MAX]) {
    char parent[PATH_MAX];
    if (!name_parent(parent) || ls_make_folders(parent) != LS_OK) return false;
    if (snprintf(folder, PATH_MAX, "%s/kernels-%ld", parent, (long)geteuid()) >= PATH_MAX) return false;

    mkdir(folder, 0700);
    struct stat info;
    return lstat(folder, &info) == 0 && S_ISDIR(info.st_mode) && is_ours_alone(&info);
}

static bool find_entry(ls_digest key, char folder[PATH_MAX], char path[PATH_MAX]) {
    return find_folder(folder) && snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 ".bin", folder,
                                           key.high, key.low) < PATH_MAX;
}

bool ls_cache_read(ls_digest key, char **binary, size_t *size) {
    char folder[PATH_MAX], path[PATH_MAX];
    if (!find_entry(key, folder, path) || ls_file_read(path, MOST_ENTRY_BYTES, binary, size) != LS_OK)
        return false;

    if (*size > sizeof(ls_digest)) {
        *size -= sizeof(ls_digest);
        const ls_digest digest = ls_digest_of(*binary, *size, key);
        if (memcmp(&digest, *binary + *size, sizeof digest) == 0) {
            utimensat(AT_FDCWD, path, NULL, 0); /* its last use */
            return true;
        }
    }
    free(*binary);
    return false;
}

void ls_cache_write(ls_digest key, const char *binary, size_t size) {
    char folder[PATH_MAX], path[PATH_MAX];
    if (!find_entry(key, folder, path)) return;
    ls_remove_unused(folder, "*.bin*", LIFE_SECONDS);

    ls_draft draft;
    if (ls_draft_open(path, &draft) != LS_OK) return;
    draft.is_disposable = true;

    const ls_digest digest = ls_digest_of(binary, size, key);
    fwrite(binary, 1, size, draft.stream);
    fwrite(&digest, sizeof digest, 1, draft.stream);
    (void)ls_draft_close(&draft, LS_OK);
}

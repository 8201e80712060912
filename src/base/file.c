#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

ls_status ls_file_read(const char *path, size_t limit, char **bytes, size_t *size) {
    *bytes = NULL;
    *size = 0;
    FILE *file = fopen(path, "rbe");
    if (!file) return ls_fail(LS_ERR_INPUT, "cannot open %s: %s", path, strerror(errno));

    ls_status status = LS_OK;
    char *buffer = NULL;
    size_t capacity = 0, length = 0;
    struct stat info;
    size_t expected = fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) ? (size_t)info.st_size : 0;

    /* A pipe has no size, and a file may grow, so the size is only a first guess. */
    do {
        if (expected > limit) LS_TRY(ls_fail(LS_ERR_INPUT, "%s is larger than %zu bytes", path, limit));
        LS_TRY(LS_RESERVE(buffer, capacity, expected + BUFSIZ));
        length += fread(buffer + length, 1, capacity - length - 1, file);
        if (ferror(file)) LS_TRY(ls_fail(LS_ERR_INPUT, "cannot read %s: %s", path, strerror(errno)));
        expected = length;
    } while (!feof(file) || length > limit);

    buffer[length] = '\0';
    *bytes = buffer;
    *size = length;
    buffer = NULL;
done:
    free(buffer);
    fclose(file);
    return status;
}

ls_status ls_file_write(const char *path, const void *bytes, size_t size) {
    ls_draft draft;
    LS_CHECK(ls_draft_open(path, &draft));
    if (size) fwrite(bytes, 1, size, draft.stream);
    return ls_draft_close(&draft, LS_OK);
}

bool ls_copy_stream(FILE *source, FILE *target) {
    char block[1 << 16];
    while (!feof(source)) {
        const size_t size = fread(block, 1, sizeof block, source);
        if (ferror(source) || fwrite(block, 1, size, target) != size) return false;
    }
    return true;
}

static bool make_folder(const char *path) {
    struct stat info;
    if (mkdir(path, 0777) == 0) return true;

    const int cause = errno;
    if (stat(path, &info) == 0 && S_ISDIR(info.st_mode)) return true;
    errno = cause == EEXIST ? ENOTDIR : cause;
    return false;
}

ls_status ls_make_folders(const char *path) {
    char *prefix;
    const size_t length = strlen(path);
    LS_CHECK(LS_ALLOC(prefix, length + 1));

    ls_status status = LS_OK;
    for (size_t end = 0; end <= length && status == LS_OK; end++) {
        if ((end == length || (end > 0 && path[end] == '/')) && !make_folder(prefix))
            status = ls_fail(LS_ERR_IO, "cannot create the folder %s: %s", prefix, strerror(errno));
        prefix[end] = path[end];
    }
    free(prefix);
    return status;
}

ls_status ls_make_writable_folder(const char *path) {
    LS_CHECK(ls_make_folders(path));
    if (access(path, W_OK | X_OK) == 0) return LS_OK;
    return ls_fail(LS_ERR_IO, "cannot write in the folder %s: %s", path, strerror(errno));
}

void ls_remove_unused(const char *folder, const char *pattern, double seconds) {
    DIR *entries = opendir(folder);
    if (!entries) return;

    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct stat info;
        if (fnmatch(pattern, entry->d_name, 0) == 0 &&
            fstatat(dirfd(entries), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            difftime(time(NULL), info.st_mtime) > seconds)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

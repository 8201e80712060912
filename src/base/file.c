#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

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

static ls_status write_failure(const char *path) {
    return ls_fail(LS_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}

/* The descriptor of this process that a path stands for, or -1. */
static int descriptor_named(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    for (size_t i = 0; i < LS_COUNT(folders); i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0) continue;
        const char *number = path + strlen(folders[i]);
        const size_t digits = strspn(number, "0123456789");
        if (digits > 0 && digits < 10 && !number[digits]) return (int)strtol(number, NULL, 10);
    }
    return -1;
}

/* A descriptor may lead to a file, such as a job's log, which opening its name would empty. */
static FILE *open_directly(const char *path) {
    const int named = descriptor_named(path);
    if (named < 0) return fopen(path, "wbe");
    const int copy = fcntl(named, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "wb");
    if (copy >= 0 && !stream) close(copy);
    return stream;
}

ls_status ls_draft_open(const char *path, ls_draft *draft) {
    *draft = (ls_draft){0};
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    const bool direct = descriptor_named(path) >= 0 || (exists && !S_ISREG(info.st_mode));
    /* Through a link, the file that it points to is replaced and the link stays. */
    draft->path = exists && !direct ? realpath(path, NULL) : strdup(path);
    if (!draft->path) return write_failure(path);

    ls_text name = {0};
    if (!direct) ls_text_printf(&name, "%s.%ld.part", draft->path, (long)getpid());
    draft->draft_path = name.bytes;
    ls_status status = ls_text_status(&name);
    if (status == LS_OK) {
        draft->stream = direct ? open_directly(path) : fopen(draft->draft_path, "wbe");
        if (!draft->stream) status = write_failure(path);
    }
    if (status != LS_OK) return ls_draft_close(draft, status);
    /* Some file systems keep no permissions, which is no failure. */
    if (exists && !direct) fchmod(fileno(draft->stream), info.st_mode & 0777);
    return LS_OK;
}

/* Makes a rename last through a power cut. Some file systems cannot, which is no failure. */
static void sync_folder_of(char *path) {
    const int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
}

ls_status ls_draft_sync(ls_draft *draft) {
    const bool syncs = draft->draft_path && !draft->is_disposable;
    if (fflush(draft->stream) != 0 || ferror(draft->stream) || (syncs && fsync(fileno(draft->stream)) != 0))
        return write_failure(draft->path);
    return LS_OK;
}

static ls_status copy_file(const char *from, const char *to) {
    FILE *source = fopen(from, "rbe");
    if (!source) return write_failure(to);
    ls_draft copy;
    ls_status status = ls_draft_open(to, &copy);
    char block[1 << 16];
    while (status == LS_OK && !feof(source)) {
        const size_t size = fread(block, 1, sizeof block, source);
        if (ferror(source) || fwrite(block, 1, size, copy.stream) != size) status = write_failure(to);
    }
    fclose(source);
    return ls_draft_close(&copy, status);
}

ls_status ls_draft_duplicate(const ls_draft *draft, const char *path) {
    if (!draft->draft_path)
        return ls_fail(LS_ERR_IO, "cannot copy %s, which is no regular file", draft->path);
    ls_pool pool = {0};
    ls_status status = LS_ERR_MEMORY;
    /* With one name for the link, the next attempt clears what a killed one left. */
    char *folder = ls_pool_format(&pool, "%s", path), *beside = ls_pool_format(&pool, "%s.part", path);
    if (!folder || !beside) goto done;
    LS_TRY(ls_make_folders(dirname(folder)));
    unlink(beside);
    if (link(draft->draft_path, beside) == 0) {
        if (rename(beside, path) != 0) status = write_failure(path);
        unlink(beside);
        sync_folder_of(beside);
    } else {
        status = copy_file(draft->draft_path, path);
    }
done:
    ls_pool_release(&pool);
    return status;
}

ls_status ls_draft_close(ls_draft *draft, ls_status status) {
    if (draft->stream) {
        const bool beside = draft->draft_path != NULL, syncs = beside && !draft->is_disposable;
        if (status == LS_OK) status = ls_draft_sync(draft);
        if (fclose(draft->stream) != 0 && status == LS_OK) status = write_failure(draft->path);
        if (beside && status == LS_OK && rename(draft->draft_path, draft->path) != 0)
            status = write_failure(draft->path);
        if (syncs && status == LS_OK) sync_folder_of(draft->path);
        if (beside && status != LS_OK) unlink(draft->draft_path);
    }
    free(draft->path);
    free(draft->draft_path);
    *draft = (ls_draft){0};
    return status;
}

static bool is_draft_of(const char *entry, const char *name) {
    const size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || entry[length] != '.') return false;
    const size_t digits = strspn(entry + length + 1, "0123456789");
    return digits > 0 && strcmp(entry + length + 1 + digits, ".part") == 0;
}

void ls_remove_drafts_of(const char *path) {
    const char *slash = strrchr(path, '/');
    char *parent = strdup(path);
    DIR *folder = parent ? opendir(dirname(parent)) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (is_draft_of(entry->d_name, slash ? slash + 1 : path)) unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder) closedir(folder);
    free(parent);
}

ls_status ls_file_write(const char *path, const void *bytes, size_t size) {
    ls_draft draft;
    LS_CHECK(ls_draft_open(path, &draft));
    if (size) fwrite(bytes, 1, size, draft.stream);
    return ls_draft_close(&draft, LS_OK);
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

/* The drafts of base/file.h. One is named TARGET.lockstep-PID.part, and its writer holds a lock on it, so
 * that a draft whose lock is free was left by a process that has died. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum { MOST_LINKS = 40, MOST_ATTEMPTS = 100 };

/* A draft's name has this mark because other programs name the pieces of a file NAME.1.part. */
static const char DRAFT_MARK[] = ".lockstep-";

/* The limits that the private files which this process has read put on the files that it writes. */
static struct {
    mode_t withheld;
    bool has_group;
    gid_t group; /* the only one that may have any access */
} privacy;

static ls_draft_guard guard;

void ls_keep_as_private_as(const char *source) {
    struct stat info;
    if (!source || stat(source, &info) != 0 || !S_ISREG(info.st_mode) || (info.st_mode & S_IROTH)) return;

    privacy.withheld |= S_IRWXO | (~info.st_mode & S_IRWXG);
    if (privacy.has_group && privacy.group != info.st_gid) privacy.withheld |= S_IRWXG;
    privacy.has_group = true;
    privacy.group = info.st_gid;
}

void ls_guard_drafts(ls_draft_guard next) {
    guard = next;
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

bool ls_names_descriptor(const char *path) {
    return descriptor_named(path) >= 0;
}

/* Opens a target that cannot be replaced. A descriptor is duplicated: it may lead to a file, such as a
 * job's log, which opening it by name would empty. */
static FILE *open_directly(const char *path) {
    const int named = descriptor_named(path);
    if (named < 0) return fopen(path, "wbe");

    const int copy = fcntl(named, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "wb");
    if (copy >= 0 && !stream) close(copy);
    return stream;
}

/* The file that `path` leads to through symbolic links, even if it does not exist yet. The caller frees
 * it. */
static char *follow_links(const char *path) {
    char *at = strdup(path), target[PATH_MAX];
    ssize_t length;
    for (size_t links = 0; at && (length = readlink(at, target, sizeof target - 1)) > 0; links++) {
        const char *slash = *target == '/' ? NULL : strrchr(at, '/');
        ls_text next = {0};
        if (links < MOST_LINKS)
            ls_text_printf(&next, "%.*s%.*s", slash ? (int)(slash + 1 - at) : 0, at, (int)length, target);

        free(at);
        at = next.bytes;
        errno = ELOOP; /* for the caller's message, if `at` is now NULL */
    }
    return at;
}

/* Creates the draft and locks it. Another attempt follows if the name is taken, as by a process with our
 * number on another host, or if another writer tidied the new file away before it was locked. */
static int create_locked(const char *target, mode_t mode, ls_text *name) {
    for (long attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        ls_text_clear(name);
        ls_text_printf(name, "%s%s%ld.part", target, DRAFT_MARK, getpid() + attempt);
        if (name->out_of_memory) return -1;

        const int file = open(name->bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file < 0 && errno == EEXIST) continue;
        if (file < 0) return -1;

        const bool is_taken = flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (!is_taken && access(name->bytes, F_OK) == 0) return file;
        close(file);
    }
    return -1;
}

/* Gives the draft the group and permissions of the file that it replaces, less those that are withheld.
 * Some file systems keep no permissions, which is no failure. */
static void set_permissions(int file, const struct stat *replaced, mode_t withheld) {
    struct stat info;
    if (fstat(file, &info) != 0) return;

    if (replaced && replaced->st_gid != info.st_gid && fchown(file, (uid_t)-1, replaced->st_gid) == 0)
        info.st_gid = replaced->st_gid;
    if (privacy.has_group && privacy.group != info.st_gid) withheld |= S_IRWXG;

    const mode_t mode = (replaced ? replaced : &info)->st_mode & 0777 & ~withheld;
    if (mode != (info.st_mode & 0777)) fchmod(file, mode);
}

static FILE *open_beside(ls_draft *draft, const struct stat *replaced, mode_t withheld) {
    ls_remove_drafts_of(draft->path);
    ls_text name = {0};
    const int file = create_locked(draft->path, (replaced ? S_IRUSR | S_IWUSR : 0666) & ~withheld, &name);
    draft->draft_path = name.bytes;
    if (file < 0) return NULL;

    set_permissions(file, replaced, withheld);
    FILE *stream = fdopen(file, "wb");
    if (!stream) close(file);
    return stream;
}

/* The guard is asked only after the draft exists. If its folder is then moved or removed, so is the draft,
 * and the rename fails. */
static ls_status open_draft(const char *path, mode_t withheld, ls_draft *draft) {
    *draft = (ls_draft){0};
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    const bool direct = ls_names_descriptor(path) || (exists && !S_ISREG(info.st_mode));
    draft->path = direct ? strdup(path) : follow_links(path);
    if (!draft->path) return write_failure(path);

    draft->stream = direct ? open_directly(path) : open_beside(draft, exists ? &info : NULL, withheld);
    ls_status status = draft->stream ? LS_OK : write_failure(path);
    const ls_status verdict = guard.check ? guard.check(guard.context) : LS_OK;
    if (verdict != LS_OK) status = verdict;
    return status == LS_OK ? LS_OK : ls_draft_close(draft, status);
}

ls_status ls_draft_open(const char *path, ls_draft *draft) {
    return open_draft(path, privacy.withheld, draft);
}

ls_status ls_draft_open_private(const char *path, ls_draft *draft) {
    return open_draft(path, S_IRWXG | S_IRWXO, draft);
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

/* Closes the source, which is NULL if it could not be opened. */
static ls_status copy_file(FILE *source, const char *to) {
    if (!source) return write_failure(to);

    ls_draft copy;
    ls_status status = ls_draft_open(to, &copy);
    if (status == LS_OK && !ls_copy_stream(source, copy.stream)) status = write_failure(to);
    fclose(source);
    return ls_draft_close(&copy, status);
}

ls_status ls_file_detach(const char *path) {
    struct stat name, file;
    if (lstat(path, &name) != 0 || stat(path, &file) != 0 || !S_ISREG(file.st_mode) ||
        (!S_ISLNK(name.st_mode) && file.st_nlink == 1))
        return LS_OK;

    FILE *source = fopen(path, "rbe");
    if (source && S_ISLNK(name.st_mode)) unlink(path); /* or the copy would go through it */
    return copy_file(source, path);
}

ls_status ls_draft_duplicate(const ls_draft *draft, const char *path) {
    if (!draft->draft_path)
        return ls_fail(LS_ERR_IO, "cannot copy %s, which is no regular file", draft->path);

    ls_pool pool = {0};
    ls_status status = LS_ERR_MEMORY;

    /* The link always has the same name, so the next attempt clears away what a killed one left. */
    char *folder = ls_pool_format(&pool, "%s", path),
         *beside = ls_pool_format(&pool, "%s%s0.part", path, DRAFT_MARK);
    if (!folder || !beside) goto done;
    LS_TRY(ls_make_folders(dirname(folder)));

    unlink(beside);
    if (link(draft->draft_path, beside) == 0) {
        if (rename(beside, path) != 0) status = write_failure(path);
        unlink(beside);
        sync_folder_of(beside);
    } else {
        status = copy_file(fopen(draft->draft_path, "rbe"), path);
    }
done:
    ls_pool_release(&pool);
    return status;
}

ls_status ls_draft_close(ls_draft *draft, ls_status status) {
    if (draft->stream) {
        const bool beside = draft->draft_path != NULL, syncs = beside && !draft->is_disposable;
        if (status == LS_OK) status = ls_draft_sync(draft);

        /* A second descriptor keeps the lock until the draft has been renamed or removed. */
        const int lock = beside ? fcntl(fileno(draft->stream), F_DUPFD_CLOEXEC, 0) : -1;
        if (fclose(draft->stream) != 0 && status == LS_OK) status = write_failure(draft->path);

        if (beside && status == LS_OK && rename(draft->draft_path, draft->path) != 0)
            status = write_failure(draft->path);
        if (syncs && status == LS_OK) sync_folder_of(draft->path);
        if (beside && status != LS_OK) unlink(draft->draft_path);
        if (lock >= 0) close(lock);
    }

    free(draft->path);
    free(draft->draft_path);
    *draft = (ls_draft){0};
    return status;
}

static bool is_draft_of(const char *entry, const char *name) {
    const size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || !ls_starts_with(entry + length, DRAFT_MARK)) return false;

    const char *number = entry + length + strlen(DRAFT_MARK);
    const size_t digits = strspn(number, "0123456789");
    return digits > 0 && strcmp(number + digits, ".part") == 0;
}

/* Removes a draft unless its writer holds the lock. On a file system without locks, the caller is taken to
 * be the only writer. The lock is a shared one because NFS grants no other to a file that is open for
 * reading. */
static void remove_if_abandoned(int folder, const char *name) {
    const int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return;
    if (flock(file, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) unlinkat(folder, name, 0);
    close(file);
}

void ls_remove_drafts_of(const char *path) {
    const char *slash = strrchr(path, '/');
    char *parent = strdup(path);
    DIR *folder = parent ? opendir(dirname(parent)) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (is_draft_of(entry->d_name, slash ? slash + 1 : path))
            remove_if_abandoned(dirfd(folder), entry->d_name);

    if (folder) closedir(folder);
    free(parent);
}

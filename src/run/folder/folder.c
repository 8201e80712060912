#include "run/folder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static const char *const file_names[LS_FILE_COUNT] = {
    [LS_FILE_SUMMARY] = "summary.json", [LS_FILE_MODEL] = "model.safetensors",
    [LS_FILE_METRICS] = "metrics.csv",  [LS_FILE_CONFIG] = "config.yaml",
    [LS_FILE_OUTPUTS] = ".outputs",     [LS_FILE_REPORT] = "report.html"};

ls_status ls_folder_name(ls_pool *pool, const char *path, ls_folder *folder) {
    const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
    folder->path = path;
    for (size_t i = 0; i < LS_FILE_COUNT; i++) {
        folder->files[i] = ls_pool_format(pool, "%s%s%s", path, separator, file_names[i]);
        if (!folder->files[i]) return LS_ERR_MEMORY;
    }
    folder->checkpoints = ls_pool_format(pool, "%s%scheckpoints", path, separator);
    return folder->checkpoints ? LS_OK : LS_ERR_MEMORY;
}

ls_status ls_find_model(ls_pool *pool, const char **path) {
    struct stat info;
    if (stat(*path, &info) != 0 || !S_ISDIR(info.st_mode)) return LS_OK;

    ls_folder folder = {0};
    LS_CHECK(ls_folder_name(pool, *path, &folder));
    if (access(folder.files[LS_FILE_MODEL], F_OK) != 0)
        return ls_fail(
            LS_ERR_INPUT,
            "the folder %s has no %s: name a model's file, or a checkpoint if its run is unfinished", *path,
            file_names[LS_FILE_MODEL]);
    *path = folder.files[LS_FILE_MODEL];
    return LS_OK;
}

bool ls_is_within(const char *path, const char *folder) {
    char inner[PATH_MAX], outer[PATH_MAX];
    if (!realpath(path, inner) || !realpath(folder, outer)) return false;
    const size_t length = strlen(outer);
    return strncmp(inner, outer, length) == 0 && (inner[length] == '/' || !inner[length]);
}

/* A pipe is not opened, since that could wait for ever. */
static bool starts_with(const char *path, const char *heading) {
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "re") : NULL;
    if (!file) return false;
    while (*heading && getc(file) == *heading)
        heading++;
    fclose(file);
    return !*heading;
}

bool ls_folder_is_ours(const ls_folder *folder) {
    return starts_with(folder->files[LS_FILE_CONFIG], LS_CONFIG_HEADING);
}

bool ls_is_report(const char *path) {
    return starts_with(path, LS_REPORT_HEADING);
}

ls_status ls_folder_check(const ls_folder *folder) {
    for (size_t i = 0; i < LS_FILE_COUNT; i++)
        if (i != LS_FILE_REPORT && access(folder->files[i], F_OK) == 0 && !ls_folder_is_ours(folder))
            return ls_fail(
                LS_ERR_INPUT,
                "%s would be overwritten, and its folder is not that of a run: choose another with --out",
                folder->files[i]);
    return LS_OK;
}

/* The descriptor keeps the folder's inode from being used again. */
ls_status ls_folder_check_held(const ls_folder *folder) {
    struct stat held, named;
    if (fstat(folder->descriptor, &held) == 0 && stat(folder->path, &named) == 0 &&
        held.st_dev == named.st_dev && held.st_ino == named.st_ino)
        return LS_OK;
    return ls_fail(LS_ERR_IO,
                   "the folder %s was removed or replaced while this run was using it, so the run stops "
                   "without writing there",
                   folder->path);
}

static ls_status guard_draft(const void *folder) {
    return ls_folder_check_held(folder);
}

/* A file system that cannot lock folders is accepted, since the checkpoints have a lock of their own. */
ls_status ls_folder_lock(ls_folder *folder) {
    LS_CHECK(ls_make_folders(folder->path));
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder->is_open = folder->descriptor >= 0;
    if (!folder->is_open)
        return ls_fail(LS_ERR_IO, "cannot open the folder %s: %s", folder->path, strerror(errno));

    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return ls_fail(LS_ERR_INPUT, "another run is using %s", folder->path);
    ls_guard_drafts((ls_draft_guard){guard_draft, folder});
    return LS_OK;
}

ls_status ls_folder_remove(const ls_folder *folder, ls_run_file file) {
    if (unlink(folder->files[file]) == 0 || errno == ENOENT) return LS_OK;
    return ls_fail(LS_ERR_IO, "cannot replace %s: %s", folder->files[file], strerror(errno));
}

void ls_folder_remove_drafts(const ls_folder *folder) {
    for (size_t i = 0; i < LS_FILE_COUNT; i++)
        ls_remove_drafts_of(folder->files[i]);
}

void ls_folder_release(ls_folder *folder) {
    if (!folder->is_open) return;
    ls_guard_drafts((ls_draft_guard){0});
    close(folder->descriptor);
    folder->is_open = false;
}

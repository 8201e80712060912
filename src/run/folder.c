#include "run/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "config/config.h"

static const char *const file_names[LS_FILE_COUNT] = {[LS_FILE_SUMMARY] = "summary.json",
                                                      [LS_FILE_MODEL] = "model.safetensors",
                                                      [LS_FILE_METRICS] = "metrics.csv",
                                                      [LS_FILE_CONFIG] = "config.yaml"};

/* The first line of our config.yaml, which tells a run's folder from one that merely has files of these
 * names. */
static const char CONFIG_HEADING[] = "# The resolved config of a Lockstep run.\n";

ls_status ls_folder_name(ls_pool *pool, const char *path, ls_folder *folder) {
    const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
    folder->path = path;
    for (size_t i = 0; i < LS_FILE_COUNT; i++) {
        folder->files[i] = ls_pool_format(pool, "%s%s%s", path, separator, file_names[i]);
        if (!folder->files[i]) return LS_ERR_MEMORY;
    }
    return LS_OK;
}

bool ls_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_ours(const ls_folder *folder) {
    char line[sizeof CONFIG_HEADING];
    FILE *file = fopen(folder->files[LS_FILE_CONFIG], "re");
    if (!file) return false;
    const bool ours = fgets(line, sizeof line, file) && strcmp(line, CONFIG_HEADING) == 0;
    fclose(file);
    return ours;
}

ls_status ls_folder_check(const ls_folder *folder, bool fresh, const char *init_path) {
    size_t present = 0;
    while (present < LS_FILE_COUNT && access(folder->files[present], F_OK) != 0)
        present++;
    if (present == LS_FILE_COUNT) return LS_OK;
    if (!is_ours(folder))
        return ls_fail(
            LS_ERR_INPUT,
            "%s would be overwritten, and its folder is not that of a run: choose another with --out",
            folder->files[present]);
    if (!fresh)
        return ls_fail(LS_ERR_INPUT,
                       "%s already holds a run: replace it with --fresh, or choose another folder with --out",
                       folder->path);
    if (init_path && ls_same_file(init_path, folder->files[LS_FILE_MODEL]))
        return ls_fail(LS_ERR_INPUT,
                       "--fresh would remove %s, which --init starts from: choose another folder with --out",
                       init_path);
    return LS_OK;
}

/* A file system that has no locks is let through. */
static ls_status lock(ls_folder *folder) {
    LS_CHECK(ls_make_folders(folder->path));
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder->is_open = folder->descriptor >= 0;
    if (!folder->is_open)
        return ls_fail(LS_ERR_IO, "cannot open the folder %s: %s", folder->path, strerror(errno));
    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return ls_fail(LS_ERR_INPUT, "another run is using %s", folder->path);
    return LS_OK;
}

ls_status ls_folder_claim(ls_folder *folder, bool fresh, const char *init_path, const ls_node *config) {
    ls_text text = {0};
    ls_status status = LS_OK;
    ls_text_printf(&text, "%s", CONFIG_HEADING);
    LS_TRY(ls_config_write(config, &text));
    LS_TRY(lock(folder));
    LS_TRY(ls_folder_check(folder, fresh, init_path));
    for (size_t i = 0; i < LS_FILE_CONFIG; i++)
        if (unlink(folder->files[i]) != 0 && errno != ENOENT)
            LS_TRY(ls_fail(LS_ERR_IO, "cannot replace %s: %s", folder->files[i], strerror(errno)));
    status = ls_file_write(folder->files[LS_FILE_CONFIG], text.bytes, text.length);
done:
    ls_text_release(&text);
    return status == LS_ERR_IO ? LS_ERR_INPUT : status; /* a folder that we cannot write is a bad argument */
}

void ls_folder_release(ls_folder *folder) {
    if (folder->is_open) close(folder->descriptor);
    folder->is_open = false;
}

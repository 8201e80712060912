#include "run/folder/outputs.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static const char HEADING[] = "# Lockstep outputs, version 1\n";

enum { MOST_BYTES = 1 << 20 };

ls_status ls_outputs_read(ls_outputs *outputs, const ls_folder *folder, bool fresh) {
    const char *path = folder->files[LS_FILE_OUTPUTS];
    size_t size = 0;
    outputs->folder = folder;
    return fresh || access(path, F_OK) != 0 ? LS_OK
                                            : ls_file_read(path, MOST_BYTES, &outputs->earlier, &size);
}

/* The path as a line of the list, with a newline on either side. */
static bool spell(const ls_outputs *outputs, const char *path, ls_text *line) {
    const char *slash = strrchr(path, '/');
    char written[PATH_MAX], parent[PATH_MAX], run[PATH_MAX];
    snprintf(written, sizeof written, "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    if (!realpath(written, parent) || !realpath(outputs->folder->path, run)) return false;

    const bool is_inside = ls_is_within(parent, run);
    ls_text_printf(line, "\n%s%s/%s\n", is_inside ? "." : "", parent + (is_inside ? strlen(run) : 0),
                   slash ? slash + 1 : path);
    return ls_text_status(line) == LS_OK;
}

static bool is_in_list(const ls_outputs *outputs, const char *list, const char *path) {
    ls_text line = {0};
    const bool found = list && spell(outputs, path, &line) && strstr(list, ls_text_string(&line));
    ls_text_release(&line);
    return found;
}

bool ls_outputs_has(const ls_outputs *outputs, const char *path) {
    return is_in_list(outputs, outputs->earlier, path) && !is_in_list(outputs, outputs->now.bytes, path);
}

bool ls_outputs_drop_stray(const ls_outputs *outputs, const char *path) {
    return ls_is_within(path, outputs->folder->path) && !is_in_list(outputs, outputs->now.bytes, path) &&
           rmdir(path) == 0;
}

ls_status ls_outputs_add(ls_outputs *outputs, const char *path) {
    ls_text line = {0};
    const bool found = spell(outputs, path, &line);
    if (found) ls_text_printf(&outputs->now, "%s%s", outputs->now.length ? "" : HEADING, line.bytes + 1);
    ls_text_release(&line);
    return found ? ls_text_status(&outputs->now) : ls_fail(LS_ERR_IO, "cannot find the folder of %s", path);
}

ls_status ls_outputs_write(const ls_outputs *outputs) {
    if (!outputs->now.length) return ls_folder_remove(outputs->folder, LS_FILE_OUTPUTS);
    return ls_file_write(outputs->folder->files[LS_FILE_OUTPUTS], outputs->now.bytes, outputs->now.length);
}

void ls_outputs_release(ls_outputs *outputs) {
    free(outputs->earlier);
    ls_text_release(&outputs->now);
}

static ls_status cannot_write(const char *folder, const char *part, int cause) {
    if (strcmp(folder, part) == 0)
        return ls_fail(LS_ERR_INPUT, "cannot write to the folder %s: %s", folder, strerror(cause));
    return ls_fail(LS_ERR_INPUT, "cannot create the folder %s in %s: %s", folder, part, strerror(cause));
}

ls_status ls_check_writable(const char *folder) {
    char part[PATH_MAX];
    if (snprintf(part, sizeof part, "%s", folder) >= PATH_MAX) return cannot_write(part, part, ENAMETOOLONG);

    /* Walk up to the nearest folder that exists. */
    struct stat info;
    while (stat(part, &info) != 0) {
        if ((errno != ENOENT && errno != ENOTDIR) || strcmp(part, ".") == 0)
            return cannot_write(folder, folder, errno);
        char *slash = strrchr(part, '/');
        if (slash)
            slash[slash == part] = '\0';
        else
            memcpy(part, ".", sizeof ".");
    }

    if (!S_ISDIR(info.st_mode)) return cannot_write(folder, part, ENOTDIR);
    return access(part, W_OK | X_OK) == 0 ? LS_OK : cannot_write(folder, part, errno);
}

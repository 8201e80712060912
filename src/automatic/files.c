#include "automatic/files.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "config/tree.h"
#include "data/collection/list.h"

/* config.yaml has every line as an absolute path, and must stay small enough to be read again. */
static ls_status check_fits_config(const char *lines) {
    char here[PATH_MAX];
    const size_t added = (getcwd(here, sizeof here) ? strlen(here) : 0) + sizeof "/\\n";
    size_t count = 0;
    for (const char *at = lines; (at = strchr(at, '\n')); at++)
        count++;

    if (strlen(lines) + count * added <= (size_t)LS_CONFIG_MAX_FILE_BYTES / 4 * 3) return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "%zu paths are more than a config can hold: name their folder, or put the glob in quotes",
                   count);
}

static ls_status check_path(const ls_data_file *files, size_t index) {
    const char *path = files[index].path;
    struct stat own, other;
    if (stat(path, &own) != 0) return check_fits_config(path);
    if (!S_ISREG(own.st_mode) && !S_ISDIR(own.st_mode))
        return ls_fail(LS_ERR_INPUT, "%s is a pipe or device, which can be read only once: save it to a file",
                       path);

    for (size_t earlier = 0; earlier < index; earlier++)
        if (stat(files[earlier].path, &other) == 0 && own.st_dev == other.st_dev &&
            own.st_ino == other.st_ino)
            return ls_fail(LS_ERR_INPUT, "%s is named twice", path);
    return LS_OK;
}

ls_status ls_list_data_files(const ls_named_data *named, ls_pool *pool, ls_data_file **files, size_t *count) {
    ls_data_file split = {.is_split = true, .percent[LS_STAGE_TRAIN] = 100};
    size_t total = named->split.count;
    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++) {
        total += named->whole[stage].count;
        if (stage == LS_STAGE_TRAIN || named->whole[stage].count) continue;
        split.percent[stage] = LS_HELD_OUT_PERCENT;
        split.percent[LS_STAGE_TRAIN] -= LS_HELD_OUT_PERCENT;
    }

    LS_CHECK(LS_POOL_ALLOC(pool, *files, total));
    ls_data_file *file = *files;
    for (size_t k = 0; k < named->split.count; k++, file++) {
        *file = split;
        file->path = named->split.at[k];
    }
    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++)
        for (size_t k = 0; k < named->whole[stage].count; k++, file++) {
            file->path = named->whole[stage].at[k];
            file->percent[stage] = 100;
        }

    for (*count = 0; *count < total; ++*count)
        LS_CHECK(check_path(*files, *count));
    return LS_OK;
}

/* The length of the folder that a glob starts in, or that a list's lines share. */
static size_t leading_folder(const char *path) {
    size_t length = strcspn(path, "*?[{\n");
    for (const char *line = strchr(path, '\n'); line && line[1]; line = strchr(line + 1, '\n'))
        while (strncmp(path, line + 1, length) != 0)
            length--;
    while (length > 0 && path[length - 1] != '/')
        length--;
    return length;
}

const char *ls_name_of_data(const char *path, ls_pool *pool) {
    struct stat info;
    char absolute[PATH_MAX];
    const bool exists = stat(path, &info) == 0;
    if (exists ? S_ISDIR(info.st_mode) : ls_names_collection(path)) {
        const char *folder = exists ? path : ls_pool_format(pool, "%.*s.", (int)leading_folder(path), path);
        path = folder && realpath(folder, absolute) && absolute[1] ? absolute : "data";
    }

    const char *slash = strrchr(path, '/'), *name = slash && slash[1] ? slash + 1 : path;
    return ls_pool_format(pool, "%.*s", (int)(*name ? 1 + strcspn(name + 1, ".") : 0), name);
}

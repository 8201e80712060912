#include "run/data_paths.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "data/collection/list.h"
#include "run/folder/folder.h"

/* Joins a folder and a pattern. Wildcards in the folder's own name are escaped, so that they stand for
 * themselves. */
static const char *glob_within(ls_pool *pool, const char *folder, size_t length, const char *pattern) {
    ls_text text = {0};
    for (size_t k = 0; k < length; k++)
        ls_text_printf(&text, "%s%c", strchr("*?[{\\", folder[k]) ? "\\" : "", folder[k]);
    const char *joined =
        ls_text_status(&text) == LS_OK ? ls_pool_format(pool, "%s/%s", ls_text_string(&text), pattern) : NULL;
    ls_text_release(&text);
    return joined;
}

static ls_status find_line(ls_pool *pool, const char *line, const char *config_path, const char **path) {
    const ls_status status = ls_find_path(pool, line, config_path, path);
    if (status != LS_ERR_INPUT || !ls_is_glob(line)) return status;
    *path = line;
    if (ls_glob_matches(line)) return LS_OK;

    const char *slash = strrchr(config_path, '/');
    if (slash && *line != '/') *path = glob_within(pool, config_path, (size_t)(slash - config_path), line);
    if (!*path) return LS_ERR_MEMORY;
    return ls_glob_matches(*path) ? LS_OK : ls_fail(LS_ERR_INPUT, "no file matches %s", line);
}

static ls_status pin_line(ls_pool *pool, const char *line, const char *unused, const char **path) {
    (void)unused;
    char absolute[PATH_MAX];
    const bool is_glob = ls_is_glob(line);
    if ((is_glob && *line == '/') || !realpath(is_glob ? "." : line, absolute))
        *path = line;
    else
        *path = is_glob ? glob_within(pool, absolute, strlen(absolute), line)
                        : ls_pool_format(pool, "%s", absolute);
    return *path ? LS_OK : LS_ERR_MEMORY;
}

typedef ls_status (*line_change)(ls_pool *pool, const char *line, const char *config_path, const char **path);

/* Applies `change` to a path, or to each line of one that lists several. */
static ls_status change_lines(ls_pool *pool, const char *lines, const char *config_path, line_change change,
                              const char **out) {
    if (!lines) return LS_ERR_MEMORY;
    if (!strchr(lines, '\n') || !ls_names_collection(lines)) return change(pool, lines, config_path, out);

    char *rest = ls_pool_format(pool, "%s", lines);
    ls_status status = rest ? LS_OK : LS_ERR_MEMORY;
    ls_text text = {0};
    for (const char *line; status == LS_OK && (line = strsep(&rest, "\n"));) {
        if (*line) status = change(pool, line, config_path, &line);
        if (status == LS_OK && *line) ls_text_printf(&text, "%s\n", line);
    }

    if (status == LS_OK) status = ls_text_status(&text);
    *out = ls_pool_format(pool, "%s", ls_text_string(&text));
    ls_text_release(&text);
    return *out ? status : LS_ERR_MEMORY;
}

ls_status ls_find_data(ls_pool *pool, const char *written, const char *config_path, const char **path) {
    return change_lines(pool, written, config_path, find_line, path);
}

ls_status ls_pin_data(ls_pool *pool, const char *found, const char **pinned) {
    return change_lines(pool, found, NULL, pin_line, pinned);
}

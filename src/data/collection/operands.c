#include "data/collection/operands.h"

#include "data/collection/list.h"
#include "data/formats.h"

/* A list cannot hold a pipe or a name with a line break. A missing file is left out too, since reading it
 * alone gives the better message. */
static bool can_be_listed(const char *path) {
    struct stat info;
    if (strchr(path, '\n')) return false;
    return stat(path, &info) == 0 ? S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) : ls_is_glob(path);
}

static bool share_folder(const char *a, const char *b) {
    const char *x = strrchr(a, '/'), *y = strrchr(b, '/');
    return x && y ? x - a == y - b && strncmp(a, b, (size_t)(x - a)) == 0 : x == y;
}

/* The formats that people put sets together in. */
static bool is_for_sets(const ls_format *format) {
    return strcmp(format->name, "extended XYZ") == 0 || strcmp(format->name, "npz") == 0;
}

static bool look_like_one_set(const char *const *paths, size_t count) {
    if (count > LS_MOST_SEPARATE_SETS) return true;

    const ls_format *formats[LS_MOST_SEPARATE_SETS] = {0};
    ls_text principal = {0};
    size_t others = 0;
    bool has_copies = false;

    for (size_t k = 0; k < count; k++) {
        if (ls_names_collection(paths[k])) continue;
        formats[k] = ls_format_of(paths[k], &principal);
        others += !formats[k];
        has_copies |= principal.length > 0;
        for (size_t j = 0; formats[k] && j < k; j++)
            has_copies |= formats[j] && formats[j] != formats[k] && !is_for_sets(formats[j]) &&
                          !is_for_sets(formats[k]) && share_folder(paths[j], paths[k]);
    }

    ls_text_release(&principal);
    return has_copies || (others > 0 && others < count);
}

static ls_status join_lines(ls_pool *pool, const char *const *paths, size_t count, const char **joined) {
    ls_text lines = {0};
    for (size_t k = 0; k < count; k++)
        ls_text_printf(&lines, "%s\n", paths[k]);
    *joined = ls_text_status(&lines) == LS_OK ? ls_pool_format(pool, "%s", lines.bytes) : NULL;
    ls_text_release(&lines);
    return *joined ? LS_OK : LS_ERR_MEMORY;
}

ls_status ls_collect_operands(ls_pool *pool, const char *const **paths, size_t *count) {
    for (size_t k = 0; k < *count; k++)
        if (!can_be_listed((*paths)[k])) return LS_OK;
    if (*count < 2 || !look_like_one_set(*paths, *count)) return LS_OK;

    const char **sorted;
    LS_CHECK(LS_POOL_ALLOC(pool, sorted, *count));
    memcpy(sorted, *paths, *count * sizeof *sorted);
    qsort(sorted, *count, sizeof *sorted, ls_compare_paths);
    LS_CHECK(join_lines(pool, sorted, *count, sorted));
    *paths = sorted;
    *count = 1;
    return LS_OK;
}

ls_status ls_join_operands(ls_pool *pool, const char *const *paths, size_t count, const char **path) {
    LS_CHECK(ls_collect_operands(pool, &paths, &count));
    *path = paths[0];
    if (count == 1) return LS_OK;

    for (size_t k = 0; k < count; k++)
        if (!can_be_listed(paths[k]))
            return ls_fail(LS_ERR_INPUT, "%s is not a file or a folder, as each of several must be",
                           paths[k]);
    return join_lines(pool, paths, count, path);
}

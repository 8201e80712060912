#include "data/collection/list.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "data/formats.h"
#include "data/meter.h"

bool ls_is_glob(const char *path) {
    return strpbrk(path, "*?[{") && access(path, F_OK) != 0;
}

bool ls_names_collection(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0) return strchr(path, '\n') || ls_is_glob(path);
    if (!S_ISDIR(info.st_mode)) return false;

    ls_text principal = {0};
    const bool is_one_set = ls_format_of(path, &principal) != NULL;
    ls_text_release(&principal);
    return !is_one_set;
}

static ls_status append(ls_collection *collection, ls_paths *paths, const char *path) {
    LS_CHECK(LS_RESERVE(paths->at, paths->capacity, paths->count + 1));
    paths->at[paths->count] = ls_pool_format(&collection->pool, "%s", path);
    return paths->at[paths->count++] ? LS_OK : LS_ERR_MEMORY;
}

static ls_status append_sources(ls_collection *collection, const char *path) {
    ls_text paths = {0};
    ls_data_sources(path, &paths);
    ls_status status = ls_text_status(&paths);
    for (size_t at = 0; at < paths.length && status == LS_OK; at += strlen(paths.bytes + at) + 1)
        status = append(collection, &collection->inputs, paths.bytes + at);
    ls_text_release(&paths);
    return status;
}

ls_status ls_collection_of_sources(const char *path, ls_collection *collection) {
    *collection = (ls_collection){0};
    LS_CHECK(append_sources(collection, path));
    for (size_t k = 0; k < collection->inputs.count; k++)
        ls_keep_as_private_as(collection->inputs.at[k]);
    return LS_OK;
}

int ls_compare_paths(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_from(ls_paths *paths, size_t first) {
    if (paths->count > first)
        qsort(paths->at + first, paths->count - first, sizeof *paths->at, ls_compare_paths);
}

/* Walking */

typedef struct {
    ls_collection *collection;
    const char *wanted; /* what follows a glob's double star, or NULL */
    size_t root_length, seen;
    ls_paths principals; /* of the companion files that were found: see ls_format_of() */
    ls_text principal;
} walker;

/* Such a file is read whatever it starts with, so that the damage is named. */
static bool is_named_like_data(const char *name) {
    static const char *const patterns[] = {"*.xyz",       "*.extxyz",  "*.xyz.[gbxz][zs]*",
                                           "*.npz",       "*.traj",    "OUTCAR",
                                           "vasprun.xml", "*.aselmdb", "*.lammpstrj"};
    for (size_t k = 0; k < LS_COUNT(patterns); k++)
        if (fnmatch(patterns[k], name, 0) == 0) return true;
    return false;
}

/* A double star stands for any number of folders, so the rest of the glob may match from any folder on. */
static bool is_wanted(const walker *w, const char *path) {
    if (!w->wanted) return true;
    for (const char *tail = path + w->root_length; tail; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        if (fnmatch(w->wanted, tail, FNM_PATHNAME | FNM_LEADING_DIR) == 0) return true;
    }
    return false;
}

static ls_status take_file(walker *w, const FTSENT *entry) {
    ls_collection *c = w->collection;
    const char *path = entry->fts_path, *slash = strrchr(path, '/');
    const bool is_regular = entry->fts_info == FTS_F, is_named = is_named_like_data(slash ? slash + 1 : path);
    if (is_regular && entry->fts_statp->st_size == 0)
        return append(c, is_named ? &c->empty : &c->others, path);

    ls_text_clear(&w->principal);
    const ls_format *format = is_regular ? ls_format_of(path, &w->principal) : NULL;
    const bool is_data = format || (is_named && (is_regular || entry->fts_info == FTS_SLNONE));
    if (!is_data) return append(c, &c->others, path);

    if (is_regular)
        LS_CHECK(format && format->list_sources ? append_sources(c, path) : append(c, &c->inputs, path));
    if (w->principal.length == 0) return append(c, &c->files, path);
    return append(c, &w->principals, w->principal.bytes);
}

/* Whether the entry is a link to a folder above itself. Following that would bring in all that lies beside
 * the data. */
static bool leads_upward(const FTSENT *entry) {
    struct stat info;
    if (entry->fts_info != FTS_D || lstat(entry->fts_path, &info) != 0 || !S_ISLNK(info.st_mode))
        return false;

    char parent[PATH_MAX], inner[PATH_MAX], outer[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", entry->fts_pathlen - entry->fts_namelen, entry->fts_path);
    if (!realpath(parent, inner) || !realpath(entry->fts_path, outer)) return false;

    const size_t length = strlen(outer);
    return length == 1 || (strncmp(inner, outer, length) == 0 && (inner[length] == '/' || !inner[length]));
}

/* An entry's fts_number says whether it is, or lies within, a folder that is one data set. */
static ls_status visit(walker *w, FTS *tree, FTSENT *entry) {
    ls_collection *c = w->collection;
    const int kind = entry->fts_info;
    if (kind == FTS_DP || kind == FTS_DC) return LS_OK;
    if (entry->fts_level > 0 && (entry->fts_name[0] == '.' || leads_upward(entry))) {
        fts_set(tree, entry, FTS_SKIP);
        return LS_OK;
    }
    if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
        return ls_fail(LS_ERR_INPUT, "cannot open %s: %s", entry->fts_path, strerror(entry->fts_errno));
    if (++w->seen > LS_MOST_LISTED_FILES)
        return ls_fail(LS_ERR_INPUT, "%s has more than the limit of %d files", c->name, LS_MOST_LISTED_FILES);

    entry->fts_number = entry->fts_level > 0 && entry->fts_parent->fts_number;
    if (entry->fts_number) return kind == FTS_F ? append(c, &c->inputs, entry->fts_path) : LS_OK;
    if (!is_wanted(w, entry->fts_path)) return LS_OK;
    if (kind != FTS_D) return take_file(w, entry);
    entry->fts_number = ls_format_of(entry->fts_path, &w->principal) != NULL;
    return entry->fts_number ? append(c, &c->files, entry->fts_path) : LS_OK;
}

/* Links are followed, but not round a loop. */
static ls_status walk(walker *w, const char *root) {
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!tree) return ls_fail(LS_ERR_INPUT, "cannot open %s: %s", root, strerror(errno));
    w->root_length = strlen(root);

    ls_status status = LS_OK;
    for (FTSENT *entry; status == LS_OK && (entry = fts_read(tree));) {
        ls_meter_enclose(&(ls_meter){"listing", w->collection->name, w->seen, .unit = "files"});
        status = ls_meter_report((ls_meter){0});
        if (status == LS_OK) status = visit(w, tree, entry);
    }

    ls_meter_enclose(NULL);
    fts_close(tree);
    return status;
}

/* glob() has no double star. So it expands what comes before one, and the walk matches the rest. */
static int expand(const char *pattern, glob_t *matches, const char **rest) {
    const char *stars = strstr(pattern, "**");
    *rest = !stars || !stars[2] ? NULL : stars[2] == '/' ? stars + 3 : stars + 1;
    if (*rest && !**rest) *rest = NULL;

    char *head =
        stars == pattern ? strdup(".") : strndup(pattern, stars ? (size_t)(stars - pattern) : SIZE_MAX);
    const int outcome = head ? glob(head, GLOB_NOSORT | GLOB_BRACE, NULL, matches) : GLOB_NOSPACE;
    free(head);
    return outcome;
}

bool ls_glob_matches(const char *pattern) {
    glob_t matches = {0};
    const bool has_any = expand(pattern, &matches, &(const char *){NULL}) == 0;
    globfree(&matches);
    return has_any;
}

static ls_status walk_line(walker *w, const char *line) {
    w->wanted = NULL;
    if (!ls_is_glob(line)) return walk(w, line);

    glob_t matches = {0};
    ls_status status =
        expand(line, &matches, &w->wanted) == 0 ? LS_OK : ls_fail(LS_ERR_INPUT, "no file matches %s", line);
    for (size_t k = 0; k < matches.gl_pathc && status == LS_OK; k++)
        status = walk(w, matches.gl_pathv[k]);
    globfree(&matches);
    return status;
}

/* Settling the list */

/* If a companion was found but its principal was not, the principal is added to the files, once. */
static ls_status add_lone_companions(walker *w) {
    ls_paths *files = &w->collection->files;
    const size_t count = files->count;
    const char **sorted;
    LS_CHECK(LS_POOL_ALLOC(&w->collection->pool, sorted, count));
    if (count) memcpy(sorted, files->at, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, ls_compare_paths);
    sort_from(&w->principals, 0);

    for (size_t k = 0; k < w->principals.count; k++) {
        const char **principal = &w->principals.at[k];
        if ((k == 0 || ls_compare_paths(principal - 1, principal) != 0) &&
            !bsearch(principal, sorted, count, sizeof *sorted, ls_compare_paths))
            LS_CHECK(append(w->collection, files, *principal));
    }
    return LS_OK;
}

/* The length of the longest folder, with its slash, that all the paths start with. */
static size_t shared_folder(const ls_paths *files) {
    size_t length = strlen(files->at[0]) - 1;
    for (size_t k = 1; k < files->count; k++)
        while (strncmp(files->at[0], files->at[k], length) != 0)
            length--;
    while (length > 0 && files->at[0][length - 1] != '/')
        length--;
    return length;
}

static const char *name_for(ls_pool *pool, const char *path) {
    size_t lines = 0;
    for (ls_span rest = ls_span_of(path); rest.at < rest.end;)
        lines += ls_span_length(ls_span_take_until(&rest, '\n')) > 0;
    const int first = (int)strcspn(path, "\n");
    return lines > 1 ? ls_pool_format(pool, "%.*s and %zu more", first, path, lines - 1)
                     : ls_pool_format(pool, "%.*s", first, path);
}

static ls_status list(walker *w, const char *path) {
    ls_collection *c = w->collection;
    char *lines = ls_pool_format(&c->pool, "%s", path);
    c->name = name_for(&c->pool, path);
    if (!lines || !c->name) return LS_ERR_MEMORY;

    for (const char *line; (line = strsep(&lines, "\n"));) {
        const size_t first = c->files.count;
        if (*line) LS_CHECK(walk_line(w, line));
        sort_from(&c->files, first);
    }

    LS_CHECK(add_lone_companions(w));
    sort_from(&c->others, 0);
    sort_from(&c->empty, 0);

    if (c->files.count == 0)
        return ls_fail(LS_ERR_INPUT, "%s has no data in a format that is read, among %zu files", c->name,
                       c->others.count + c->empty.count);
    c->shared = shared_folder(&c->files);
    for (size_t k = 0; k < c->inputs.count; k++)
        ls_keep_as_private_as(c->inputs.at[k]);
    return LS_OK;
}

ls_status ls_collection_list(const char *path, ls_collection *collection) {
    *collection = (ls_collection){0};
    walker w = {.collection = collection};
    const ls_status status = list(&w, path);
    free(w.principals.at);
    ls_text_release(&w.principal);
    return status;
}

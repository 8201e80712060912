/* Hydra's `defaults` lists. In this file a group is one of Hydra's config groups, which is a path of
 * folders, and a package is a path of keys. Each is either "" or ends in its separator. */
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "config/config.h"
#include "config/inline.h"

enum { MOST_FILES = 256 };

/* A choice GROUP@PACKAGE: OPTION, from an override or an `override` entry. If several fit an entry, the
 * first one holds. */
typedef struct choice {
    const char *group, *package; /* the package is NULL if any will do */
    const ls_node *option;
    bool is_used;
    struct choice *next;
} choice;

/* One file's content. The pieces are merged from first to last. */
typedef struct piece {
    ls_node *content;
    const char *package;
    struct piece *next;
} piece;

typedef struct {
    ls_tree *tree;
    const char *folders[2]; /* the config's own, and one more or NULL */
    choice *choices;
    piece *pieces;
    size_t file_count;
} composer;

/* Where a file stands, and so what its entries are relative to. */
typedef struct {
    const char *group, *package;
} position;

/* The parts of "optional group@package" or "group/name@package". */
typedef struct {
    bool is_optional, is_override, has_package;
    const char *path; /* from the top of the search folders */
    const char *package;
} entry_name;

static bool skip(const char **text, const char *prefix) {
    if (!ls_starts_with(*text, prefix)) return false;
    *text += strlen(prefix);
    return true;
}

/* The package `name` inside `parent`, with dots for slashes. NULL if memory ran out. */
static const char *join_package(ls_pool *pool, const char *parent, const char *name, size_t length) {
    const char *end = name + length;
    if (skip(&name, "_global_")) parent = "";
    skip(&name, "_here_");
    while (name < end && *name == '.')
        name++;

    char *package = ls_pool_format(pool, "%s%.*s%s", parent, (int)(end - name), name, name < end ? "." : "");
    for (char *at = package; at && *at; at++)
        if (*at == '/') *at = '.';
    return package;
}

static ls_status parse_name(composer *c, const char *text, bool is_group, position at, entry_name *name) {
    *name = (entry_name){.is_optional = skip(&text, "optional ")};
    name->is_override = skip(&text, "override ");
    const bool is_absolute = skip(&text, "/");

    const size_t length = strcspn(text, "@");

    /* Without an @, the package is named after the folders of the path. */
    const char *slash = memrchr(text, '/', length);
    const size_t group_length = is_group ? length : slash ? (size_t)(slash - text) : 0;

    ls_pool *pool = &c->tree->pool;
    name->has_package = text[length] == '@';
    name->path =
        ls_pool_format(pool, "%s%.*s%s", is_absolute ? "" : at.group, (int)length, text, is_group ? "/" : "");
    name->package = name->has_package
                        ? join_package(pool, at.package, text + length + 1, strlen(text + length + 1))
                        : join_package(pool, at.package, text, group_length);
    return name->path && name->package ? LS_OK : LS_ERR_MEMORY;
}

/* Looks for a file or folder in the search folders. *found is NULL if none of them has it. */
static ls_status search(composer *c, const char *path, const char *ending, const char **found) {
    struct stat facts;
    for (size_t i = 0; i < LS_COUNT(c->folders) && c->folders[i]; i++) {
        *found = ls_pool_format(&c->tree->pool, "%s%s%s", c->folders[i], path, ending);
        if (!*found) return LS_ERR_MEMORY;
        if (stat(*found, &facts) == 0) return LS_OK;
    }
    *found = NULL;
    return LS_OK;
}

/* Drops a byte order mark and the zero bytes of UTF-16, so that ASCII reads the same in any encoding that
 * YAML allows. */
static void expose_ascii(char *bytes, size_t size) {
    char *to = bytes;
    for (size_t i = strspn(bytes, "\xef\xbb\xbf\xfe\xff"); i < size; i++)
        if (bytes[i]) *to++ = bytes[i];
    *to = '\0';
}

/* Reads "# @package NAME" from the comments that open a file. *is_empty says whether the file has nothing
 * but comments. */
static ls_status read_heading(composer *c, const char *path, const char **package, bool *is_empty) {
    char *bytes = NULL;
    size_t size = 0;
    LS_CHECK(ls_file_read(path, LS_CONFIG_MAX_FILE_BYTES, &bytes, &size));
    expose_ascii(bytes, size);

    const char *at = bytes;
    for (; at += strspn(at, " \t\r\n"), *at == '#'; at += strcspn(at, "\r\n")) {
        at += strspn(at, "# \t");
        if (!skip(&at, "@package")) continue;
        at += strspn(at, " \t");
        if (!skip(&at, "_group_")) *package = join_package(&c->tree->pool, "", at, strcspn(at, " \t\r\n"));
    }

    *is_empty = !*at;
    free(bytes);
    return *package ? LS_OK : LS_ERR_MEMORY;
}

static ls_status add_content(composer *c, ls_node *content, position at, ls_node *appended);

static ls_status add_file(composer *c, const ls_node *site, entry_name name) {
    const char *dot = strrchr(name.path, '.'), *path = NULL, *headed = name.package;
    const char *ending = dot && ls_is_among(dot, " .yaml .yml ") ? "" : ".yaml";
    LS_CHECK(search(c, name.path, ending, &path));
    if (!path && name.is_optional) return LS_OK;
    if (!path)
        return ls_fail_at(site->place, "there is no file %s%s%s to include", c->folders[0], name.path,
                          ending);
    if (++c->file_count > MOST_FILES)
        return ls_fail_at(site->place, "more than %d files are included: does one include itself?",
                          MOST_FILES);

    bool is_empty = false;
    LS_CHECK(read_heading(c, path, &headed, &is_empty));
    if (is_empty) return LS_OK;

    const char *slash = strrchr(name.path, '/');
    const position at = {
        ls_pool_format(&c->tree->pool, "%.*s", slash ? (int)(slash + 1 - name.path) : 0, name.path),
        name.has_package ? name.package : headed};
    if (!at.group) return LS_ERR_MEMORY;

    ls_node *content = NULL;
    LS_CHECK(ls_config_load(c->tree, path, &content));
    return add_content(c, content, at, NULL);
}

static bool is_hydras_own(const entry_name *name, const ls_node *site) {
    if (!ls_starts_with(name->path, "hydra/")) return false;
    ls_log(LS_LOG_NOTICE, "%s: Hydra's own plugins and logging are not used",
           ls_place_name(site->place).text);
    return true;
}

static ls_status add_choice(composer *c, entry_name name, const ls_node *option) {
    if (is_hydras_own(&name, option)) return LS_OK;

    choice **end = &c->choices;
    while (*end)
        end = &(*end)->next;
    LS_CHECK(LS_POOL_ALLOC(&c->tree->pool, *end, 1));
    **end = (choice){.group = name.path, .package = name.has_package ? name.package : NULL, .option = option};
    return LS_OK;
}

/* The option that the first matching choice names, or else the entry's own. */
static const ls_node *chosen(composer *c, const entry_name *name, const ls_node *option) {
    const ls_node *first = NULL;
    for (choice *other = c->choices; other; other = other->next) {
        if (strcmp(other->group, name->path) != 0) continue;
        if (other->package && strcmp(other->package, name->package) != 0) continue;
        other->is_used = true;
        if (!first) first = other->option;
    }
    return first ? first : option;
}

static ls_status add_group(composer *c, const ls_node *entry, position at) {
    entry_name name;
    LS_CHECK(parse_name(c, entry->key, true, at, &name));
    if (name.is_override || is_hydras_own(&name, entry)) return LS_OK;

    const ls_node *options = chosen(c, &name, entry);
    const char *group = name.path;
    for (size_t left = options->kind == LS_NODE_LIST ? options->count : 1; left > 0; left--) {
        const ls_node *option = options->kind == LS_NODE_LIST ? ls_node_item(options, left - 1) : options;
        if (option->kind == LS_NODE_NULL) continue;
        if (!*option->text || strcmp(option->text, "???") == 0 || strstr(option->text, "${"))
            return ls_fail_at(option->place, "expected the name of a file in %s%s, but found %s",
                              c->folders[0], group, ls_node_quote(option).text);

        name.path = ls_pool_format(&c->tree->pool, "%s%s", group, option->text);
        LS_CHECK(name.path ? add_file(c, option, name) : LS_ERR_MEMORY);
    }
    return LS_OK;
}

static ls_status add_piece(composer *c, ls_node *content, const char *package) {
    piece *first = NULL;
    LS_CHECK(LS_POOL_ALLOC(&c->tree->pool, first, 1));
    *first = (piece){content, package, c->pieces};
    c->pieces = first;
    return LS_OK;
}

static bool is_self(const ls_node *item) {
    return strcmp(item->text, "_self_") == 0;
}

static ls_status add_item(composer *c, const ls_node *item, position at) {
    if (item->kind == LS_NODE_MAP) return add_group(c, item->first, at);
    entry_name name;
    LS_CHECK(parse_name(c, item->text, false, at, &name));
    return add_file(c, item, name);
}

static ls_status note_override(composer *c, const ls_node *item, position at) {
    if (item->kind == LS_NODE_MAP ? item->count != 1 : !*item->text)
        return ls_fail_at(item->place, "expected a file's name, or GROUP: NAME, in `defaults`");
    if (item->kind != LS_NODE_MAP) return LS_OK;

    entry_name name;
    LS_CHECK(parse_name(c, item->first->key, true, at, &name));
    return name.is_override ? add_choice(c, name, item->first) : LS_OK;
}

/* Goes from the last entry to the first, so that a choice is known before the entry that it changes.
 * `appended` is a list of further groups, or NULL. */
static ls_status add_content(composer *c, ls_node *content, position at, ls_node *appended) {
    ls_node *list = ls_node_child(content, "defaults");
    if (list && list->kind != LS_NODE_LIST)
        return ls_fail_on(list, "expected a list, such as [base, _self_]");
    if (list) ls_node_remove(list);

    bool has_self = false;
    for (const ls_node *item = list ? list->first : NULL; item; item = item->next) {
        LS_CHECK(note_override(c, item, at));
        has_self |= is_self(item);
    }

    for (size_t left = appended ? appended->count : 0; left > 0; left--)
        LS_CHECK(add_group(c, ls_node_item(appended, left - 1), at));
    if (!has_self) LS_CHECK(add_piece(c, content, at.package));

    for (size_t left = list ? list->count : 0; left > 0; left--) {
        const ls_node *item = ls_node_item(list, left - 1);
        LS_CHECK(is_self(item) ? add_piece(c, content, at.package) : add_item(c, item, at));
    }
    return LS_OK;
}

/* An override whose key is a folder chooses a file in it: group=name, +group=name or ~group. */
static ls_status take_choice(composer *c, const char *override, ls_node *appended, bool *is_choice) {
    const char *key = override + strspn(override, "+~"), *value = key + strcspn(key, "="), *folder = NULL;
    const ls_place place = {override, 0};
    entry_name name;

    LS_CHECK(ls_tree_text(c->tree, place, key, (size_t)(value - key), &key));
    LS_CHECK(parse_name(c, key, true, (position){"", ""}, &name));
    if (!*key || strchr(name.path, '.')) return LS_OK;
    LS_CHECK(search(c, name.path, "", &folder));

    ls_node *values = NULL;
    *is_choice = (folder || strchr(key, '/')) && (*override == '~' || (*value && value[1] != '{'));
    if (!*is_choice) return LS_OK;

    LS_CHECK(ls_inline_values(c->tree, place, *override == '~' ? "null" : value + 1, &values));
    if (values->count != 1) return ls_fail_at(place, "expected one name, or a list such as [a,b]");
    ls_node *option = values->first;
    ls_node_remove(option);
    return *override == '+' ? ls_node_append(appended, key, option) : add_choice(c, name, option);
}

/* Wraps the content in one map for each key of its package, from the inside out, and merges that into the
 * root. */
static ls_status merge_piece(ls_tree *tree, const piece *p, ls_node *root) {
    ls_node *content = p->content;
    for (const char *end = p->package + strlen(p->package); end > p->package;) {
        const char *start = --end, *key = NULL;
        while (start > p->package && start[-1] != '.')
            start--;

        ls_node *outer = NULL;
        LS_CHECK(ls_tree_text(tree, content->place, start, (size_t)(end - start), &key));
        LS_CHECK(ls_node_create(tree, LS_NODE_MAP, content->place, &outer));
        LS_CHECK(ls_node_append(outer, key, content));
        content = outer;
        end = start;
    }
    return ls_node_merge(root, content);
}

static ls_status name_folders(composer *c, const ls_config_request *request) {
    const char *slash = strrchr(request->path, '/');
    ls_pool *pool = &c->tree->pool;
    c->folders[0] = ls_pool_format(pool, "%.*s", slash ? (int)(slash + 1 - request->path) : 0, request->path);
    if (request->extra_folder) c->folders[1] = ls_pool_format(pool, "%s/", request->extra_folder);
    return c->folders[0] && (c->folders[1] || !request->extra_folder) ? LS_OK : LS_ERR_MEMORY;
}

/* Whether an override is of one of the primary config's keys. It then chooses no file, even if a folder of
 * data or of runs has the same name. */
static bool names_key(const ls_node *primary, const char *override) {
    const char *key = override + strspn(override, "+~");
    const size_t length = strcspn(key, "=");
    bool found = false;
    LS_EACH_CHILD(entry, primary) {
        if (strlen(entry->key) == length && strncmp(entry->key, key, length) == 0)
            found = entry->kind != LS_NODE_MAP || !ls_node_child(primary, "defaults");
    }
    return found;
}

ls_status ls_config_compose(ls_tree *tree, const ls_config_request *request, ls_node *primary,
                            ls_node **root) {
    composer c = {.tree = tree};
    ls_node *appended = NULL;
    bool *is_choice = NULL;

    LS_CHECK(name_folders(&c, request));
    LS_CHECK(ls_node_create(tree, LS_NODE_MAP, primary->place, root));
    LS_CHECK(ls_node_create(tree, LS_NODE_MAP, primary->place, &appended));
    LS_CHECK(LS_POOL_ALLOC(&tree->pool, is_choice, request->override_count));

    for (size_t i = request->override_count; i-- > 0;)
        if (!names_key(primary, request->overrides[i]))
            LS_CHECK(take_choice(&c, request->overrides[i], appended, &is_choice[i]));
    LS_CHECK(add_content(&c, primary, (position){"", ""}, appended));

    for (const choice *unused = c.choices; unused; unused = unused->next)
        if (!unused->is_used)
            return ls_fail_at(unused->option->place,
                              "`defaults` has no entry for the folder %s to change; + adds one",
                              unused->group);

    for (const piece *p = c.pieces; p; p = p->next)
        LS_CHECK(merge_piece(tree, p, *root));
    for (size_t i = 0; i < request->override_count; i++)
        if (!is_choice[i]) LS_CHECK(ls_config_override(tree, *root, request->overrides[i]));
    return LS_OK;
}

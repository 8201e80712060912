/* The YAML parser drops comments. This copies them from a config's text into a rewriting of that config. */
#include <string.h>

#include "config/config.h"

typedef struct {
    size_t count;
    const char **starts; /* [count + 1] */
} lines;

static ls_status find_lines(ls_pool *pool, const char *text, lines *found) {
    LS_CHECK(LS_POOL_ALLOC(pool, found->starts, strlen(text) + 1));
    found->count = 0;
    while (*text) {
        found->starts[found->count++] = text;
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    found->starts[found->count] = text;
    return LS_OK;
}

static bool holds_no_value(const char *line) {
    const char first = line[strspn(line, " ")];
    return first == '#' || first == '\n';
}

/* For each line of `written`, sets origins[line] to the line in `source` that has the same key or item. If
 * a line holds several nodes, the first one counts. */
static void match_lines(const ls_node *written, const ls_node *original, const char *source,
                        size_t *origins) {
    size_t position = 0;
    LS_EACH_CHILD(child, written) {
        const ls_node *twin =
            child->key ? ls_node_child(original, child->key) : ls_node_item(original, position++);
        if (!twin || twin->place.source != source) continue;

        const bool starts_line = !original->parent || twin->place.line > original->place.line;
        if (starts_line && !origins[child->place.line]) origins[child->place.line] = twin->place.line;
        if (twin->kind == child->kind) match_lines(child, twin, source, origins);
    }
}

/* Appends the comments and empty lines that stand directly above the line `below`. */
static void copy_comments(const lines *original, size_t below, int indent, ls_text *text) {
    size_t first = below;
    while (first > 0 && holds_no_value(original->starts[first - 1]))
        first--;

    for (size_t line = first; line < below; line++) {
        const char *start = original->starts[line] + strspn(original->starts[line], " ");
        ls_text_printf(text, "%*s%.*s", *start == '#' ? indent : 0, "",
                       (int)(original->starts[line + 1] - start), start);
    }
}

ls_status ls_config_restore_comments(const char *written, const char *original, const ls_node *root,
                                     ls_text *text) {
    ls_status status;
    ls_tree tree = {0};
    ls_node *written_root = NULL;
    lines from, to;
    size_t *origins; /* by lines that count from 1 */

    LS_TRY(ls_config_parse(&tree, "config.yaml", written, strlen(written), &written_root));
    LS_TRY(find_lines(&tree.pool, original, &from));
    LS_TRY(find_lines(&tree.pool, written, &to));
    LS_TRY(LS_POOL_ALLOC(&tree.pool, origins, strlen(written) + 2));

    match_lines(written_root, root, root->place.source, origins);
    for (size_t line = 0; line < to.count; line++) {
        const char *start = to.starts[line];
        const size_t origin = origins[line + 1];
        if (origin && origin <= from.count) copy_comments(&from, origin - 1, (int)strspn(start, " "), text);
        ls_text_append(text, start, (size_t)(to.starts[line + 1] - start));
    }

    status = ls_text_status(text);
done:
    ls_pool_release(&tree.pool);
    return status;
}

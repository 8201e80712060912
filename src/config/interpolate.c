/* Replaces ${...} by what it stands for. Throughout, a NULL value is one that is not known yet,
 * and `site` is the node of the config whose text is being evaluated. */
#include <string.h>

#include "config/config.h"
#include "config/inline.h"
#include "config/resolvers.h"

enum { LONGEST_CHAIN = 256 }; /* of references and nested calls, which bounds the stack */

/* What the value being worked out has asked of the environment. */
typedef struct {
    bool has_asked;
    const char *unset_variable;
} environment_use;

typedef struct {
    ls_tree *tree;
    ls_node *root;
    ls_late_values late;
    size_t chain;
    environment_use use;
} resolver;

static ls_status resolve(resolver *r, ls_node *node, const ls_node *site);
static ls_status evaluate_text(resolver *r, const char *text, const ls_node *site, ls_node **out);

/* Notes that the resolved `node` becomes part of the value, with whatever it took from the environment. */
static void inherit_use(resolver *r, const ls_node *node) {
    r->use.has_asked |= node->unexpanded != NULL;
    if (node->unset_variable) r->use.unset_variable = node->unset_variable;
    LS_EACH_CHILD(child, node) inherit_use(r, child);
}

/* ${a.b} starts at the root, ${.b} beside the site, and each further dot one level up. */
static ls_status follow_path(resolver *r, const char *path, const ls_node *site, ls_node **out) {
    const size_t dots = strspn(path, ".");
    ls_node *node = dots ? site->parent : r->root, *names = NULL;
    for (size_t up = 1; up < dots && node; up++)
        node = node->parent;
    if (!node) return ls_fail_on(site, "${%s} points above the top of the config", path);

    LS_CHECK(ls_inline_path(r->tree, site->place, path + dots, &names));
    LS_EACH_CHILD(name, names) {
        ls_node *child = ls_node_child(node, name->text);
        if (!child)
            return ls_fail_on(site, "${%s} refers to '%s', which is not there%s", path, name->text,
                              ls_node_suggest(node, name->text).text);

        node = child;
        if (!name->next || !ls_node_is_container(node)) LS_CHECK(resolve(r, node, node));
        r->use.has_asked |= node->unexpanded != NULL;
        if (node->kind == LS_NODE_PENDING) break;
    }

    inherit_use(r, node);
    ls_node_mark_referenced(node);
    return node->kind == LS_NODE_PENDING ? LS_OK : ls_node_copy(r->tree, node, out);
}

static ls_status call_resolver(resolver *r, const char *body, const char *colon, const ls_node *site,
                               ls_node **out) {
    const char *name = NULL;
    ls_node *arguments = NULL;
    LS_CHECK(ls_tree_text(r->tree, site->place, body, (size_t)(colon - body), &name));
    LS_CHECK(ls_inline_values(r->tree, site->place, colon + 1, &arguments));

    LS_CHECK(resolve(r, arguments, site));
    inherit_use(r, arguments);
    LS_CHECK(ls_resolver_apply(name, &(ls_resolver_call){r->tree, r->late, site, arguments}, out));
    if (strcmp(name, "oc.env") != 0) return LS_OK;

    r->use.has_asked = true;
    const ls_node *variable = arguments->first;
    if (!*out && arguments->count == 1 && variable->kind != LS_NODE_PENDING)
        r->use.unset_variable = variable->text;
    return LS_OK;
}

/* The value of the interpolation from the "${" at `open` to the '}' at `close`. */
static ls_status evaluate_one(resolver *r, const char *open, const char *close, const ls_node *site,
                              ls_node **out) {
    const char *start = open + 2 + strspn(open + 2, " "), *body = NULL;
    while (close > start && close[-1] == ' ')
        close--;
    LS_CHECK(ls_tree_text(r->tree, site->place, start, (size_t)(close - start), &body));

    const char *mark = strpbrk(body, ":$");
    if (ls_starts_with(body, "hydra.job.") && !mark) /* as ${hydra:job...} */
        return call_resolver(r, body, strchr(body, '.'), site, out);
    if (!mark) return follow_path(r, body, site, out);
    /* What is left has a colon, which makes it a resolver's call, or is a path with interpolations of its
     * own. */
    if (*mark == ':') return call_resolver(r, body, mark, site, out);

    ls_node *path = NULL;
    LS_CHECK(evaluate_text(r, body, site, &path));
    return path ? follow_path(r, path->text, site, out) : LS_OK;
}

/* Appends the text before the next interpolation, and returns its "${", or NULL at the end.
 * Before a "${" two backslashes stand for one, and a single one makes it plain text. */
static const char *append_literal(ls_text *joined, const char *text) {
    for (const char *open; (open = strstr(text, "${")); text = open + 2) {
        const char *slashes = open;
        while (slashes > text && slashes[-1] == '\\')
            slashes--;

        const size_t count = (size_t)(open - slashes);
        ls_text_append(joined, text, (size_t)(slashes - text) + count / 2);
        if (count % 2 == 0) return open;
        ls_text_append(joined, open, 2);
    }
    ls_text_append(joined, text, strlen(text));
    return NULL;
}

/* Text that is one interpolation takes that value, of any kind. Any other gives a string. */
static ls_status join_pieces(resolver *r, const char *text, const ls_node *site, ls_text *joined,
                             ls_node **out) {
    bool pending = false;
    for (const char *open = append_literal(joined, text); open;) {
        const char *close = ls_interpolation_end(open);
        if (!close) return ls_fail_on(site, "\"%.60s\" has no closing '}'", open);
        if (open == text && !close[1]) return evaluate_one(r, open, close, site, out);

        ls_node *piece = NULL;
        LS_CHECK(evaluate_one(r, open, close, site, &piece));
        if (piece && ls_node_is_container(piece))
            return ls_fail_on(site, "%.*s is %s, which cannot be part of a text", (int)(close + 1 - open),
                              open, ls_node_quote(piece).text);
        if (piece) ls_text_append(joined, piece->text, strlen(piece->text));
        pending |= !piece;

        if (joined->length > LS_CONFIG_MAX_FILE_BYTES)
            return ls_fail_on(site, "expands to more than %d bytes", LS_CONFIG_MAX_FILE_BYTES);
        open = append_literal(joined, close + 1);
    }

    LS_CHECK(ls_text_status(joined));
    return pending ? LS_OK
                   : ls_node_scalar(r->tree, site->place, ls_text_string(joined), joined->length, true, out);
}

static ls_status descend(resolver *r, const ls_node *site) {
    if (++r->chain <= LONGEST_CHAIN) return LS_OK;
    return ls_fail_on(site, "interpolations are chained more than %d deep", LONGEST_CHAIN);
}

static ls_status evaluate_text(resolver *r, const char *text, const ls_node *site, ls_node **out) {
    LS_CHECK(descend(r, site));

    ls_text joined = {0};
    const ls_status status = join_pieces(r, text, site, &joined, out);
    ls_text_release(&joined);
    r->chain--;
    return status;
}

static ls_status expand(resolver *r, ls_node *node, const ls_node *site) {
    const environment_use outer = r->use;
    r->use = (environment_use){0};
    ls_node *value = NULL;
    LS_CHECK(evaluate_text(r, node->text, site, &value));

    if (r->use.has_asked) node->unexpanded = node->text;
    if (value) {
        ls_node_assign(node, value);
    } else {
        node->kind = LS_NODE_PENDING;
        node->unset_variable = r->use.unset_variable;
    }
    r->use = outer;
    return LS_OK;
}

/* Resolves a subtree in place. `site` is the node itself, or the call whose argument it is. */
static ls_status resolve(resolver *r, ls_node *node, const ls_node *site) {
    if (node->progress == LS_RESOLVED) return LS_OK;
    if (node->progress == LS_RESOLVING)
        return ls_fail_on(site, "depends on itself, through a cycle of ${...}");
    LS_CHECK(descend(r, site));

    node->progress = LS_RESOLVING;
    LS_EACH_CHILD(child, node) LS_CHECK(resolve(r, child, site == node ? child : site));

    if (node->kind == LS_NODE_STRING && strcmp(node->text, "???") == 0)
        return ls_fail_on(site, "??? marks a value that must be given, as in %s=VALUE",
                          ls_node_path(site).text);
    if (node->kind == LS_NODE_STRING && strstr(node->text, "${")) LS_CHECK(expand(r, node, site));

    node->progress = LS_RESOLVED;
    r->chain--;
    return LS_OK;
}

ls_status ls_config_resolve(ls_tree *tree, const ls_node *root, ls_late_values late, ls_node **resolved) {
    LS_CHECK(ls_node_copy(tree, root, resolved));

    /* Of Hydra's own settings only hydra.run is used. The others stay as written, since they may refer to
     * what only Hydra knows. */
    const ls_node *hydra = ls_node_child(*resolved, "hydra");
    for (ls_node *entry = hydra ? hydra->first : NULL; entry; entry = entry->next)
        if (entry->key && strcmp(entry->key, "run") != 0) entry->progress = LS_RESOLVED;

    resolver r = {.tree = tree, .root = *resolved, .late = late};
    return resolve(&r, r.root, r.root);
}

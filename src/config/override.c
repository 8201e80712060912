/* One override from the command line, such as a.b=1, applied to a tree. */
#include <string.h>

#include "config/config.h"
#include "config/inline.h"

typedef enum { CHANGE, ADD, CHANGE_OR_ADD, REMOVE } action;

typedef struct {
    ls_place place;
    action action;
    const char *key;
    ls_node *names, *value; /* value is NULL if there is no '=' */
} edit;

static ls_status parse_value(ls_tree *tree, const char *text, edit *e) {
    ls_node *values = NULL;
    LS_CHECK(ls_inline_values(tree, e->place, text, &values));
    if (values->count == 0) return ls_node_scalar(tree, e->place, "", 0, true, &e->value);

    if (values->count > 1)
        return ls_fail_at(e->place, "write a list as [a,b], and quote text that has a comma");
    e->value = values->first;
    ls_node_remove(e->value);
    return LS_OK;
}

static ls_status parse(ls_tree *tree, const char *text, edit *e) {
    LS_CHECK(ls_tree_text(tree, (ls_place){text, 0}, text, strlen(text), &e->place.source));

    e->action = text[0] == '~' ? REMOVE : text[0] != '+' ? CHANGE : text[1] == '+' ? CHANGE_OR_ADD : ADD;
    text += (e->action != CHANGE) + (e->action == CHANGE_OR_ADD);

    const size_t length = strcspn(text, "=");
    if (!text[length] && e->action != REMOVE) return ls_fail_at(e->place, "expected KEY=VALUE");
    LS_CHECK(ls_tree_text(tree, e->place, text, length, &e->key));
    LS_CHECK(ls_inline_path(tree, e->place, e->key, &e->names));

    if (e->action == CHANGE && (ls_starts_with(text, "hydra.") || ls_starts_with(text, "lockstep.")))
        e->action = CHANGE_OR_ADD;
    return text[length] ? parse_value(tree, text + length + 1, e) : LS_OK;
}

/* Adds `name`, which `parent` lacks, and the names after it. Fails if the edit is not one that adds. */
static ls_status add(ls_tree *tree, const edit *e, ls_node *parent, const ls_node *name) {
    const ls_phrase path = ls_node_path(parent);
    if (parent->kind == LS_NODE_LIST)
        return ls_fail_at(e->place, "%s is a list of %zu, numbered from 0, and has no item '%s'", path.text,
                          parent->count, name->text);
    if (parent->kind != LS_NODE_MAP && parent->kind != LS_NODE_NULL)
        return ls_fail_at(e->place, "%s is %s, which has no keys of its own to set", path.text,
                          ls_node_quote(parent).text);

    const ls_phrase hint = ls_node_suggest(parent, name->text);
    if (e->action == REMOVE) return ls_fail_at(e->place, "the config has no key '%s'%s", e->key, hint.text);
    if (e->action == CHANGE)
        return ls_fail_at(e->place, "the config has no key '%s' (to add it, write +%s)%s", e->key,
                          e->place.source, hint.text);

    parent->kind = LS_NODE_MAP;
    for (; name->next; name = name->next) {
        ls_node *map = NULL;
        LS_CHECK(ls_node_create(tree, LS_NODE_MAP, e->place, &map));
        LS_CHECK(ls_node_append(parent, name->text, map));
        parent = map;
    }
    return ls_node_append(parent, name->text, e->value);
}

ls_status ls_config_override(ls_tree *tree, ls_node *root, const char *override) {
    edit e = {0};
    LS_CHECK(parse(tree, override, &e));

    ls_node *node = root;
    LS_EACH_CHILD(name, e.names) {
        ls_node *child = ls_node_child(node, name->text);
        if (!child) return add(tree, &e, node, name);
        node = child;
    }

    if (e.action == REMOVE) {
        if (e.value && !ls_node_equal(node, e.value))
            return ls_fail_at(e.place, "%s is %s; to remove it anyway, write ~%s", e.key,
                              ls_node_quote(node).text, e.key);
        ls_node_remove(node);
        return LS_OK;
    }

    const bool extends_map = node->kind == LS_NODE_MAP && e.value->kind == LS_NODE_MAP;
    if (e.action == ADD && node->kind != LS_NODE_NULL && !extends_map)
        return ls_fail_at(e.place, "the config already has '%s'; to change it, drop the + or write ++",
                          e.key);
    return ls_node_merge(node, e.value);
}

#include "config/tree.h"

#include <string.h>

ls_status ls_tree_text(ls_tree *tree, ls_place place, const char *bytes, size_t length, const char **out) {
    if (memchr(bytes, '\0', length)) return ls_fail_at(place, "text cannot hold a NUL character");
    tree->text_bytes += length;
    if (tree->text_bytes > LS_CONFIG_MAX_TEXT_BYTES)
        return ls_fail_at(place, "the config expands to more than %d bytes of text",
                          LS_CONFIG_MAX_TEXT_BYTES);

    *out = ls_pool_format(&tree->pool, "%.*s", (int)length, bytes);
    return *out ? LS_OK : LS_ERR_MEMORY;
}

ls_status ls_node_create(ls_tree *tree, ls_node_kind kind, ls_place place, ls_node **out) {
    if (++tree->node_count > LS_CONFIG_MAX_NODES)
        return ls_fail_at(place, "the config expands to more than %d values", LS_CONFIG_MAX_NODES);

    LS_CHECK(LS_POOL_ALLOC(&tree->pool, *out, 1));
    **out = (ls_node){.kind = kind, .place = place, .text = ""};
    return LS_OK;
}

static void link_child(ls_node *parent, ls_node *child) {
    child->parent = parent;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
}

static ls_status copy_below(ls_tree *tree, const ls_node *node, size_t depth, ls_node **out) {
    if (depth > LS_CONFIG_MAX_DEPTH)
        return ls_fail_at(node->place, "nested more than %d levels deep", LS_CONFIG_MAX_DEPTH);
    LS_CHECK(ls_node_create(tree, node->kind, node->place, out));

    ls_node *copy = *out;
    *copy = *node;
    copy->parent = copy->first = copy->last = copy->next = NULL;
    copy->count = 0;

    LS_EACH_CHILD(child, node) {
        ls_node *child_copy = NULL;
        LS_CHECK(copy_below(tree, child, depth + 1, &child_copy));
        link_child(copy, child_copy);
    }
    return LS_OK;
}

ls_status ls_node_copy(ls_tree *tree, const ls_node *node, ls_node **out) {
    return copy_below(tree, node, 0, out);
}

ls_status ls_node_append(ls_node *parent, const char *key, ls_node *child) {
    if (parent->count == LS_CONFIG_MAX_ENTRIES)
        return ls_fail_at(child->place, "more than %d entries in one list or map", LS_CONFIG_MAX_ENTRIES);
    const ls_node *twin = key ? ls_node_child(parent, key) : NULL;
    if (twin)
        return ls_fail_at(child->place, "duplicate key '%s', first given at %s", key,
                          ls_place_name(twin->place).text);

    child->key = key;
    link_child(parent, child);
    return LS_OK;
}

void ls_node_remove(ls_node *node) {
    ls_node *parent = node->parent, *before = NULL;
    for (ls_node *other = parent->first; other != node; other = other->next)
        before = other;

    *(before ? &before->next : &parent->first) = node->next;
    if (parent->last == node) parent->last = before;
    parent->count--;
    node->parent = node->next = NULL;
}

void ls_node_assign(ls_node *node, ls_node *value) {
    node->kind = value->kind;
    node->text = value->text;
    node->integer = value->integer;
    node->number = value->number;
    node->first = value->first;
    node->last = value->last;
    node->count = value->count;
    LS_EACH_CHILD(child, node) child->parent = node;
}

ls_status ls_node_merge(ls_node *node, ls_node *value) {
    node->referenced |= value->referenced;
    if (strcmp(value->text, "???") == 0) return LS_OK;

    if (node->kind != LS_NODE_MAP || value->kind != LS_NODE_MAP) {
        ls_node_assign(node, value);
        node->place = value->place;
        return LS_OK;
    }

    while (value->first) {
        ls_node *entry = value->first, *old = ls_node_child(node, entry->key);
        value->first = entry->next;
        entry->next = NULL;
        LS_CHECK(old ? ls_node_merge(old, entry) : ls_node_append(node, entry->key, entry));
    }
    return LS_OK;
}

ls_node *ls_node_item(const ls_node *node, size_t index) {
    ls_node *item = node->first;
    for (; item && index > 0; index--)
        item = item->next;
    return item;
}

ls_node *ls_node_child(const ls_node *node, const char *name) {
    if (!node) return NULL;
    if (node->kind == LS_NODE_MAP) {
        LS_EACH_CHILD(entry, node) {
            if (strcmp(entry->key, name) == 0) return entry;
        }
    } else if (node->kind == LS_NODE_LIST && *name && !name[strspn(name, "0123456789")]) {
        return ls_node_item(node, strtoul(name, NULL, 10));
    }
    return NULL;
}

static bool is_number(const ls_node *node) {
    return node->kind == LS_NODE_INT || node->kind == LS_NODE_FLOAT;
}

bool ls_node_equal(const ls_node *a, const ls_node *b) {
    if (is_number(a) && is_number(b)) return a->number == b->number;
    if (a->kind != b->kind || a->count != b->count) return false;
    if (a->kind == LS_NODE_BOOL) return a->integer == b->integer;
    if (!ls_node_is_container(a)) return a->kind == LS_NODE_NULL || strcmp(a->text, b->text) == 0;

    for (const ls_node *x = a->first, *item = b->first; x; x = x->next, item = item->next) {
        const ls_node *y = x->key ? ls_node_child(b, x->key) : item;
        if (!y || !ls_node_equal(x, y)) return false;
    }
    return true;
}

void ls_node_mark_referenced(ls_node *node) {
    for (; node; node = node->parent)
        node->referenced = true;
}

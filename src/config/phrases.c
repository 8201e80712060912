/* How messages name a place, a node or a choice. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "config/secrets.h"
#include "config/tree.h"

ls_phrase ls_place_name(ls_place place) {
    ls_phrase name;
    if (place.line == LS_NO_LINE)
        snprintf(name.text, sizeof name.text, "%s", place.source);
    else if (place.line)
        snprintf(name.text, sizeof name.text, "%s:%zu", place.source, place.line);
    else if (strchr(place.source, '=') && ls_suggests_credential(place.source))
        snprintf(name.text, sizeof name.text, "override '%.*s=...'", (int)strcspn(place.source, "="),
                 place.source);
    else
        snprintf(name.text, sizeof name.text, "override '%s'", place.source);
    return name;
}

ls_phrase ls_node_path(const ls_node *node) {
    if (!node->parent) return (ls_phrase){""};

    ls_phrase path = ls_node_path(node->parent);
    const size_t length = strlen(path.text);
    const char *dot = length ? "." : "";
    if (node->key) {
        snprintf(path.text + length, sizeof path.text - length, "%s%s", dot, node->key);
    } else {
        size_t index = 0;
        for (const ls_node *before = node->parent->first; before != node; before = before->next)
            index++;
        snprintf(path.text + length, sizeof path.text - length, "%s%zu", dot, index);
    }
    return path;
}

ls_phrase ls_node_quote(const ls_node *node) {
    if (node->kind == LS_NODE_NULL) return (ls_phrase){"null"};
    if (node->kind == LS_NODE_LIST) return (ls_phrase){"a list"};
    if (node->kind == LS_NODE_MAP) return (ls_phrase){"a map"};

    ls_phrase quoted;
    snprintf(quoted.text, sizeof quoted.text, "'%.200s'", node->text);
    return quoted;
}

ls_phrase ls_phrase_list(const char *const *names, size_t count, const char *conjunction) {
    ls_phrase list = {""};
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(list.text);
        if (i && i + 1 == count)
            snprintf(list.text + length, sizeof list.text - length, " %s %s", conjunction, names[i]);
        else
            snprintf(list.text + length, sizeof list.text - length, "%s%s", i ? ", " : "", names[i]);
    }
    return list;
}

ls_phrase ls_node_suggest(const ls_node *map, const char *word) {
    const char *nearest = NULL;
    LS_EACH_CHILD(entry, map) {
        const char *const rivals[] = {entry->key, nearest};
        if (entry->key) nearest = ls_nearest_name(word, rivals, nearest ? 2 : 1);
    }

    ls_phrase hint = {""};
    if (nearest) snprintf(hint.text, sizeof hint.text, "; did you mean '%s'?", nearest);
    return hint;
}

void ls_prefix_place(ls_place place) {
    if (place.line != LS_NO_LINE) ls_prefix_error("%s", ls_place_name(place).text);
}

void ls_prefix_node(const ls_node *node) {
    if (node->parent) ls_prefix_error("%s", ls_node_path(node).text);
    ls_prefix_place(node->place);
}

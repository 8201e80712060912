#include "run/old_config/converter.h"

ls_node *ls_old_value(ls_converter *c, const char *key) {
    ls_node *node = ls_node_child(c->old, key);
    if (node) node->incidental = true;
    return node && node->kind != LS_NODE_NULL ? node : NULL;
}

const char *ls_old_text(ls_converter *c, const char *key, const char *fallback) {
    const ls_node *node = ls_old_value(c, key);
    return node ? node->text : fallback;
}

bool ls_old_flag(ls_converter *c, const char *key, bool fallback) {
    const ls_node *node = ls_old_value(c, key);
    return node ? node->integer != 0 : fallback;
}

void ls_put_entry(ls_converter *c, const char *indent, const char *label, const ls_node *value) {
    ls_text_printf(c->out, "%s%s: ", indent, label);
    ls_config_write_inline(value, c->out);
    ls_text_append(c->out, "\n", 1);
}

void ls_copy_setting(ls_converter *c, const char *label, const char *key, const char *fallback) {
    const ls_node *node = ls_old_value(c, key);
    if (node)
        ls_put_entry(c, "", label, node);
    else if (fallback)
        ls_text_printf(c->out, "%s: %s\n", label, fallback);
}

#include "config/secrets.h"

#include <string.h>

bool ls_suggests_credential(const char *text) {
    static const char *const words[] = {"api_key",   "api-key", "apikey", "access_key", "private_key",
                                        "wandb_key", "token",   "secret", "passw",      "credential"};
    for (size_t i = 0; i < LS_COUNT(words); i++)
        if (strcasestr(text, words[i])) return true;

    const char *host = strstr(text, "://");
    return host && host[3 + strcspn(host + 3, "@/")] == '@';
}

/* Whether the node lies in a setting that nothing acts on. A _target_ never does: it is always looked at,
 * if only to find that its class is not used. */
static bool is_unused(const ls_node *node) {
    if (node->key && strcmp(node->key, "_target_") == 0) return false;
    while (node && !node->is_unused)
        node = node->parent;
    return node != NULL;
}

const char *ls_secret_stand_in(const ls_node *node) {
    if (!is_unused(node)) return NULL;
    if (node->unexpanded) return node->unexpanded;
    if (ls_node_is_container(node) || node->kind == LS_NODE_NULL || node->kind == LS_NODE_BOOL) return NULL;

    bool is_credential = ls_suggests_credential(node->text) || (node->key && strcmp(node->key, "key") == 0);
    for (const ls_node *outer = node; outer; outer = outer->parent)
        is_credential |= outer->key && ls_suggests_credential(outer->key);
    return is_credential ? "(withheld)" : NULL;
}

ls_status ls_check_environment(const ls_node *root) {
    if (root->unset_variable && !is_unused(root))
        return ls_fail_on(root, "the environment variable %s is not set", root->unset_variable);
    LS_EACH_CHILD(child, root) LS_CHECK(ls_check_environment(child));
    return LS_OK;
}

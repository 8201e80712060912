/* A config, its overrides and its interpolations, and then the plan. The input is YAML, and after each NUL an
 * override. What is resolved is written, and loaded again. */
#include <string.h>

#include "config/config.h"
#include "fuzz.h"
#include "run/plan.h"

static void resolve(ls_tree *tree, const ls_node *root) {
    ls_node *resolved;
    ls_plan *plan;
    ls_text text = {0};
    if (!accepted(ls_config_resolve(tree, root, (ls_late_values){.output_folder = "out"}, &resolved))) return;
    accepted(ls_plan_read(&tree->pool, resolved, &plan));
    if (accepted(ls_config_write(resolved, &text)))
        accepted(ls_config_load(tree, file_of(text.bytes, text.length), &resolved));
    ls_text_release(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    ls_tree tree = {0};
    char *input = ls_pool_alloc(&tree.pool, size + 1, 1);
    require(input);
    if (size) memcpy(input, bytes, size);
    ls_node *root;
    bool is_good = accepted(ls_config_load(&tree, file_of(input, strlen(input)), &root));
    for (const char *at = input + strlen(input) + 1; is_good && at < input + size; at += strlen(at) + 1)
        is_good = accepted(ls_config_override(&tree, root, at));
    if (is_good) resolve(&tree, root);
    ls_pool_release(&tree.pool);
    return 0;
}

/* A config with its defaults, overrides and interpolations, and then the plan; or an old one, converted.
 * The input is YAML, and after each NUL an override. What is resolved is written, and loaded again. */
#include <string.h>

#include "fuzz.h"
#include "plan/read.h"
#include "run/old_config/convert.h"

enum { MOST_OVERRIDES = 16 };

static void resolve(ls_tree *tree, const ls_config_request *request, ls_node *primary) {
    const ls_late_values late = {.output_folder = "out", .config_path = request->path};
    ls_node *root, *resolved;
    if (!accepted(ls_config_compose(tree, request, primary, &root)) ||
        !accepted(ls_config_resolve(tree, root, late, &resolved)))
        return;
    ls_plan *plan;
    ls_text text = {0};
    accepted(ls_plan_read(&tree->pool, resolved, (ls_model_opener){0}, &plan));
    if (accepted(ls_config_write(resolved, &text)))
        accepted(ls_config_load(tree, file_of(text.bytes, text.length), &resolved));
    ls_text_release(&text);
}

static void convert(const char *path) {
    ls_text config = {0}, differences = {0};
    accepted(ls_convert_config(path, &config, &differences));
    ls_text_release(&config);
    ls_text_release(&differences);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    ls_tree tree = {0};
    char *input = ls_pool_alloc(&tree.pool, size + 1, 1);
    require(input);
    if (size) memcpy(input, bytes, size);
    const char *path = file_of(input, strlen(input)), *overrides[MOST_OVERRIDES];
    ls_config_request request = {.path = path, .extra_folder = INCLUDED, .overrides = overrides};
    for (const char *at = input + strlen(input) + 1;
         at < input + size && request.override_count < MOST_OVERRIDES; at += strlen(at) + 1)
        overrides[request.override_count++] = at;

    ls_node *primary;
    const bool is_loaded = accepted(ls_config_load(&tree, path, &primary));
    if (is_loaded ? ls_is_old_config(primary) : ls_is_old_config_file(path))
        convert(path);
    else if (is_loaded)
        resolve(&tree, &request, primary);
    ls_pool_release(&tree.pool);
    return 0;
}

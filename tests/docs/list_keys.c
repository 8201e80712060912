/* Shows what the real parser asks of a config, for test_config_keys.py. The linker's --wrap sends the calls
 * of src/run/plan through the functions here.
 *
 * Each line of the input is a config. The answer is lines of `KIND PATH CLASS NAME`, and then an empty one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/config.h"
#include "plan/compatibility.h"
#include "plan/read.h"

static void show(const char *kind, const ls_section *section, const char *name) {
    if (!section->map) return;
    const ls_node *target = ls_node_child(section->map, "_target_");
    printf("%s\t%s\t%s\t%s\n", kind, section->map->key ? ls_node_path(section->map).text : "",
           target ? target->text : "", name);
}

static void show_keys(const ls_section *section) {
    for (size_t i = 0; i < section->known_count; i++)
        show("key", section, section->known[i]);
}

/* Declares real_NAME, and wrap_NAME, which stands in for it. */
#define WRAP(name)                                                                                           \
    __typeof__(name) real_##name __asm__("__real_" #name);                                                   \
    __typeof__(name) wrap_##name __asm__("__wrap_" #name)

WRAP(ls_section_close);
void wrap_ls_section_close(ls_section *section) {
    show_keys(section);
    real_ls_section_close(section);
}

/* The top level is never closed, since it may hold variables. */
WRAP(ls_section_knows);
bool wrap_ls_section_knows(const ls_section *section, const char *key) {
    show_keys(section);
    return real_ls_section_knows(section, key);
}

WRAP(ls_read_target);
size_t wrap_ls_read_target(ls_section *section, const char *const *classes, size_t count) {
    for (size_t i = 0; i < count; i++)
        show("class", section, classes[i]);
    return real_ls_read_target(section, classes, count);
}

WRAP(ls_expect_target);
void wrap_ls_expect_target(ls_section *section, const char *class_name) {
    show("class", section, class_name);
    real_ls_expect_target(section, class_name);
}

WRAP(ls_read_lacked);
void wrap_ls_read_lacked(ls_section *section, const ls_lacked_key *keys, size_t count) {
    for (const ls_lacked_key *key = keys; key < keys + count; key++) {
        const bool is_free = key->instead || (key->harmless && strcmp(key->harmless, LS_ANY_VALUE) == 0);
        show(is_free ? "No effect" : key->harmless ? "Only at this value" : "Refused", section, key->key);
    }
    real_ls_read_lacked(section, keys, count);
}

static ls_status read_plan(ls_tree *tree, const char *text) {
    ls_node *raw = NULL, *resolved = NULL;
    ls_plan *plan = NULL;
    LS_CHECK(ls_config_parse(tree, "input", text, strlen(text), &raw));
    LS_CHECK(ls_config_resolve(tree, raw, (ls_late_values){0}, &resolved));
    ls_plan_read(&tree->pool, resolved, (ls_model_opener){0},
                 &plan); /* it asks for every key, whatever faults it has found */
    return LS_OK;
}

int main(void) {
    char line[4096];
    while (fgets(line, sizeof line, stdin)) {
        ls_tree tree = {0};
        const ls_status status = read_plan(&tree, line);
        ls_pool_release(&tree.pool);
        if (status != LS_OK) {
            fprintf(stderr, "%s\n", ls_last_error());
            return EXIT_FAILURE;
        }
        putchar('\n');
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}

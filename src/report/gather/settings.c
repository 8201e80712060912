#include "report/gather/settings.h"

#include "base/file.h"
#include "config/config.h"

static bool has_keys(const ls_node *node) {
    LS_EACH_CHILD(child, node) {
        if (child->key || ls_node_is_container(child)) return true;
    }
    return false;
}

static ls_status list_settings(const ls_node *node, ls_findings *findings) {
    if (has_keys(node)) {
        LS_EACH_CHILD(child, node) LS_CHECK(list_settings(child, findings));
        return LS_OK;
    }
    if (findings->setting_count == LS_MOST_SETTINGS) return LS_OK;

    ls_text value = {0};
    ls_config_write_inline(node, &value);
    const ls_setting setting = {ls_pool_format(&findings->pool, "%s", ls_node_path(node).text),
                                ls_pool_format(&findings->pool, "%s", ls_text_string(&value))};
    ls_text_release(&value);
    if (!setting.key || !setting.value) return LS_ERR_MEMORY;
    findings->settings[findings->setting_count++] = setting;
    return LS_OK;
}

ls_status ls_read_settings(const char *path, ls_findings *findings) {
    char *text = NULL;
    size_t size = 0;
    LS_CHECK(ls_file_read(path, LS_CONFIG_MAX_FILE_BYTES, &text, &size));
    findings->config_text = ls_pool_format(&findings->pool, "%s", text);

    ls_tree tree = {0};
    ls_node *root = NULL;
    ls_status status = LS_OK;
    LS_TRY(ls_config_parse(&tree, path, text, size, &root));
    LS_TRY(LS_POOL_ALLOC(&findings->pool, findings->settings, LS_MOST_SETTINGS));
    status = list_settings(root, findings);
done:
    ls_pool_release(&tree.pool);
    free(text);
    return status;
}

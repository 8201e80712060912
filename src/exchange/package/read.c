/* Reads a package, a .nequip.zip. Its Python sources are never looked at. */
#include "config/config.h"
#include "exchange/package/modules.h"

enum { NEWEST_LAYOUT = 2 };

static ls_status read_yaml(ls_nequip_file *file, const char *name, ls_node **root) {
    const ls_zip_member *member = ls_torch_member(&file->torch, name);
    if (!member) return ls_fail(LS_ERR_INPUT, "the package has no %s", name);
    return ls_config_parse(&file->tree, name, member->bytes, member->size, root);
}

static ls_status read_metadata(ls_nequip_file *file) {
    ls_node *metadata;
    if (ls_torch_member(&file->torch, "model/versions.txt")) { /* the first layout, of nequip 0.7 */
        LS_CHECK(read_yaml(file, "model/versions.txt", &metadata));
        return ls_nequip_file_set_versions(file, metadata);
    }

    LS_CHECK(read_yaml(file, "model/package_metadata.txt", &metadata));
    LS_CHECK(ls_nequip_file_set_versions(file, ls_node_child(metadata, "versions")));
    const ls_node *layout = ls_node_child(metadata, "package_version_id");
    if (layout && layout->integer >= 1 && layout->integer <= NEWEST_LAYOUT) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "its package_version_id is %s, and this release reads 1 to %d",
                   layout ? ls_node_quote(layout).text : "missing", NEWEST_LAYOUT);
}

ls_status ls_nequip_package_read(ls_nequip_file *file) {
    LS_CHECK(read_metadata(file));

    /* The config is wanted only for its map of elements and our notes. It may be past the limits of a
     * config of ours, so a fault in it is passed over. */
    ls_node *config;
    const ls_status status = read_yaml(file, "model/config.yaml", &config);
    if (status == LS_ERR_MEMORY) return status;
    if (status == LS_OK) file->info = config;

    const ls_pickled *model = ls_submodule(file->torch.root, "sole_model");
    if (!model || ls_pickled_entries(ls_attribute(file->torch.root, "_modules")) != 1)
        return ls_fail(LS_ERR_INPUT, "the package must hold one model, called sole_model");

    ls_named_array norms;
    LS_CHECK(ls_collect_tensors(file, model, &norms));
    return ls_spec_of_modules(file, model, &norms);
}

/* Configs as Hydra and OmegaConf read them: a YAML file, then overrides, then interpolation.
 * Anything wrong with one is LS_ERR_INPUT, with the file and line. */
#ifndef LS_CONFIG_CONFIG_H
#define LS_CONFIG_CONFIG_H

#include "base/text.h"
#include "config/tree.h"

/* The file's one document, which must be a map. Aliases and merge keys come expanded. */
ls_status ls_config_load(ls_tree *tree, const char *path, ls_node **root);

/* Applies a.b=v (change), +a.b=v (add), ++a.b=v (either) or ~a.b (remove). A list's items go by index.
 * Keys under `hydra` and `lockstep` need no +. */
ls_status ls_config_override(ls_tree *tree, ls_node *root, const char *override);

/* What a run learns after its config is read. Whatever depends on a NULL one is LS_NODE_PENDING. */
typedef struct {
    const ls_node *statistics; /* a map, for ${training_data_stats:NAME} */
    const char *output_folder; /* for ${hydra:runtime.output_dir} */
} ls_late_values;

/* A copy of `root` with every interpolation replaced by its value. */
ls_status ls_config_resolve(ls_tree *tree, const ls_node *root, ls_late_values late, ls_node **resolved);

/* Appends a resolved tree as YAML that reads back the same, here and in OmegaConf. */
ls_status ls_config_write(const ls_node *root, ls_text *text);

#endif

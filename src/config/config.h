/* Configs as Hydra and OmegaConf read them: a YAML file, then overrides, then interpolation.
 * Anything wrong with one is LS_ERR_INPUT, with the file and line. */
#ifndef LS_CONFIG_CONFIG_H
#define LS_CONFIG_CONFIG_H

#include <time.h>

#include "base/text.h"
#include "config/tree.h"

/* The file's one document, which must be a map. Aliases and merge keys come expanded. */
ls_status ls_config_load(ls_tree *tree, const char *path, ls_node **root);

/* The same for text in memory, with a NUL after its `size` bytes. Messages call it `name`. */
ls_status ls_config_parse(ls_tree *tree, const char *name, const char *bytes, size_t size, ls_node **root);

/* Applies a.b=v (change), +a.b=v (add), ++a.b=v (either) or ~a.b (remove). A list's items go by index.
 * Keys under `hydra` and `lockstep` need no +. */
ls_status ls_config_override(ls_tree *tree, ls_node *root, const char *override);

typedef struct {
    const char *path;         /* of the primary config; the files that it includes are looked for beside it */
    const char *extra_folder; /* and then here, unless this is NULL */
    const char *const *overrides;
    size_t override_count;
} ls_config_request;

/* Merges the loaded `primary` config, which is used up, with the files that its `defaults` and the overrides
 * choose, and applies the other overrides. */
ls_status ls_config_compose(ls_tree *tree, const ls_config_request *request, ls_node *primary,
                            ls_node **root);

typedef enum { LS_SAVED_TYPE_NAMES, LS_SAVED_CUTOFF } ls_saved_value;

/* What a run learns after its config is read. Whatever depends on a NULL one is LS_NODE_PENDING. */
typedef struct {
    const ls_node *statistics; /* a map, for ${training_data_stats:NAME} */
    const char *output_folder; /* for ${hydra:runtime.output_dir} */
    const char *config_path;   /* for ${hydra:job.config_name} */
    time_t start;              /* for ${now:FORMAT} */
    bool tolerates_unset;      /* ${oc.env:NAME} is then pending if NAME is not set; see config/secrets.h */

    /* For ${type_names_from_package:PATH} and ${cutoff_radius_from_package:PATH}. */
    ls_status (*saved_value)(void *context, ls_tree *tree, const ls_node *site, const char *path,
                             ls_saved_value value, ls_node **out);
    void *context;
} ls_late_values;

/* A copy of `root` with every interpolation replaced by its value. */
ls_status ls_config_resolve(ls_tree *tree, const ls_node *root, ls_late_values late, ls_node **resolved);

/* Appends a resolved tree as YAML that reads back the same, here and in OmegaConf. The secrets of
 * unused settings are left out. */
ls_status ls_config_write(const ls_node *root, ls_text *text);

/* Appends a value on one line, as [a, {b: c}], and likewise without secrets. */
void ls_config_write_inline(const ls_node *node, ls_text *text);

/* Appends text as a value that reads back as that text, with nothing to interpolate. */
void ls_config_write_text(const char *string, ls_text *text);

/* Appends `written`, which is from ls_config_write(), with the comments and empty lines that stand above the
 * same keys in `original`. `root` was parsed from that; keys that were overridden since get none. */
ls_status ls_config_restore_comments(const char *written, const char *original, const ls_node *root,
                                     ls_text *text);

#endif

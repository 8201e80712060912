/* Reading a checkpoint or a package of nequip's. docs/nequip.md says what is accepted. */
#ifndef LS_EXCHANGE_NEQUIP_FILE_H
#define LS_EXCHANGE_NEQUIP_FILE_H

#include "exchange/importer.h"

enum { LS_MAX_NEQUIP_TENSORS = 16384 };

/* What a checkpoint's state dict has before the names of a model file. */
#define LS_SOLE_MODEL_PREFIX "model.sole_model."

typedef struct {
    ls_tree tree; /* its pool holds everything but the list of tensors */
    const char *path;
    ls_torch_file torch;
    unsigned release; /* of nequip: 19 for 0.19.2 */
    const ls_node *versions;
    const ls_node *info; /* the config of the run that made the model, or NULL */

    /* A checkpoint has the config's `model`, for the caller to make a spec of. A package has the spec. */
    ls_node *builder;
    ls_model_spec spec;
    bool has_early_irreps; /* the builder is NequIPGNNModel as it was before 0.16 */

    ls_named_array *tensors, *averages; /* the first under the names of a model file */
    size_t tensor_count, tensor_capacity, average_count;
    bool is_swapped; /* the model holds the averages, and `averages` the weights in training */
} ls_nequip_file;

/* `file` starts zeroed, and must be released even after a failure. A parent checkpoint is read by the
 * rules of its child's release, which the lineage gives, because nequip builds it with that release's
 * code.
 * A fault, here or in making the model, is LS_ERR_INPUT, and the caller puts the path before its message. */
ls_status ls_nequip_file_read(const ls_import *import, ls_nequip_file *file);
void ls_nequip_file_release(ls_nequip_file *file);

/* Makes the model with the averaged weights, once the file's spec is set. `wanted` is as for
 * ls_model_from_stored(), and may be NULL. Every tensor of the file must be the model's, or equal what
 * nequip derives from the spec. */
ls_status ls_nequip_file_model(ls_nequip_file *file, const ls_model_spec *wanted, ls_model **out);

/* For the readers of the two kinds. */

ls_status ls_nequip_checkpoint_read(ls_nequip_file *file);
ls_status ls_nequip_package_read(ls_nequip_file *file);

/* Takes `versions`, and refuses a release whose models we have not seen agree with ours. */
ls_status ls_nequip_file_set_versions(ls_nequip_file *file, const ls_node *versions);

/* Adds a tensor of the state dict. `name` must last as long as the file. */
ls_status ls_nequip_file_add(ls_nequip_file *file, const char *name, const ls_pickled *tensor);

/* The tensor of that name, or NULL. */
const ls_named_array *ls_nequip_file_find(const ls_nequip_file *file, const char *name);

#endif

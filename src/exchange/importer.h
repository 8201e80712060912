/* What the importers of other programs' model files have in common. import/importers.c has their table. */
#ifndef LS_EXCHANGE_IMPORTER_H
#define LS_EXCHANGE_IMPORTER_H

#include "config/tree.h"
#include "exchange/torch/read.h"
#include "potential/model.h"

enum { LS_MAX_HEADS = 64, LS_HEAD_CAPACITY = 64 /* with the final NUL */ };

/* What a file is. A head is one of MACE's heads, or one of SevenNet's modes. */
typedef struct {
    char format[96]; /* such as "a checkpoint of SevenNet 0.9.3" */
    size_t head_count, head;
    size_t default_head; /* the one that the file's own program takes, or SIZE_MAX */
    char heads[LS_MAX_HEADS][LS_HEAD_CAPACITY];
} ls_origin;

/* Where a model stands in a chain of checkpoints that were fine-tuned one from another. It is zeroed for
 * the model that a user's config names. */
typedef struct {
    size_t generation;
    unsigned release; /* of the nequip that made its child */
} ls_lineage;

/* How to open a model. A zeroed one takes the file as it is. */
typedef struct {
    const ls_model_spec *spec; /* as in ls_model_create_from() */
    const char *head;
    bool takes_any_head; /* where there is no default: the caller wants only what all heads share */
    ls_origin *origin;   /* filled, unless it is NULL */
    ls_lineage lineage;
} ls_opening;

/* One import in progress: the file, and what has been learnt of it. */
typedef struct {
    const char *path;
    ls_opening how;
    ls_torch_file torch; /* its pool lasts until the model is made */
    ls_origin origin;
} ls_import;

typedef struct {
    /* Whether the file is this importer's, by its content alone. It does not check that the file is sound. */
    bool (*claims)(const ls_torch_file *file);

    /* Makes the model, and sets origin.format. A fault is LS_ERR_INPUT, and the caller puts the path
     * before its message. */
    ls_status (*read)(ls_import *import, ls_model **out);
} ls_importer;

/* Lists names[count] in the origin, and sets origin.head to the one that is asked for. With none asked for,
 * that is the only one, or else `default_head`, which is SIZE_MAX if the file's own program has none. */
ls_status ls_import_choose_head(ls_import *import, const char *const *names, size_t count,
                                size_t default_head);

/* For a file that has no heads: refuses a head that is asked for. */
ls_status ls_refuse_head(const char *head);

/* Makes the model of `spec`, with its scales and shifts, from tensors that have the names of a model file.
 * A tensor that is not one of the model's is refused. */
ls_status ls_import_finish(ls_import *import, const ls_model_spec *spec, const ls_named_array *tensors,
                           size_t count, ls_model **out);

#endif

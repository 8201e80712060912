/* Models on disk. docs/model-file.md describes the format. */
#ifndef LS_POTENTIAL_FILE_MODEL_FILE_H
#define LS_POTENTIAL_FILE_MODEL_FILE_H

#include "potential/model.h"

/* A file has the lowest version that can hold its model, so that as many releases as possible read it. */
enum { LS_PLAIN_FORMAT_VERSION = 1, LS_COMMITTEE_FORMAT_VERSION = 2, LS_MODEL_FORMAT_VERSION = 2 };

#define LS_SHIFTS_TENSOR "model.func.per_type_energy_scale_shift.shifts"

/* Writes the model's own parameters, its spec and its history, atomically. Equal models give equal bytes. */
ls_status ls_model_save(const ls_model *model, const char *path);

/* A model that is prepared and ready to evaluate. */
ls_status ls_model_load(const char *path, ls_model **out);

/* A model of `spec` with the weights of a safetensors file under nequip's names. A model file of ours also
 * brings its neighbour normalisation, scales and shifts, and must have the spec's types and cutoffs. */
ls_status ls_model_create_from(const ls_model_spec *spec, const char *weights_path, ls_model **out);

/* A model of `spec` with the weights and the history of `source`, which must have the same shapes. The spec's
 * scales and shifts count, and nothing else is compared. */
ls_status ls_model_create_like(const ls_model_spec *spec, const ls_model *source, ls_model **out);

/* For files of other kinds, which hold a model's tensors and perhaps its description. */

/* The tensors of a model file that are not parameters. */
const ls_named_array *ls_model_constants(const ls_model *model, size_t *count);

/* The JSON of a model file's `model`, for free(). */
ls_status ls_model_describe(const ls_model *model, char **text);
ls_status ls_spec_describe(const ls_model_spec *spec, char **text);

/* These two give NULL for a name that is not there. */
const ls_named_array *ls_find_array(const ls_named_array *arrays, size_t count, const char *name);
const ls_named_array *ls_model_find_tensor(const ls_model *model, const char *name);

bool ls_same_shape(const ls_named_array *a, const ls_named_array *b);

typedef struct {
    const char *description; /* NULL for bare weights */
    const char *history;     /* or NULL */
    ls_calibration calibration;
    bool may_be_flat;     /* a tensor with one axis may stand for one of any shape */
    bool caller_prepares; /* the model, once it has let go of the stored tensors */
    const void *context;
    const ls_named_array *(*find)(const void *context, const char *name); /* NULL if there is none */
} ls_stored_model;

/* As ls_model_create_from(), or with no `wanted` spec as ls_model_load(). */
ls_status ls_model_from_stored(const ls_stored_model *stored, const ls_model_spec *wanted, ls_model **out);

#endif

/* Models on disk. docs/model-file.md describes the format. */
#ifndef LS_POTENTIAL_MODEL_FILE_H
#define LS_POTENTIAL_MODEL_FILE_H

#include "potential/model.h"

enum { LS_MODEL_FORMAT_VERSION = 1 };

/* Writes the model's own parameters and its spec, atomically. Equal models give equal bytes. */
ls_status ls_model_save(const ls_model *model, const char *path);

/* A model that is prepared and ready to evaluate. */
ls_status ls_model_load(const char *path, ls_model **out);

/* A model of `spec` with the weights of a safetensors file under nequip's names. A model file of ours also
 * brings its neighbour normalisation, scales and shifts, and must have the spec's types and cutoffs. */
ls_status ls_model_create_from(const ls_model_spec *spec, const char *weights_path, ls_model **out);

#endif

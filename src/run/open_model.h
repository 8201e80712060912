/* Opens a model from a file of any kind, ours or another program's. Everything here is local. */
#ifndef LS_RUN_OPEN_MODEL_H
#define LS_RUN_OPEN_MODEL_H

#include "import/importers.h"
#include "import/parents.h"
#include "plan/plan.h"

/* As ls_open_model_file(). The file may also be a checkpoint of ours, which gives the averaged weights of its
 * own step. */
ls_status ls_open_model_as(const char *path, ls_opening how, ls_model **out);

/* The same with no choice of head, and a `spec` that may be NULL. */
ls_status ls_open_model(const char *path, const ls_model_spec *spec, ls_model **out);

/* How many numbers the model's parameters hold, over all its members. */
size_t ls_parameter_count(const ls_model *model);

ls_model_opener ls_parents_opener(ls_parents *parents);

#endif

/* A spec as JSON, under nequip's config keys. Scales and shifts are left out: they are stored as tensors. */
#ifndef LS_POTENTIAL_FILE_DESCRIPTION_H
#define LS_POTENTIAL_FILE_DESCRIPTION_H

#include <jansson.h>

#include "potential/spec.h"

/* For json_decref(), or NULL with the error recorded. */
json_t *ls_describe(const ls_model_spec *spec);

/* Fills a zeroed spec. Anything missing or out of range is LS_ERR_INPUT. */
ls_status ls_read_description(json_t *description, ls_model_spec *spec);

/* For a model that was given none: that of its ZBL, else eV. */
const char *ls_usual_energy_unit(const ls_model_spec *spec);

#endif

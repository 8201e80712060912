/* A check's result as JSON. docs/check.md lists the keys. */
#ifndef LS_PHYSICS_JSON_H
#define LS_PHYSICS_JSON_H

#include <jansson.h>

#include "physics/result.h"

/* NULL if there is no memory. */
json_t *ls_physics_to_json(const ls_physics *result);

/* Takes any JSON, and leaves as zero what is not there. */
void ls_physics_from_json(const json_t *json, ls_physics *result);

#endif

/* The model classes that take irreps. If one describes a model that the network's usual class could build,
 * it gets that class's spec. */
#ifndef LS_PLAN_FULL_MODELS_H
#define LS_PLAN_FULL_MODELS_H

#include "plan/reader.h"
#include "potential/spec.h"

/* As ls_read_network(). */
void ls_read_full_nequip(ls_section *model, ls_model_spec *spec);
void ls_read_full_allegro(ls_section *model, ls_model_spec *spec);

#endif

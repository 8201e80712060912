/* A model with other atom types than it has: a part for a few of them, and the whole again once that part has
 * trained. Types are known by their names. Each tensor says itself where its types are. */
#ifndef LS_POTENTIAL_RETYPE_H
#define LS_POTENTIAL_RETYPE_H

#include "potential/model.h"

/* LS_NO_TYPE if there is none of that name. */
int ls_type_named(const ls_model_spec *spec, const char *name);

/* The type of that name, or else the one that an added element starts as: that of the nearest element in the
 * periodic table, with its own group counting as nearest. */
size_t ls_type_or_stand_in(const ls_model_spec *spec, const char *name);

/* Gives the spec the types names[count], which are distinct. One that it lacks must be the symbol of an
 * element that has no type yet. Fan-ins go on counting the former types. */
ls_status ls_spec_retype(ls_model_spec *spec, const char *const *names, size_t count);

/* Neither of the models that these two make is prepared. */

/* The source with the types and the fan-ins of `like`. If ls_spec_retype() has made that of the source's
 * spec, the two predict alike for the types that both have. An added type counts as untrained. */
ls_status ls_model_retype(const ls_model *source, const ls_model_spec *like, ls_model **out);

/* The part, with the types of `whole` that it lacks. Those of `whole` come first, and its fan-ins count its
 * own types, as other programs expect. */
ls_status ls_model_rejoin(const ls_model *part, const ls_model *whole, ls_model **out);

#endif

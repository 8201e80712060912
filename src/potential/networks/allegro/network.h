/* allegro's AllegroModel. weights.h has its formulas. */
#ifndef LS_POTENTIAL_ALLEGRO_NETWORK_H
#define LS_POTENTIAL_ALLEGRO_NETWORK_H

#include "potential/networks/allegro/weights.h"
#include "potential/program/routines.h"

/* Its `shapes` are an ls_allegro. */
ls_status ls_allegro_build(ls_weights *weights, const ls_model_spec *spec, ls_routines *routines);

#endif

/* Which irreps the layers of NequIP and SevenNet put out, and the paths between them. */
#ifndef LS_POTENTIAL_NEQUIP_FEATURES_H
#define LS_POTENTIAL_NEQUIP_FEATURES_H

#include "potential/irreps_list.h"

/* Whether the model's harmonic of degree l2 takes one irrep to the other. */
bool ls_layer_has_path(const ls_model_spec *spec, size_t in, size_t l2, size_t out);

/* What nequip's layer puts out if it is asked for `wanted`: the irreps that its input can make, with the
 * scalars first. */
ls_irreps ls_layer_output(const ls_model_spec *spec, const ls_irreps *in, const ls_irreps *wanted);

/* What layer k is given, which is what the one before it puts out. k may be the number of layers. */
ls_irreps ls_layer_input(const ls_model_spec *spec, size_t k);

/* Makes a spec of LS_FULL_NEQUIP one of LS_NEQUIP, if that has the same layers. */
void ls_simplify_full_nequip(ls_model_spec *spec);

/* For a spec that lists its layers' irreps. */
ls_status ls_check_layer_irreps(const ls_model_spec *spec);

#endif

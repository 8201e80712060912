/* The elastic constants of a crystal. */
#ifndef LS_PHYSICS_ELASTIC_H
#define LS_PHYSICS_ELASTIC_H

#include "physics/lab.h"

/* From the stress under small strains of either sign, with the atoms relaxed at each. They stay unknown if a
 * relaxation does not converge, or the work runs out. */
ls_status ls_measure_elastic(ls_lab *lab, const ls_frame *crystal, ls_elastic *elastic);

#endif

/* What a model is made of. Only this folder looks inside. */
#ifndef LS_POTENTIAL_MODEL_PARTS_H
#define LS_POTENTIAL_MODEL_PARTS_H

#include "potential/nequip/network.h"
#include "potential/type_values.h"
#include "potential/zbl.h"

/* An atom's energy is scale * network + shift + ZBL. */
struct ls_model {
    ls_model_spec spec;
    ls_weights weights;
    ls_nequip network;
    ls_type_values scales, shifts;
    ls_zbl zbl;
};

#endif

/* What a model is made of. Only this folder looks inside. */
#ifndef LS_POTENTIAL_MODEL_PARTS_H
#define LS_POTENTIAL_MODEL_PARTS_H

#include "potential/architecture.h"
#include "potential/direct.h"
#include "potential/zbl.h"

/* An atom's energy is scale * network + shift + ZBL. */
struct ls_model {
    ls_model_spec spec;
    ls_weights weights;
    const ls_architecture_ops *architecture;
    void *network;
    ls_direct scales, shifts;
    ls_zbl zbl;
    ls_history history;
};

ls_status ls_model_create_gated(const ls_model_spec *spec, ls_tensor_gate gate, ls_model **out);

#endif

/* What a model is made of. Only this folder looks inside. */
#ifndef LS_POTENTIAL_MODEL_PARTS_H
#define LS_POTENTIAL_MODEL_PARTS_H

#include "potential/cpu/groups.h"
#include "potential/file/history.h"
#include "potential/geometry/zbl.h"
#include "potential/prediction.h"
#include "potential/weights/direct.h"

/* An atom's energy is scale * network + shift + ZBL. */
struct ls_model {
    ls_model_spec spec;
    ls_weights weights;
    ls_routines routines;
    ls_cpu_model cpu;
    ls_packed scales, shifts;
    ls_zbl zbl;
    ls_history history;

    /* A committee has these, its spec, its history, and its members' tensors listed in `weights`. */
    struct ls_model *members[LS_MAX_MEMBERS];
    ls_calibration calibration;
};

#endif

/* A frame whose atoms have been given a model's types. */
#ifndef LS_POTENTIAL_DEVICE_TYPED_FRAME_H
#define LS_POTENTIAL_DEVICE_TYPED_FRAME_H

#include "atoms/frame.h"

typedef struct {
    ls_frame frame; /* its atomic numbers are not read */
    const int32_t *types;
    const double *velocities; /* [atoms, 3], if the heat flux is wanted: of all a wave's frames, or of none */
} ls_typed_frame;

#endif

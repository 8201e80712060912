/* A frame whose atoms have been given a model's types. */
#ifndef LS_POTENTIAL_DEVICE_TYPED_FRAME_H
#define LS_POTENTIAL_DEVICE_TYPED_FRAME_H

#include "atoms/frame.h"

typedef struct {
    ls_frame frame; /* its atomic numbers are not read */
    const int32_t *types;
} ls_typed_frame;

#endif

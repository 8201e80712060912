/* A bounded number of the training atoms, spread so that each of the others is near one of them. */
#ifndef LS_SELECT_LANDMARKS_H
#define LS_SELECT_LANDMARKS_H

#include "select/space.h"

enum { LS_LANDMARKS = 512 }; /* of an element; between two thinnings there are up to twice as many */

typedef struct {
    float *points; /* [count, width], or NULL */
    size_t count;
    float square; /* of the distance within which an atom adds nothing */
} ls_element_landmarks;

/* Start from the width alone. */
typedef struct {
    size_t width;
    ls_pool pool;
    ls_element_landmarks of[LS_ELEMENT_COUNT];
} ls_landmarks;

ls_status ls_landmarks_add(ls_landmarks *landmarks, uint8_t element, const float *point);

/* The squared distance to the element's nearest landmark, or to the origin if it has none. */
float ls_landmarks_square(const ls_landmarks *landmarks, uint8_t element, const float *point);

#endif

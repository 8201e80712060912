#include "select/landmarks.h"

#include <math.h>
#include <string.h>

enum { ROOM = 2 * LS_LANDMARKS };

static float square_from_origin(const float *point, size_t width) {
    float sum = 0;
    for (size_t i = 0; i < width; i++)
        sum += point[i] * point[i];
    return sum;
}

static void swap(float *a, float *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float first = a[i];
        a[i] = b[i];
        b[i] = first;
    }
}

/* Halves the landmarks by farthest-point sampling. It keeps the point nearest the origin, and then again
 * and again the one that is farthest from all that are kept. */
static void thin(ls_element_landmarks *own, size_t width) {
    float squares[ROOM];
    size_t next = 0;
    for (size_t k = 0; k < ROOM; k++) {
        squares[k] = square_from_origin(own->points + k * width, width);
        if (squares[k] < squares[next]) next = k;
    }

    for (size_t kept = 0; kept < LS_LANDMARKS; kept++) {
        float *newest = own->points + kept * width;
        swap(newest, own->points + next * width, width);
        squares[next] = squares[kept];
        next = kept + 1;
        for (size_t k = kept + 1; k < ROOM; k++) {
            squares[k] =
                ls_square_within(own->points + k * width, newest, width, kept ? squares[k] : INFINITY);
            if (squares[k] > squares[next]) next = k;
        }
    }
    own->count = LS_LANDMARKS;
    own->square = fmaxf(own->square, squares[next]);
}

ls_status ls_landmarks_add(ls_landmarks *landmarks, uint8_t element, const float *point) {
    const size_t width = landmarks->width;
    ls_element_landmarks *own = &landmarks->of[element];
    if (!own->points) LS_CHECK(LS_POOL_ALLOC(&landmarks->pool, own->points, ROOM * width));

    const float beyond = nextafterf(own->square, INFINITY);
    for (size_t k = 0; k < own->count; k++)
        if (ls_square_within(point, own->points + k * width, width, beyond) < beyond) return LS_OK;

    if (own->count == ROOM) thin(own, width);
    memcpy(own->points + own->count++ * width, point, width * sizeof *point);
    return LS_OK;
}

float ls_landmarks_square(const ls_landmarks *landmarks, uint8_t element, const float *point) {
    const size_t width = landmarks->width;
    const ls_element_landmarks *own = &landmarks->of[element];
    float square = own->count ? INFINITY : square_from_origin(point, width);
    for (size_t k = 0; k < own->count; k++)
        square = ls_square_within(point, own->points + k * width, width, square);
    return square;
}

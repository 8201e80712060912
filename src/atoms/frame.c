#include "atoms/frame.h"

#include <math.h>

double ls_frame_volume(const ls_frame *frame) {
    const double *a = frame->cell[0], *b = frame->cell[1], *c = frame->cell[2];
    return fabs(a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) +
                a[2] * (b[0] * c[1] - b[1] * c[0]));
}

/* Elementary functions from IEEE's basic operations alone, so that every machine gets the same bits.
 * libm's differ between versions and processors. Each is good to a few units in the last place. */
#ifndef LS_BASE_ELEMENTARY_H
#define LS_BASE_ELEMENTARY_H

#include "base/formula.h"

#define LS_PI 3.14159265358979323846

/* ln 2 in two parts; the first has few enough bits that its product with an exponent is exact. */
#define LS_LN2_HIGH 0x1.62e42feep-1
#define LS_LN2_LOW 0x1.a39ef35793c76p-33
#define LS_LOG2_E 0x1.71547652b82fep+0

/* 1 / n!, for the Taylor series here and in the vector functions. */
LS_TABLE double ls_inverse_factorial[] = {
    1.0,
    1.0,
    1.0 / 2,
    1.0 / 6,
    1.0 / 24,
    1.0 / 120,
    1.0 / 720,
    1.0 / 5040,
    1.0 / 40320,
    1.0 / 362880,
    1.0 / 3628800,
    1.0 / 39916800,
    1.0 / 479001600,
    1.0 / 6227020800,
    1.0 / 87178291200,
    1.0 / 1307674368000,
    1.0 / 20922789888000,
    1.0 / 355687428096000,
};

LS_LINKED double ls_exp(double x);
LS_LINKED double ls_ln(double x);

/* x to the power y, for x >= 0 or a whole y. The error grows with |y ln x|, or with |y| if y is whole. */
LS_LINKED double ls_pow(double x, double y);

/* sin(pi x) and cos(pi x). */
LS_LINKED void ls_sincospi(double x, double *sine, double *cosine);

#endif

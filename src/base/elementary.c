#include "base/elementary.h"

/* The nearest integer, for |x| < 2^51. */
LS_FORMULA double nearest(double x) {
    return (x + 0x1.8p52) - 0x1.8p52;
}

LS_FORMULA double power_of_two(int exponent) {
    return ls_double_of_bits((uint64_t)(exponent + 1023) << 52);
}

/* The sum of x^k / (first + 2k)! while first + 2k <= last. */
LS_FORMULA double every_other_term(double x, int first, int last) {
    double sum = ls_inverse_factorial[last];
    for (int n = last - 2; n >= first; n -= 2)
        sum = sum * x + ls_inverse_factorial[n];
    return sum;
}

LS_LINKED double ls_exp(double x) {
    if (isnan(x)) return x;
    if (x > 710) return INFINITY;
    if (x < -746) return 0;

    /* exp x = 2^k exp r, where x = k ln 2 + r and |r| <= ln 2 / 2. */
    const double k = nearest(x * LS_LOG2_E);
    const double r = (x - k * LS_LN2_HIGH) - k * LS_LN2_LOW, r2 = r * r;
    const double mantissa = 1 + (r + r2 * (every_other_term(r2, 2, 12) + r * every_other_term(r2, 3, 13)));

    /* 2^k is applied as two factors, since it may be too small or too large for one normal number. */
    const int first = (int)k / 2;
    return mantissa * power_of_two(first) * power_of_two((int)k - first);
}

LS_LINKED double ls_ln(double x) {
    if (!(x > 0)) return x == 0 ? -INFINITY : NAN;
    if (isinf(x)) return x;

    /* x = 2^exponent m, with m between sqrt(1/2) and sqrt(2). */
    int exponent;
    double mantissa = frexp(x, &exponent);
    if (mantissa < M_SQRT1_2) {
        mantissa *= 2;
        exponent--;
    }

    /* ln m = 2 atanh s = 2 s (1 + s^2 / 3 + s^4 / 5 + ...), where s = (m - 1) / (m + 1) and |s| < 0.172. */
    const double s = (mantissa - 1) / (mantissa + 1), s2 = s * s;
    double tail = 0;
    for (int n = 23; n >= 3; n -= 2)
        tail = (tail + 1.0 / n) * s2;
    return exponent * LS_LN2_HIGH + (2 * s + (2 * s * tail + exponent * LS_LN2_LOW));
}

LS_LINKED double ls_pow(double x, double y) {
    if (!(fabs(y) < 0x1p51) || y != nearest(y)) return ls_exp(y * ls_ln(x));

    /* A whole exponent goes by repeated squaring. */
    double power = 1;
    for (uint64_t n = (uint64_t)fabs(y); n; n >>= 1) {
        if (n & 1) power *= x;
        x *= x;
    }
    return y < 0 ? 1 / power : power;
}

LS_LINKED void ls_sincospi(double x, double *sine, double *cosine) {
    if (!(fabs(x) < 0x1p49)) x = fmod(x, 2.0); /* exact */
    if (isnan(x)) {
        *sine = *cosine = x;
        return;
    }

    /* pi x = quarter_turns pi / 2 + angle, with |angle| <= pi / 4. */
    const double quarter_turns = nearest(2 * x);
    const double angle = LS_PI * (x - 0.5 * quarter_turns), square = -angle * angle;
    const double s = angle + angle * square * every_other_term(square, 3, 17);
    const double c = every_other_term(square, 0, 16);

    const uint64_t quadrant = (uint64_t)(int64_t)quarter_turns;
    const double turned_sine = quadrant & 1 ? c : s, turned_cosine = quadrant & 1 ? -s : c;
    *sine = quadrant & 2 ? -turned_sine : turned_sine;
    *cosine = quadrant & 2 ? -turned_cosine : turned_cosine;
}

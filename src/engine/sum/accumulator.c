#include "engine/sum/accumulator.h"

#include <math.h>
#include <stdbool.h>

enum { TOP = LS_ACCUMULATOR_LIMBS - 1 };

void ls_accumulator_add_product(ls_accumulator *sum, double a, double b) {
    const double product = a * b;
    ls_accumulator_add(sum, product);
    ls_accumulator_add(sum, fma(a, b, -product));
}

void ls_accumulator_merge(ls_accumulator *sum, const ls_accumulator *other, int sign) {
    for (int i = 0; i <= TOP; i++)
        sum->limbs[i] += sign * other->limbs[i];
    ls_accumulator_carry(sum);
}

void ls_accumulator_carry(ls_accumulator *sum) {
    for (int i = 0; i < TOP; i++) {
        sum->limbs[i + 1] += sum->limbs[i] >> 32;
        sum->limbs[i] = (uint32_t)sum->limbs[i];
    }
}

double ls_accumulator_value(const ls_accumulator *sum) {
    ls_accumulator size = *sum;
    ls_accumulator_carry(&size);
    const bool negative = size.limbs[TOP] < 0;
    if (negative) {
        size = (ls_accumulator){0};
        ls_accumulator_merge(&size, sum, -1);
    }
    int top = TOP;
    while (top > 2 && size.limbs[top] == 0)
        top--;

    /* Three limbs hold over 64 bits, so the lowest can stand for all that follows without moving the
     * rounding. */
    unsigned __int128 leading = 0;
    for (int i = top; i > top - 3; i--)
        leading = leading << 32 | (uint64_t)size.limbs[i];
    for (int i = top - 3; i >= 0; i--)
        leading |= size.limbs[i] != 0;
    const double value = ldexp((double)leading, 32 * (top - 2) - 1074);
    return negative ? -value : value;
}

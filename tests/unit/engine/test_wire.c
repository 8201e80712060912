#include <math.h>

#include "engine/sum/wire.h"
#include "support/check.h"

/* A code's value by the definition of the format. The code of infinity gives the next power of two. */
static double value_of(int fraction_bits, unsigned code) {
    const int exponent = (int)(code >> fraction_bits), bias = (1 << (14 - fraction_bits)) - 1;
    const double fraction = ldexp(code & ((1U << fraction_bits) - 1), -fraction_bits);
    return exponent == 0 ? ldexp(fraction, 1 - bias) : ldexp(1 + fraction, exponent - bias);
}

static void expect_rounding(ls_wire_format format, float value, double expected) {
    float both[] = {value, -value};
    ls_wire_round(format, LS_F32, both, both, 2);
    assert_true(both[0] == expected && both[1] == -expected);
}

TEST(every_value_is_kept_and_every_gap_is_split_with_ties_to_even) {
    for (ls_wire_format format = LS_WIRE_FLOAT16; format <= LS_WIRE_BFLOAT16; format++) {
        const int bits = format == LS_WIRE_FLOAT16 ? 10 : 7;
        const unsigned infinite = 0x7fffU >> bits << bits;
        for (unsigned code = 0; code < infinite; code++) {
            const double low = value_of(bits, code), next = value_of(bits, code + 1);
            const double high = code + 1 < infinite ? next : INFINITY;
            const float middle = (float)((low + next) / 2);
            expect_rounding(format, (float)low, low);
            expect_rounding(format, nextafterf(middle, 0), low);
            expect_rounding(format, middle, code % 2 ? high : low);
            expect_rounding(format, nextafterf(middle, INFINITY), high);
        }
        expect_rounding(format, INFINITY, INFINITY);
        float not_a_number = NAN;
        ls_wire_round(format, LS_F32, &not_a_number, &not_a_number, 1);
        assert_true(isnan(not_a_number));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_value_is_kept_and_every_gap_is_split_with_ties_to_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/span.h"
#include "support/check.h"

static void assert_reads_as(const char *text, double expected) {
    double value;
    assert_true(ls_span_to_number(ls_span_of(text), &value));
    if (value != expected || signbit(value) != signbit(expected))
        fail_msg("%s reads as %a, expected %a", text, value, expected);
}

TEST(numbers_round_as_strtod_rounds_them) {
    ls_random random;
    ls_random_seed(&random, 1);
    for (int trial = 0; trial < 100000; trial++) {
        char text[128];
        const double value =
            ldexp(ls_random_uniform(&random) - 0.5, (int)(ls_random_bits(&random) % 200) - 100);
        snprintf(text, sizeof text, trial % 2 ? "%.*f" : "%.*e", trial % 23, value);
        assert_reads_as(text, strtod(text, NULL));
    }

    static const char *const hard[] = {"9007199254740993",
                                       "9007199254740993.0000000000000000000001",
                                       "18446744073709551617",
                                       "4503599627370496.5",
                                       "4503599627370497.5",
                                       "4503599627370496.501",
                                       "0.000000001234567890123456789",
                                       "1e23",
                                       "4.9e-324",
                                       "2.2250738585072011e-308",
                                       "1.7976931348623157e308",
                                       "1e99999999999",
                                       "-1e-400",
                                       "-0.0",
                                       "+.5",
                                       "5."};
    for (size_t k = 0; k < LS_COUNT(hard); k++)
        assert_reads_as(hard[k], strtod(hard[k], NULL));
}

TEST(fortran_exponents_and_specials) {
    assert_reads_as("1.5D-02", 1.5e-2);
    assert_reads_as("-0.25d+3", -250);
    assert_reads_as("0.123-101", 0.123e-101);
    assert_reads_as("-Infinity", -INFINITY);
    double value;
    assert_true(ls_span_to_number(ls_span_of("-NaN"), &value) && isnan(value));
}

TEST(other_text_is_no_number) {
    static const char *const texts[] = {"",        "-",     ".",     "e5",   "1e",   "1e+", "1,5",
                                        "1.0-2.0", "1.0-2", "1.2.3", "0x10", "info", "--1"};
    double value;
    for (size_t k = 0; k < LS_COUNT(texts); k++)
        if (ls_span_to_number(ls_span_of(texts[k]), &value)) fail_msg("'%s' reads as %g", texts[k], value);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_round_as_strtod_rounds_them),
        cmocka_unit_test(fortran_exponents_and_specials),
        cmocka_unit_test(other_text_is_no_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

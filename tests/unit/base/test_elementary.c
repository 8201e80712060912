/* Our elementary functions against libm's. */
#include <float.h>
#include <math.h>

#include "base/elementary.h"
#include "base/random.h"
#include "support/check.h"

static const double few_units = 4 * DBL_EPSILON;

TEST(they_are_within_a_few_units_in_the_last_place) {
    ls_random random;
    ls_random_seed(&random, 1);
    for (int i = 0; i < 20000; i++) {
        const double u = 2 * ls_random_uniform(&random) - 1, x = 700 * u * u * u, y = exp(x);
        assert_near(ls_exp(x), y, few_units * y);
        assert_near(ls_ln(y), log(y), few_units * fabs(log(y)));
        assert_near(ls_pow(2 + u, 0.23), pow(2 + u, 0.23), 2 * few_units);
        assert_near(ls_pow(u, 7), pow(u, 7), 2 * few_units * fabs(pow(u, 7)));
        double sine, cosine;
        ls_sincospi(9 * u, &sine, &cosine);
        const double angle = M_PI * remainder(9 * u, 2);
        assert_near(sine, sin(angle), few_units);
        assert_near(cosine, cos(angle), few_units);
    }
}

TEST(the_ends_of_their_ranges_are_right) {
    assert_true(ls_exp(0) == 1 && ls_exp(-1000) == 0 && isinf(ls_exp(1000)) && isnan(ls_exp(NAN)));
    assert_near(ls_exp(-740), exp(-740), DBL_TRUE_MIN);
    assert_true(ls_ln(1) == 0 && ls_ln(0) == -INFINITY && isnan(ls_ln(-1)) && isinf(ls_ln(INFINITY)));
    assert_true(ls_pow(0, 0) == 1 && ls_pow(0, 2.5) == 0 && ls_pow(-2, 3) == -8 && ls_pow(2, -2) == 0.25);
    double sine, cosine;
    ls_sincospi(-1e18, &sine, &cosine);
    assert_true(sine == 0 && cosine == 1);
    ls_sincospi(INFINITY, &sine, &cosine);
    assert_true(isnan(sine) && isnan(cosine));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_are_within_a_few_units_in_the_last_place),
        cmocka_unit_test(the_ends_of_their_ranges_are_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

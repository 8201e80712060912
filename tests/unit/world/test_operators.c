/* The arithmetic of the reductions that have names. */
#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "engine/world/collectives/operators.h"
#include "support/check.h"

#define REDUCE(type, dtype, op, ...)                                                                         \
    (*(type *)reduce(op, dtype, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type),         \
                     &(type){0}))
#define DOUBLES(op, ...) REDUCE(double, LS_F64, LS_OPERATOR_##op, __VA_ARGS__)
#define FLOATS(op, ...) REDUCE(float, LS_F32, LS_OPERATOR_##op, __VA_ARGS__)
#define INTEGERS(op, ...) REDUCE(int64_t, LS_I64, LS_OPERATOR_##op, __VA_ARGS__)

static void *reduce(ls_operator op, ls_dtype dtype, const void *terms, size_t rows, void *result) {
    assert_ok(ls_operator_apply(op, dtype, terms, rows, 1, result));
    return result;
}

TEST(sums_and_means_round_once) {
    assert_true(DOUBLES(SUM, DBL_MAX, DBL_MAX, DBL_TRUE_MIN, -DBL_MAX, -DBL_MAX) == DBL_TRUE_MIN);
    assert_true(DOUBLES(MEAN, DBL_MAX, DBL_MAX, DBL_MAX) == DBL_MAX);
    assert_true(DOUBLES(SUM, -DBL_MAX, -DBL_MAX) == -INFINITY);
    assert_true(FLOATS(SUM, FLT_MAX, FLT_MAX) == INFINITY);
    assert_true(DOUBLES(MEAN, 0.1, 0.1, 0.1) == 0.1);
    /* By way of a double, this would be a tie and round down. */
    assert_true(FLOATS(SUM, 1, 0x1p-24F, 0x1p-100F) == 1 + 0x1p-23F);
    assert_true(FLOATS(SUM, 1, 0x1p-24F) == 1);
    assert_true(DOUBLES(MEAN, DBL_TRUE_MIN, 0) == 0);
    assert_true(DOUBLES(MEAN, DBL_TRUE_MIN, DBL_TRUE_MIN, 0) == DBL_TRUE_MIN);
}

/* Terms that cancel, and that no two doubles can add up, so that the long accumulator must do the work. */
#define SPOILED(big, ...)                                                                                    \
    big, (big)*0x1p-60F, (big)*0x1p-120F, __VA_ARGS__, -(big), (big) * -0x1p-60F, (big) * -0x1p-120F

/* A sum of two, and a quotient, are what the hardware rounds once too. */
TEST(rounding_is_the_hardwares_over_the_whole_range) {
    ls_random random;
    ls_random_seed(&random, 3);
    for (int i = 0; i < 20000; i++) {
        const double a = ldexp(ls_random_normal(&random), i % 2090 - 1075),
                     near = ldexp(ls_random_normal(&random), -i % 60);
        assert_true(DOUBLES(SUM, a, a * near) == a + a * near);
        assert_true(DOUBLES(MEAN, a, 0, 0, 0, 0, 0, 0) == a / 7);
        assert_true(DOUBLES(SUM, SPOILED(1e300, a, a * near)) == a + a * near);
        assert_true(DOUBLES(MEAN, SPOILED(1e300, a)) == a / 7);
        const float b = (float)ldexp(ls_random_normal(&random), i % 270 - 150), c = b * (float)near;
        assert_true(FLOATS(SUM, b, c) == b + c);
        assert_true(FLOATS(MEAN, 0, b, 0) == b / 3);
        assert_true(FLOATS(SUM, SPOILED(1e38F, b, c)) == b + c);
        assert_true(FLOATS(MEAN, SPOILED(1e38F, b)) == b / 7);
        assert_true(FLOATS(MEAN, b, c, 0, 0, 0, 0, 0, 0) == FLOATS(MEAN, SPOILED(1e38F, b, c)));
    }
}

TEST(special_values_do_not_depend_on_the_order) {
    assert_true(DOUBLES(MEAN, 1, INFINITY) == INFINITY);
    assert_true(isnan(DOUBLES(SUM, INFINITY, 1, -INFINITY)));
    assert_true(isnan(DOUBLES(MAX, NAN, 1)) && isnan(DOUBLES(MAX, 1, NAN)));
    assert_true(isnan(DOUBLES(MIN, NAN, 1)) && isnan(DOUBLES(MIN, 1, NAN)));
    assert_true(signbit(DOUBLES(MIN, 0.0, -0.0)) && signbit(DOUBLES(MIN, -0.0, 0.0)));
    assert_false(signbit(DOUBLES(MAX, 0.0, -0.0)) || signbit(DOUBLES(MAX, -0.0, 0.0)));
    assert_true(signbit(DOUBLES(SUM, -0.0, -0.0)) && !signbit(DOUBLES(SUM, -0.0, 1, -1)));
}

TEST(each_name_does_its_own_work) {
    assert_true(FLOATS(MIN, 2, -3, 5) == -3 && FLOATS(MAX, 2, -3, 5) == 5 &&
                FLOATS(PRODUCT, 2, -3, 5) == -30);
    assert_true(INTEGERS(MIN, 2, -3, 5) == -3 && INTEGERS(MAX, 2, -3, 5) == 5 &&
                INTEGERS(PRODUCT, 2, -3, 5) == -30);
    assert_true(INTEGERS(AND, 12, 10) == 8 && INTEGERS(OR, 12, 10) == 14 && INTEGERS(XOR, 12, 10) == 6);
    ls_operator op;
    assert_ok(ls_operator_find("BXOR", LS_U8, LS_U8, &op));
    assert_int_equal(op, LS_OPERATOR_XOR);
    assert_fails(ls_operator_find("bor", LS_F32, LS_F32, &op), LS_ERR_ARG, "needs integers");
    assert_fails(ls_operator_find("mean", LS_I32, LS_I32, &op), LS_ERR_ARG, "mean of int32 is float64");
    assert_fails(ls_operator_find(NULL, LS_I32, LS_I32, &op), LS_ERR_ARG, "no reduction");
}

TEST(integers_neither_wrap_nor_truncate) {
    assert_true(INTEGERS(SUM, INT64_MAX, INT64_MAX, -INT64_MAX) == INT64_MAX);
    assert_true(INTEGERS(PRODUCT, INT64_MAX, INT64_MAX, INT64_MAX, 0) == 0);
    assert_true(INTEGERS(PRODUCT, INT64_MIN, -1, -1) == INT64_MIN);
    double mean;
    reduce(LS_OPERATOR_MEAN, LS_I64, (int64_t[]){INT64_MAX, INT64_MIN}, 2, &mean);
    assert_true(mean == -0.5);
    assert_fails(ls_operator_apply(LS_OPERATOR_SUM, LS_U8, (uint8_t[]){200, 56}, 2, 1, &mean), LS_ERR_NUMERIC,
                 "overflows uint8");
    assert_fails(ls_operator_apply(LS_OPERATOR_PRODUCT, LS_I64, (int64_t[]){INT64_MAX, 4, -1}, 3, 1, &mean),
                 LS_ERR_NUMERIC, "overflows int64");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_and_means_round_once),
        cmocka_unit_test(rounding_is_the_hardwares_over_the_whole_range),
        cmocka_unit_test(special_values_do_not_depend_on_the_order),
        cmocka_unit_test(each_name_does_its_own_work),
        cmocka_unit_test(integers_neither_wrap_nor_truncate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

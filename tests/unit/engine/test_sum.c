#include <float.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/memory.h"
#include "base/random.h"
#include "engine/sum/accumulator.h"
#include "engine/sum/sum.h"
#include "support/check.h"

enum { MOST_RANKS = 4, MOST_WORKERS = 2, MOST_ELEMENTS = 700, MOST_TERMS = 12 };

typedef struct {
    size_t ranks;
    ls_sum *sums[MOST_RANKS];
    ls_sum_tensor tensor;
    const ls_sum_kernels *kernels;
    double result[MOST_ELEMENTS];
} job;

static job open_job(ls_dtype dtype, size_t count, size_t ranks, size_t workers, ls_isa isa) {
    job opened = {
        .ranks = ranks, .tensor = {"used", dtype, count}, .kernels = ls_sum_kernels_for(isa, dtype)};
    const ls_sum_tensor tensors[] = {opened.tensor, {"unused", dtype, 1000}};
    for (size_t r = 0; r < ranks; r++)
        assert_ok(ls_sum_create(tensors, LS_COUNT(tensors), workers, ranks, isa, &opened.sums[r]));
    return opened;
}

static void close_job(job *done) {
    for (size_t r = 0; r < done->ranks; r++)
        ls_sum_destroy(done->sums[r]);
}

static void sum_block(job *ranks, size_t block, int use, int level) {
    const size_t first = block * LS_BLOCK, count = ls_min_size(LS_BLOCK, ranks->tensor.count - first);
    void *values = (char *)ranks->result + first * ls_dtype_size(ranks->tensor.dtype);
    const float *terms[MOST_RANKS];
    size_t term_count = 0;
    int64_t totals[LS_LIMBS * LS_BLOCK] = {0}, own[LS_LIMBS * LS_BLOCK] = {0};
    for (size_t r = 0; r < ranks->ranks; r++) {
        const float *kept = ls_sum_kept(ranks->sums[r], 0);
        if (kept) terms[term_count++] = kept + first;
        ls_sum_pack(ranks->sums[r], 0, block, level, use != LS_USED_WIDE, own);
        ranks->kernels->merge(totals, own, LS_COUNT(own));
    }
    if (use == LS_USED_ONCE)
        ranks->kernels->sum_at_hand(values, terms, term_count, level, count, 1);
    else
        ranks->kernels->round(values, totals, use == LS_USED_PACKED, level, count, 1);
}

/* Does by hand what a strategy does by collectives. */
static const void *finish(job *ranks) {
    int8_t use = LS_UNUSED, levels[3] = {0}, own[3] = {0};
    for (size_t r = 0; r < ranks->ranks; r++) {
        assert_int_equal(ls_sum_use(ranks->sums[r], 1), LS_UNUSED);
        if (ls_sum_use(ranks->sums[r], 0) > use) use = ls_sum_use(ranks->sums[r], 0);
        ls_sum_levels(ranks->sums[r], 0, own);
        for (size_t b = 0; b < LS_COUNT(levels); b++)
            if (own[b] > levels[b]) levels[b] = own[b];
    }
    memset(ranks->result, 0, sizeof ranks->result);
    for (size_t b = 0; b < LS_COUNT(levels); b++)
        if (levels[b] > 0) sum_block(ranks, b, use, levels[b]);
    return ranks->result;
}

typedef struct {
    ls_dtype dtype;
    size_t count, terms;
    double values[MOST_TERMS][MOST_ELEMENTS]; /* each row holds `count` of the dtype */
} problem;

/* Blocks of terms lie up to 80 binades apart, anywhere in the type's range, and some are all zero. */
static void draw(problem *p, ls_random *random) {
    static const size_t counts[] = {0, 1, 7, 255, 256, 257, MOST_ELEMENTS};
    const unsigned range = p->dtype == LS_F32 ? 270 : 2090;
    const int top = (p->dtype == LS_F32 ? 123 : 1019) - (int)(ls_random_bits(random) % range);
    p->count = counts[ls_random_bits(random) % LS_COUNT(counts)];
    const size_t most = ls_random_bits(random) % 2 ? MOST_TERMS : MOST_RANKS;
    p->terms = 1 + ls_random_bits(random) % most;
    double scale = 0;
    for (size_t t = 0; t < p->terms; t++)
        for (size_t i = 0; i < p->count; i++) {
            if (i % 256 == 0)
                scale = ls_random_bits(random) % 5 ? ldexp(1, top - (int)(ls_random_bits(random) % 80)) : 0;
            ls_real_set(p->dtype, p->values[t], i, scale * (2 * ls_random_uniform(random) - 1));
        }
}

/* The rule of docs/same-bits.md, one element at a time. */
static double by_the_rule(const problem *p, size_t element) {
    const int width = p->dtype == LS_F32 ? 16 : 32;
    int t = p->dtype == LS_F32 ? -6 : -28;
    const size_t first = element / 256 * 256;
    for (size_t term = 0; term < p->terms; term++)
        for (size_t i = first; i < ls_min_size(first + 256, p->count); i++)
            while (fabs(ls_real_get(p->dtype, p->values[term], i)) >= ldexp(1, width * t))
                t++;
    __int128 total = 0;
    for (size_t term = 0; term < p->terms; term++)
        total += (__int128)ldexp(ls_real_get(p->dtype, p->values[term], element), width * (3 - t));
    const double sum = ldexp((double)total, width * (t - 3));
    return p->dtype == LS_F32 ? (float)sum : sum;
}

static void deal_at_random(const problem *p, ls_isa isa, ls_random *random, void *result) {
    const size_t workers = 1 + ls_random_bits(random) % MOST_WORKERS;
    const size_t size = 1 + ls_random_bits(random) % MOST_RANKS;
    job ranks = open_job(p->dtype, p->count, size, workers, isa);
    for (int step = 0; step < 2; step++) { /* the second finds the first one's leavings */
        size_t order[MOST_TERMS];
        ls_random_permutation(random, p->terms, order);
        for (size_t r = 0; r < ranks.ranks; r++)
            ls_sum_clear(ranks.sums[r]);
        for (size_t t = 0; t < p->terms; t++) {
            /* In the second step most ranks keep their first term, so that few terms are all at hand. */
            ls_sum *sum = ranks.sums[step ? t % size : (size_t)(ls_random_uniform(random) * (double)size)];
            if (step && t < size && ls_random_bits(random) % 8)
                assert_ok(ls_sum_keep(sum, 0, p->values[order[t]]));
            else
                assert_ok(ls_sum_add(sum, ls_random_bits(random) % workers, 0, p->values[order[t]]));
        }
        memcpy(result, finish(&ranks), p->count * ls_dtype_size(p->dtype));
    }
    close_job(&ranks);
}

TEST(any_dealing_on_any_isa_gives_the_bits_of_the_rule) {
    static problem p;
    ls_random random;
    ls_random_seed(&random, 1);
    for (int trial = 0; trial < 160; trial++) {
        p.dtype = trial % 2 ? LS_F64 : LS_F32;
        draw(&p, &random);
        double first[MOST_ELEMENTS], other[MOST_ELEMENTS];
        deal_at_random(&p, LS_ISA_GENERIC, &random, first);
        for (size_t i = (size_t)trial % 13; i < p.count; i += 13) {
            const double expected = by_the_rule(&p, i);
            /* float64 rounds twice on the way out of its limbs. */
            assert_near(ls_real_get(p.dtype, first, i), expected,
                        p.dtype == LS_F32 ? 0 : fabs(expected) * DBL_EPSILON);
        }
        for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++) {
            if (!ls_isa_supported(isa)) continue;
            deal_at_random(&p, isa, &random, other);
            assert_memory_equal(first, other, p.count * ls_dtype_size(p.dtype));
        }
    }
}

TEST(a_term_that_is_not_finite_is_refused_wherever_it_lies) {
    const double bad[] = {NAN, INFINITY, -INFINITY};
    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++)
        for (ls_dtype dtype = LS_F32; ls_isa_supported(isa) && dtype <= LS_F64; dtype++) {
            job alone = open_job(dtype, 261, 1, 1, isa);
            for (size_t i = 0; i < 261; i++) {
                double terms[261] = {0};
                ls_real_set(dtype, terms, i, dtype == LS_F32 ? FLT_MAX : DBL_MAX);
                ls_sum_clear(alone.sums[0]);
                assert_ok(ls_sum_add(alone.sums[0], 0, 0, terms));
                assert_memory_equal(finish(&alone), terms, 261 * ls_dtype_size(dtype));
                ls_real_set(dtype, terms, i, bad[i % 3]);
                assert_fails(ls_sum_keep(alone.sums[0], 0, terms), LS_ERR_NUMERIC, "used is not finite");
                assert_fails(ls_sum_add(alone.sums[0], 0, 0, terms), LS_ERR_NUMERIC, "used is not finite");
            }
            close_job(&alone);
        }
}

/* The terms fill their limbs, and the counts lie either side of where limbs and packed totals run out. */
TEST(huge_numbers_of_terms_do_not_overflow) {
    const size_t counts[] = {32766, 32767, 32768, 100000};
    const double values[] = {0x1.fffffep15, -0x1.fffffep15, 0x1.fffep-1, 0x1.fffep-17};
    ls_isa isa;
    assert_ok(ls_isa_choose(&isa));
    for (ls_dtype dtype = LS_F32; dtype <= LS_F64; dtype++)
        for (size_t c = 0; c < 2 * LS_COUNT(counts); c++) {
            const size_t terms = counts[c / 2];
            double term[LS_COUNT(values)];
            ls_real_convert(dtype, term, LS_F64, values, LS_COUNT(values));
            job ranks = open_job(dtype, LS_COUNT(values), 1 + c % 2, 1, isa);
            for (size_t t = 0; t < terms; t++)
                assert_ok(ls_sum_add(ranks.sums[t % ranks.ranks], 0, 0, term));
            const void *sum = finish(&ranks);
            for (size_t i = 0; i < LS_COUNT(values); i++) {
                const double exact = values[i] * (double)terms;
                assert_near(ls_real_get(dtype, sum, i), dtype == LS_F32 ? (float)exact : exact, 0);
            }
            close_job(&ranks);
        }
}

static double accumulated(const double *terms, size_t count) {
    ls_accumulator sum = {0};
    for (size_t i = 0; i < count; i++)
        ls_accumulator_add(&sum, terms[i]);
    return ls_accumulator_value(&sum);
}

TEST(the_accumulator_rounds_the_exact_sum_once) {
    assert_near(accumulated((double[]){DBL_MAX, DBL_MAX, -DBL_TRUE_MIN, -DBL_MAX, -DBL_MAX}, 5),
                -DBL_TRUE_MIN, 0);
    assert_near(accumulated((double[]){1, 0x1p-53}, 2), 1, 0);
    assert_near(accumulated((double[]){1, 0x1p-53, 1e-300}, 3), 1 + DBL_EPSILON, 0);
    assert_true(isinf(accumulated((double[]){DBL_MAX, DBL_MAX}, 2)));
    ls_random random;
    ls_random_seed(&random, 2);
    for (int trial = 0; trial < 5000; trial++) {
        const int exponent = (int)(ls_random_bits(&random) % 2090) - 1074;
        const double a = ldexp(ls_random_normal(&random), exponent);
        const double b = ldexp(ls_random_normal(&random), exponent - trial % 70);
        assert_near(accumulated((double[]){a, 1e300, b, -1e300}, 4), a + b, 0);
    }
}

/* Any sign and fraction, and an exponent field from 0, the subnormals', up to `highest`. */
static float random_below(ls_random *random, uint32_t highest) {
    const uint32_t drop = ls_random_bits(random) % 60;
    const uint32_t bits = (ls_random_bits(random) & 0x807fffffU) | (drop < highest ? highest - drop : 0)
                                                                       << 23;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

TEST(two_terms_at_hand_sum_as_they_do_beside_a_third_of_zeros) {
    ls_random random;
    ls_random_seed(&random, 2);
    for (uint32_t highest = 20; highest < 255; highest++)
        for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++) {
            if (!ls_isa_supported(isa)) continue;
            float terms[3][LS_BLOCK] = {{0}}, two[LS_BLOCK], three[LS_BLOCK];
            for (size_t i = 0; i < LS_BLOCK; i++) {
                terms[0][i] = random_below(&random, highest);
                terms[1][i] = i % 16 ? random_below(&random, highest) : -terms[0][i];
            }
            /* Level 1 ends below 2^-96, which has the field 31, and each further one spans 16. */
            const int level = highest < 31 ? 1 : 2 + (int)(highest - 31) / 16;
            const float *const at_hand[] = {terms[0], terms[1], terms[2]};
            ls_sum_kernels_for(isa, LS_F32)->sum_at_hand(two, at_hand, 2, level, LS_BLOCK, 1);
            ls_sum_kernels_for(isa, LS_F32)->sum_at_hand(three, at_hand, 3, level, LS_BLOCK, 1);
            assert_memory_equal(two, three, sizeof two);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_terms_at_hand_sum_as_they_do_beside_a_third_of_zeros),
        cmocka_unit_test(any_dealing_on_any_isa_gives_the_bits_of_the_rule),
        cmocka_unit_test(a_term_that_is_not_finite_is_refused_wherever_it_lies),
        cmocka_unit_test(huge_numbers_of_terms_do_not_overflow),
        cmocka_unit_test(the_accumulator_rounds_the_exact_sum_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The basis of MACE's product. tests/parity shows that its values are those of mace-torch. */
#include <math.h>

#include "potential/networks/mace/monomials.h"
#include "support/check.h"

enum { L_MAX = 3 };

static ls_product_basis basis_of(ls_pool *pool, size_t degree, size_t order, bool reduced) {
    ls_product_basis basis;
    assert_ok(ls_product_basis_make(pool, L_MAX, degree, order, reduced, &basis));
    return basis;
}

static ls_named_array as_array(ls_product_basis basis) {
    const size_t terms = basis.term_count, paths = basis.path_count;
    return (ls_named_array){"U", LS_F64, 2, {terms, paths}, terms * paths, basis.coefficients};
}

TEST(paths_and_terms_are_as_many_as_in_the_published_models) {
    static const struct {
        size_t paths, independent, terms;
    } counts[][LS_MAX_CORRELATION] = {
        {{1, 1, 1}, {4, 4, 16}, {23, 8, 77}},
        {{1, 1, 3}, {6, 3, 35}, {51, 12, 278}},
        {{1, 1, 5}, {7, 5, 74}, {65, 14, 398}},
    };
    ls_pool pool = {0};
    for (size_t degree = 0; degree < LS_COUNT(counts); degree++)
        for (size_t order = 1; order <= LS_MAX_CORRELATION; order++) {
            const ls_product_basis full = basis_of(&pool, degree, order, false),
                                   reduced = basis_of(&pool, degree, order, true);
            assert_int_equal(full.path_count, counts[degree][order - 1].paths);
            assert_int_equal(reduced.path_count, counts[degree][order - 1].independent);
            assert_int_equal(full.term_count, counts[degree][order - 1].terms);
            assert_int_equal(reduced.term_count, full.term_count);
        }
    ls_pool_release(&pool);
}

TEST(a_dense_tensor_gives_back_its_terms) {
    ls_pool pool = {0};
    for (size_t degree = 0; degree <= 1; degree++)
        for (size_t order = 1; order <= LS_MAX_CORRELATION; order++) {
            const ls_named_array ours = as_array(basis_of(&pool, degree, order, degree == 1));
            ls_named_array dense = {.name = "U"}, back = {.name = "U"};
            assert_ok(ls_mace_spread(L_MAX, degree, order, &ours, &pool, &dense));
            assert_ok(ls_mace_symmetrise(L_MAX, degree, order, &dense, &pool, &back));
            assert_int_equal(dense.rank, degree + order + 1);
            assert_int_equal(back.count, ours.count);
            assert_memory_equal(back.values, ours.values, ls_array_bytes(&ours));
        }
    ls_pool_release(&pool);
}

TEST(a_tensor_of_another_shape_or_symmetry_is_refused) {
    ls_pool pool = {0};
    const ls_named_array ours = as_array(basis_of(&pool, 0, 2, false));
    ls_named_array dense = {.name = "U"}, back = {.name = "U"};
    assert_ok(ls_mace_spread(L_MAX, 0, 2, &ours, &pool, &dense));
    assert_fails(ls_mace_symmetrise(L_MAX - 1, 0, 2, &dense, &pool, &back), LS_ERR_INPUT, "shape");
    assert_fails(ls_mace_symmetrise(L_MAX, 0, 4, &dense, &pool, &back), LS_ERR_INPUT, "order 4");

    /* x[0] x[1] is no scalar, but with x[1] x[0] of the other sign it is nothing. */
    double(*entries)[(L_MAX + 1) * (L_MAX + 1)][4] = dense.values;
    entries[0][1][0] = 0.5;
    assert_fails(ls_mace_symmetrise(L_MAX, 0, 2, &dense, &pool, &back), LS_ERR_INPUT, "do not allow");
    entries[1][0][0] = -0.5;
    assert_ok(ls_mace_symmetrise(L_MAX, 0, 2, &dense, &pool, &back));
    entries[1][0][0] = NAN;
    assert_fails(ls_mace_symmetrise(L_MAX, 0, 2, &dense, &pool, &back), LS_ERR_INPUT, "do not allow");
    ls_pool_release(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_and_terms_are_as_many_as_in_the_published_models),
        cmocka_unit_test(a_dense_tensor_gives_back_its_terms),
        cmocka_unit_test(a_tensor_of_another_shape_or_symmetry_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

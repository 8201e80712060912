#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "support/check.h"

TEST(numbers_are_short_and_read_back_exactly) {
    static const double values[] = {0.1, 1.0 / 3, 0.1 + 0.2, -2e-300, -NAN};
    ls_text text = {0};
    for (size_t i = 0; i < LS_COUNT(values); i++) {
        ls_text_number(&text, values[i]);
        ls_text_append(&text, " ", 1);
    }
    assert_ok(ls_text_status(&text));
    assert_string_equal(ls_text_string(&text), "0.1 0.3333333333333333 0.30000000000000004 -2e-300 nan ");
    ls_text_release(&text);
}

TEST(only_a_near_name_is_suggested) {
    static const char *const names[] = {"l_max", "r_max", "num_layers", "num_features"};
    assert_string_equal(ls_nearest_name("num_layres", names, LS_COUNT(names)), "num_layers");
    assert_string_equal(ls_nearest_name("RMAX", names, LS_COUNT(names)), "r_max");
    assert_null(ls_nearest_name("parity", names, LS_COUNT(names)));
    assert_null(ls_nearest_name("", names, LS_COUNT(names)));
}

TEST(an_error_can_be_given_context) {
    ls_set_error("line %d", 3);
    assert_fails(ls_fail_within(LS_ERR_INPUT, "%s", "a.xyz"), LS_ERR_INPUT, "a.xyz: line 3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_short_and_read_back_exactly),
        cmocka_unit_test(only_a_near_name_is_suggested),
        cmocka_unit_test(an_error_can_be_given_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Models that lose and gain atom types. */
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "potential/file/model_file.h"
#include "potential/retype.h"
#include "support/models.h"

enum { HYDROGEN = 1, CARBON = 6, OXYGEN = 8, SILICON = 14 };

static const char *name_of(const ls_model *model, int element) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    return spec->type_names[spec->type_of_element[element]];
}

static ls_model *part_of(const ls_model *whole, const char *const *names, size_t count) {
    ls_model_spec *spec;
    assert_ok(LS_ALLOC(spec, 1));
    *spec = *ls_model_get_spec(whole);
    assert_ok(ls_spec_retype(spec, names, count));

    ls_model *part;
    assert_ok(ls_model_retype(whole, spec, &part));
    free(spec);
    return part;
}

/* On a crystal in which another element stands for carbon. */
static kept_prediction predict_with(ls_model *model, int element) {
    crystal c;
    make_crystal(&c, 2, 2, 2, 5);
    for (size_t atom = 0; atom < c.frame.atom_count; atom++)
        if (c.atomic_numbers[atom] == CARBON) c.atomic_numbers[atom] = (uint8_t)element;

    ls_evaluator *evaluator;
    kept_prediction kept;
    ls_model_prepare_all(model);
    assert_ok(ls_evaluator_create(model, &evaluator));
    predict(evaluator, &c.frame, &kept);
    ls_evaluator_destroy(evaluator);
    return kept;
}

/* Only rounding may differ: of a neighbour factor that becomes common to all types, or of a new fan-in. */
static void assert_predict_alike(ls_model *first, ls_model *second, int element) {
    const kept_prediction a = predict_with(first, element), b = predict_with(second, element);
    assert_near(a.energy, b.energy, 1e-12 * (1 + fabs(a.energy)));
    for (size_t k = 0; k < (size_t)3 * CRYSTAL_CAPACITY; k++)
        assert_near(a.forces[k / 3][k % 3], b.forces[k / 3][k % 3],
                    1e-11 * (1 + fabs(a.forces[k / 3][k % 3])));
}

static void assert_same_parameters(const ls_model *first, const ls_model *second) {
    size_t count, other_count;
    const ls_named_array *a = ls_model_parameters(first, &count),
                         *b = ls_model_parameters(second, &other_count);
    assert_int_equal(count, other_count);
    for (size_t k = 0; k < count; k++) {
        assert_true(ls_same_shape(&a[k], &b[k]));
        assert_memory_equal(a[k].values, b[k].values, a[k].count * ls_dtype_size(a[k].dtype));
    }
}

static void check_cut(ls_model *whole, __attribute__((unused)) ls_evaluator *evaluator) {
    ls_model *part = part_of(whole, (const char *[]){name_of(whole, OXYGEN), name_of(whole, HYDROGEN)}, 2),
             *again;
    assert_int_equal(ls_model_get_spec(part)->type_of_element[CARBON], LS_NO_TYPE);
    assert_predict_alike(whole, part, OXYGEN);

    assert_ok(ls_model_rejoin(part, whole, &again));
    assert_same_parameters(whole, again);
    assert_predict_alike(whole, again, CARBON);
    ls_model_destroy(again);
    ls_model_destroy(part);
}

TEST(a_part_predicts_as_the_whole_and_goes_back_into_it) {
    for_each_varied_model(LS_F64, check_cut);
}

static void move_weights(ls_model *model) {
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (const ls_named_array *p = parameters; p < parameters + count; p++)
        for (size_t i = 0; i < p->count; i++)
            ls_real_set(p->dtype, p->values, i,
                        ls_real_get(p->dtype, p->values, i) * (1 + 0.01 * sin((double)i + 1)));
}

static void check_growth(ls_model *whole, __attribute__((unused)) ls_evaluator *evaluator) {
    ls_model *part =
                 part_of(whole, (const char *[]){name_of(whole, HYDROGEN), "Si", name_of(whole, OXYGEN)}, 3),
             *grown;
    assert_predict_alike(whole, part, OXYGEN);
    assert_true(ls_model_history(part)->is_untrained[1]);

    move_weights(part);
    assert_ok(ls_model_rejoin(part, whole, &grown));
    const ls_model_spec *spec = ls_model_get_spec(grown);
    assert_int_equal(spec->type_count, ls_model_get_spec(whole)->type_count + 1);
    assert_int_equal(spec->type_of_element[SILICON], spec->type_count - 1);
    assert_int_equal(spec->fan_in_types, 0);
    assert_predict_alike(part, grown, SILICON);
    ls_model_destroy(grown);
    ls_model_destroy(part);
}

TEST(an_added_element_changes_no_other_and_is_saved_as_it_has_trained) {
    for_each_varied_model(LS_F64, check_growth);
}

TEST(an_added_element_starts_as_the_most_alike) {
    ls_model_spec *spec = default_spec(
        LS_F32, (const char *[]){"H", "C", "O", "Cl", "Na", "Ca", "Fe", "Ag", "La", "Xe", "Gd", NULL});
    const char *const pairs[][2] = {{"Si", "C"},  {"S", "O"},   {"F", "Cl"},  {"Li", "Na"},
                                    {"Mg", "Ca"}, {"Ru", "Fe"}, {"Cu", "Ag"}, {"Ce", "La"},
                                    {"Tb", "Gd"}, {"Kr", "Xe"}, {"H", "H"}};
    for (size_t i = 0; i < LS_COUNT(pairs); i++)
        assert_string_equal(spec->type_names[ls_type_or_stand_in(spec, pairs[i][0])], pairs[i][1]);

    assert_int_equal(ls_spec_retype(spec, (const char *[]){"O", "Water"}, 2), LS_ERR_INPUT);
    assert_int_equal(spec->type_count, 11);
    free(spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_part_predicts_as_the_whole_and_goes_back_into_it),
        cmocka_unit_test(an_added_element_changes_no_other_and_is_saved_as_it_has_trained),
        cmocka_unit_test(an_added_element_starts_as_the_most_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

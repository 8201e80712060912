#include "data/split.h"
#include "unit/data/reading.h"

static ls_pool pool;
static ls_subset parts[3];

static ls_status split(size_t size, uint64_t seed, double a, double b, double c) {
    ls_text text = {0};
    for (size_t k = 0; k < size; k++)
        ls_text_printf(&text, "1\n\nH 0 0 0\n");
    ls_dataset *dataset = read_text(ls_text_string(&text), NULL);
    ls_pool_release(&pool);
    const ls_status status =
        ls_subset_split(ls_dataset_whole(dataset), seed, (const double[]){a, b, c}, 3, &pool, parts);
    ls_dataset_destroy(dataset);
    ls_text_release(&text);
    return status;
}

static void assert_parts_are(const ls_safetensors *file, const char *name) {
    for (size_t k = 0; k < 3; k++) {
        const ls_named_array *expected = stored(file, "split/%s/%zu", name, k);
        assert_int_equal(parts[k].count, expected->count);
        for (size_t i = 0; i < expected->count; i++)
            assert_int_equal(parts[k].indices[i], ((const int64_t *)expected->values)[i]);
    }
}

TEST(splits_are_those_of_torch) {
    ls_safetensors *file;
    assert_ok(ls_safetensors_read(FIXTURES "/torch/shuffles.safetensors", &file));
    assert_ok(split(20, 1, 12, 5, 3));
    assert_parts_are(file, "counts");
    assert_ok(split(50, 123, 0.8, 0.1, 0.1));
    assert_parts_are(file, "fractions");
    assert_ok(split(17, 123, 0.7, 0.2, 0.1));
    assert_parts_are(file, "remainder");
    assert_ok(split(100, 0, 0.42, 0.29, 0.29));
    assert_parts_are(file, "rounding");
    ls_safetensors_destroy(file);
}

/* What nequip 0.19's ASEDataModule selects from 110 frames with seed 456 and test: 7, val: 13, train: 90. */
TEST(splits_are_those_of_nequip) {
    static const size_t first_frames[3][5] = {
        {61, 55, 9, 80, 88}, {105, 29, 82, 18, 72}, {69, 38, 27, 96, 106}};
    assert_ok(split(110, 456, 7, 13, 90));
    for (size_t k = 0; k < 3; k++)
        assert_memory_equal(parts[k].indices, first_frames[k], sizeof first_frames[k]);
}

TEST(shares_must_add_up) {
    assert_fails(split(10, 1, 5, 3, 1), LS_ERR_INPUT,
                 "add up to 9, expected whole numbers that add up to its 10");
    assert_fails(split(10, 1, 0.8, 0.1, 0.2), LS_ERR_INPUT, "add up to 1.1");
    assert_fails(split(10, 1, 8.5, 1.5, 0), LS_ERR_INPUT, "whole numbers");
    assert_fails(split(10, 1, 11, -1, 0), LS_ERR_INPUT, "a part is -1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_are_those_of_torch),
        cmocka_unit_test(splits_are_those_of_nequip),
        cmocka_unit_test(shares_must_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

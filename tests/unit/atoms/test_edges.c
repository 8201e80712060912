/* Neighbour lists against those that nequip made for the fixtures. */
#include <stdio.h>

#include "atoms/neighbours.h"
#include "unit/data/reading.h"

static int compare_rows(const void *left, const void *right) {
    const int64_t *a = left, *b = right;
    for (int k = 0; k < 5; k++)
        if (a[k] != b[k]) return a[k] < b[k] ? -1 : 1;
    return 0;
}

static void check_case(const char *name, double cutoff) {
    char path[1024];
    snprintf(path, sizeof path, FIXTURES "/nequip/%s/frames.xyz", name);
    ls_dataset *dataset = read_path(path, NULL);
    snprintf(path, sizeof path, FIXTURES "/nequip/%s/expected.safetensors", name);
    ls_safetensors *file;
    assert_ok(ls_safetensors_read(path, &file));
    const ls_named_array *expected = stored(file, "edges");

    static int64_t rows[10000][5];
    size_t count = 0;
    int64_t offset = 0;
    ls_neighbours list = {0};
    for (size_t index = 0; index < ls_dataset_size(dataset); index++) {
        const ls_frame frame = ls_dataset_sample(dataset, index).frame;
        assert_ok(ls_neighbours_find(&list, &frame, cutoff));
        assert_true(count + 2 * list.count <= expected->shape[0] && expected->shape[0] <= LS_COUNT(rows));
        for (size_t n = 0; n < list.count; n++, count += 2) {
            const ls_pair *pair = &list.pairs[n];
            rows[count][0] = rows[count + 1][1] = offset + pair->first;
            rows[count][1] = rows[count + 1][0] = offset + pair->second;
            for (int k = 0; k < 3; k++) {
                rows[count][2 + k] = pair->shift[k];
                rows[count + 1][2 + k] = -rows[count][2 + k];
            }
        }
        offset += (int64_t)frame.atom_count;
    }
    assert_int_equal(count, expected->shape[0]);
    qsort(rows, count, sizeof *rows, compare_rows);
    assert_memory_equal(rows, expected->values, count * sizeof *rows);
    ls_neighbours_release(&list);
    ls_safetensors_destroy(file);
    ls_dataset_destroy(dataset);
}

TEST(edges_are_those_of_nequip) {
    check_case("l1_minimal", 4.0);
    check_case("l1_parity_zbl", 5.0);
    check_case("l2_trainable_isolated", 4.5);
    check_case("l2_parity_mixed_pbc", 5.0);
    check_case("l3_parity_triclinic", 4.6);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(edges_are_those_of_nequip)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

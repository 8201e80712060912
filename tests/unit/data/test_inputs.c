/* The files of fixtures/inputs against expected.tsv. */
#include <math.h>
#include <stdio.h>

#include "atoms/neighbours.h"
#include "base/file.h"
#include "unit/data/reading.h"

#define INPUTS FIXTURES "/inputs/"

enum { FRAMES, ATOMS, ENERGY, ABS_FORCE, STRESS_TRACE, STRESS_XY, PAIRS, SUM_COUNT };

static void add_sample(const ls_sample *sample, double sums[SUM_COUNT]) {
    ls_neighbours list = {0};
    assert_ok(ls_neighbours_find(&list, &sample->frame, 4.0));
    sums[PAIRS] += 2 * (double)list.count;
    ls_neighbours_release(&list);
    sums[FRAMES]++;
    sums[ATOMS] += (double)sample->frame.atom_count;
    if (sample->has[LS_ENERGY]) sums[ENERGY] += sample->energy;
    for (size_t k = 0; k < 3 * sample->frame.atom_count && sample->has[LS_FORCES]; k++)
        sums[ABS_FORCE] += fabs(sample->forces[k]);
    if (!sample->has[LS_STRESS]) return;
    sums[STRESS_TRACE] += sample->stress[0][0] + sample->stress[1][1] + sample->stress[2][2];
    sums[STRESS_XY] += sample->stress[0][1];
}

static void check_sums(const char *name, const ls_read_options *options, char *const expected[SUM_COUNT]) {
    char path[1024];
    snprintf(path, sizeof path, INPUTS "%s", name);
    ls_dataset *dataset = read_path(path, options);
    double sums[SUM_COUNT] = {0};
    for (size_t index = 0; index < ls_dataset_size(dataset); index++) {
        const ls_sample sample = ls_dataset_sample(dataset, index);
        add_sample(&sample, sums);
    }
    for (int k = 0; k < SUM_COUNT; k++) {
        /* The table's last digit. A "-" reads as 0. */
        const double tolerance = k == STRESS_TRACE || k == STRESS_XY ? 1e-7 : 1e-6;
        if (!(fabs(sums[k] - strtod(expected[k], NULL)) <= tolerance))
            fail_msg("%s: column %d is %.8f, expected %s", name, k + 2, sums[k], expected[k]);
    }
    ls_dataset_destroy(dataset);
}

TEST(good_files_give_their_sums_with_or_without_keys) {
    char *table, *rest;
    size_t size, checked = 0;
    assert_ok(ls_file_read(INPUTS "expected.tsv", 1 << 20, &table, &size));
    strtok_r(table, "\n", &rest);
    for (char *row; (row = strtok_r(NULL, "\n", &rest));) {
        if (strstr(row, "\trefuse\t")) continue;
        char *name = strsep(&row, "\t"), *expected[SUM_COUNT];
        for (int k = 0; k < SUM_COUNT; k++)
            expected[k] = strsep(&row, "\t");
        ls_pool pool = {0};
        ls_read_options options = {0};
        if (strcmp(row, "-") != 0) assert_ok(ls_label_keys_parse(row, &pool, &options.keys));
        check_sums(name, &options, expected);
        check_sums(name, NULL, expected);
        ls_pool_release(&pool);
        checked++;
    }
    assert_int_equal(checked, 32);
    free(table);
}

/* bad_nan_force.xyz and bad_no_labels.xyz read well: whoever needs their labels refuses them. */
TEST(bad_files_are_refused_with_the_cause) {
    static const char *const cases[][2] = {
        {INPUTS "bad_truncated.xyz", "file ends inside frame 3: 3 atoms declared, 2 found"},
        {INPUTS "bad_overflow_stars.xyz", "frame 1, line 4: forces is not a number (***********)"},
        {INPUTS "bad_periodic_no_lattice.xyz", "frame 1, line 2: pbc is true but there is no Lattice"},
        {INPUTS "bad_lfs_pointer.xyz", "a Git LFS pointer, not data"},
        {INPUTS "absent.xyz", "absent.xyz: cannot open it: No such file"},
        {INPUTS, "These cannot be read either: " INPUTS "bad_overflow_stars.xyz"},
    };
    for (size_t k = 0; k < LS_COUNT(cases); k++) {
        ls_dataset *dataset;
        assert_fails(ls_dataset_read(cases[k][0], NULL, &dataset), LS_ERR_INPUT, cases[k][1]);
        assert_null(dataset);
    }
}

TEST(only_choices_that_are_not_plain_are_announced) {
    static const char *const cases[][2] = {
        {INPUTS "ref_and_predicted.xyz",
         "the energy from REF_energy, the forces from REF_force, the stress from REF_stress\n"},
        {INPUTS "virial_and_pressure.xyz", "not -virial / volume in 3 of 3 frames"},
        {INPUTS "virial_and_stress.xyz", NULL},
        {INPUTS "energy_and_free_energy.xyz", "taking the energy, as nequip does"},
    };
    for (size_t k = 0; k < LS_COUNT(cases); k++) {
        const ls_text *log = capture_log();
        ls_dataset_destroy(read_path(cases[k][0], NULL));
        if (cases[k][1])
            assert_contains(log, cases[k][1]);
        else
            assert_int_equal(log->length, 0);
    }
}

/* Gives the frame count, or 0 if the bytes are refused. */
static size_t frames_in(const char *bytes, size_t size) {
    ls_dataset *dataset;
    const ls_status status = ls_dataset_read(write_bytes(bytes, size), NULL, &dataset);
    assert_true(status == LS_OK || status == LS_ERR_INPUT);
    const size_t count = status == LS_OK ? ls_dataset_size(dataset) : 0;
    ls_dataset_destroy(dataset);
    return count;
}

TEST(compressed_streams_may_be_joined_but_not_cut_or_changed) {
    static const char *const paths[] = {INPUTS "compressed.xyz.gz", INPUTS "compressed.xyz.xz",
                                        INPUTS "compressed.xyz.bz2"};
    for (size_t k = 0; k < LS_COUNT(paths); k++) {
        char *bytes, joined[4096];
        size_t size;
        assert_ok(ls_file_read(paths[k], sizeof joined / 2, &bytes, &size));
        memcpy(joined, bytes, size);
        memcpy(joined + size, bytes, size);
        assert_int_equal(frames_in(joined, 2 * size), 6);
        assert_int_equal(frames_in(joined, size + 5), 0);

        joined[size - 6] ^= 1; /* the first stream's checksum */
        assert_int_equal(frames_in(joined, 2 * size), 0);
        joined[size - 6] ^= 1;

        memset(joined + size, 0, 8);
        assert_int_equal(frames_in(joined, size + 8), 3);
        memcpy(joined + size, "1\n\nH 0 0 0\n", sizeof "1\n\nH 0 0 0\n");
        assert_int_equal(frames_in(joined, size + strlen(joined + size)), 0);

        for (size_t cut = 1; cut < size; cut += 7)
            assert_int_equal(frames_in(bytes, cut), 0);
        bytes[size - 6] ^= 1; /* within the checksum or the end marker */
        assert_int_equal(frames_in(bytes, size), 0);
        free(bytes);
    }
}

TEST(a_file_cut_anywhere_inside_a_frame_is_refused) {
    char *bytes;
    size_t size, accepted = 0;
    assert_ok(ls_file_read(INPUTS "plain.xyz", 1 << 20, &bytes, &size));
    for (size_t cut = 0; cut <= size; cut++)
        accepted += frames_in(bytes, cut) > 0;
    assert_int_equal(accepted, 6); /* each frame's end, before and after its line end */
    free(bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(good_files_give_their_sums_with_or_without_keys),
        cmocka_unit_test(bad_files_are_refused_with_the_cause),
        cmocka_unit_test(only_choices_that_are_not_plain_are_announced),
        cmocka_unit_test(compressed_streams_may_be_joined_but_not_cut_or_changed),
        cmocka_unit_test(a_file_cut_anywhere_inside_a_frame_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

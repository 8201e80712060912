#include "data/xyz/write.h"
#include "unit/data/reading.h"

#define OURS "Properties=species:S:1:pos:R:3:energies:R:1:forces:R:3"

static const double forces[] = {0.1 + 0.2, -1e-300, 3}, stress[] = {1, 6, 5, 6, 2, 4, 5, 4, 3};

/* The text lasts until the next call, which may be given it. */
static const ls_text *predict(const char *text) {
    static ls_text out;
    ls_dataset *dataset = read_text(text, &(ls_read_options){.for_prediction = true});
    const ls_xyz_results results = {
        .energy = -2, .atom_energies = (double[]){-2}, .forces = forces, .stress = stress};
    ls_text_clear(&out);
    for (size_t index = 0; index < ls_dataset_size(dataset); index++)
        assert_ok(ls_xyz_format_prediction(dataset, index, &results, &out));
    ls_dataset_destroy(dataset);
    return &out;
}

TEST(results_and_labels_read_back_exactly) {
    const ls_text *out = predict("1\nlattice=\"2 0 0 0 2 0 0 0 2\" REF_energy=7 Virial=\"8 0 0 0 8 0 0 0 8\" "
                                 "Properties=Z:I:1:pos:R:3:force:R:3\n29 1 2 3 4 5 6\n");
    ls_dataset *dataset = read_text(out->bytes, NULL);
    ls_sample sample = ls_dataset_sample(dataset, 0);
    assert_near(sample.energy, -2, 0);
    assert_memory_equal(sample.forces, forces, sizeof forces);
    assert_memory_equal(sample.stress, stress, sizeof stress);
    ls_dataset_destroy(dataset);

    const ls_label_keys originals = {.energy = "original_dataset_energy",
                                     .forces = "original_dataset_forces",
                                     .stress = "original_dataset_stress"};
    dataset = read_text(out->bytes, &(ls_read_options){.keys = originals});
    sample = ls_dataset_sample(dataset, 0);
    assert_true(sample.energy == 7 && sample.forces[2] == 6 && sample.stress[1][1] == -1);
    assert_contains(out, " REF_energy=7 original_dataset_Virial=\"8 0 0 0 8 0 0 0 8\"\n");
    assert_contains(out, ":Z:I:1:force:R:3 ");
    ls_dataset_destroy(dataset);
}

TEST(fields_and_columns_are_kept_in_forms_that_ase_reads) {
    const ls_text *out =
        predict("1\r\n\"my key\"='it is' empty= note=Bob's m=[[1,2],[3,4]] v={1 2 3} path=\"C:\\\\x\" "
                "free_energy=2 done Properties=tag:S:1:pos:R:3:species:S:1:q:R:1:fix:L:1\r\n"
                "a 0 0 1 cu 1.5D-2 true\r\n");
    assert_string_equal(
        out->bytes,
        "1\n" OURS
        ":tag:S:1:q:R:1:fix:L:1 pbc=\"F F F\" energy=-2.0 original_dataset_energy=2.0 \"my key\"=\"it is\" "
        "empty=\" \" note=\"Bob's\" m=\"[[1,2],[3,4]]\" v=\"1 2 3\" path=\"C:\\\\x\" "
        "original_dataset_free_energy=2 done\n"
        "Cu 0.0 0.0 1.0 -2.0 0.30000000000000004 -1e-300 3.0 a 0.015 T\n");
}

TEST(plain_xyz_keeps_its_comment_and_columns) {
    assert_string_equal(predict("1\nBob's \"molecule\nH 0 0 0 0.5 x\n")->bytes,
                        "1\n" OURS ":unnamed:S:2 pbc=\"F F F\" energy=-2.0 comment=\"Bob's \\\"molecule\"\n"
                        "H 0.0 0.0 0.0 -2.0 0.30000000000000004 -1e-300 3.0 0.5 x\n");
}

TEST(predicting_again_loses_nothing) {
    const ls_text *out = predict(predict(predict("1\nenergy=7\nH 0 0 0\n")->bytes)->bytes);
    assert_contains(out,
                    " energy=-2.0 previous2_energy=-2.0 previous_energy=-2.0 original_dataset_energy=7.0\n");
}

TEST(labels_that_are_unclear_do_not_matter) {
    assert_contains(predict("1\nenergy=None\nH 0 0 0\n"), " original_dataset_energy=None\n");
    assert_contains(predict("1\nREF_energy=1 dft_energy=2\nH 0 0 0\n"),
                    " energy=-2.0 REF_energy=1 dft_energy=2\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_and_labels_read_back_exactly),
        cmocka_unit_test(fields_and_columns_are_kept_in_forms_that_ase_reads),
        cmocka_unit_test(plain_xyz_keeps_its_comment_and_columns),
        cmocka_unit_test(predicting_again_loses_nothing),
        cmocka_unit_test(labels_that_are_unclear_do_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

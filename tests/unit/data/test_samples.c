#include <math.h>

#include "reading.h"

#define CUBE "Lattice=\"2 0 0 0 2 0 0 0 2\" "

TEST(frames_carry_their_type_and_weight) {
    ls_dataset *dataset = read_text("1\nConfig_type=\"bulk fcc\" Weight=2.5\nH 0 0 0\n"
                                    "1\nenergy=1\nH 0 0 0\n"
                                    "1\nconfig_weight=heavy config_type=1234567\nH 0 0 0\n",
                                    NULL);
    const ls_sample first = ls_dataset_sample(dataset, 0), second = ls_dataset_sample(dataset, 1),
                    third = ls_dataset_sample(dataset, 2);
    assert_string_equal(first.config_type, "bulk fcc");
    assert_true(first.has_weight && first.weight == 2.5);
    assert_string_equal(second.config_type, "");
    assert_true(!second.has_weight && second.weight == 1);
    assert_string_equal(third.config_type, "1234567");
    assert_true(third.has_weight && isnan(third.weight));
    ls_dataset_destroy(dataset);
}

TEST(a_join_keeps_each_frame_with_its_file) {
    ls_dataset *a = read_path(scratch_file("a.xyz", "1\nenergy=1\nH 0 0 0\n1\nenergy=2\nH 0 0 0\n"), NULL);
    ls_dataset *b = read_path(scratch_file("b.xyz", "1\nenergy=3\nH 0 0 0\n1\nenergy=4\nH 0 0 0\n"), NULL);
    const ls_subset parts[] = {ls_dataset_whole(a), {a, NULL, 0}, {b, (const size_t[]){1}, 1}};
    ls_dataset *joined;
    assert_ok(ls_dataset_join(parts, LS_COUNT(parts), &joined));
    assert_int_equal(ls_dataset_size(joined), 3);
    assert_near(ls_dataset_sample(joined, 1).energy, 2, 0);
    const ls_sample last = ls_dataset_sample(joined, 2);
    assert_true(last.energy == 4 && last.number == 2 && strstr(last.path, "b.xyz"));
    ls_dataset_destroy(joined);
    ls_dataset_destroy(a);
    ls_dataset_destroy(b);
}

/* Its arrays are gone. */
static ls_sample transformed(const char *text, ls_transforms transforms) {
    ls_dataset *dataset = read_text(text, &(ls_read_options){.transforms = transforms});
    const ls_sample sample = ls_dataset_sample(dataset, 0);
    ls_dataset_destroy(dataset);
    return sample;
}

TEST(transforms_choose_and_flip_the_stress) {
    const char *both = "1\n" CUBE "stress=\"3 3 3 0 0 0\" virial=\"8 8 8 0 0 0\"\nH 0 0 0\n";
    assert_near(transformed(both, (ls_transforms){.stress_from_virial = true}).stress[0][0], -1, 0);
    assert_near(transformed(both, (ls_transforms){.flip_stress = true}).stress[0][0], -3, 0);
    assert_near(
        transformed(both, (ls_transforms){.stress_from_virial = true, .flip_stress = true}).stress[0][0], 1,
        0);
    const ls_sample filled = transformed("1\nenergy=1\nH 0 0 0\n", (ls_transforms){.nan_stress = true});
    assert_true(filled.has[LS_STRESS] && isnan(filled.stress[1][2]));
}

TEST(only_frames_without_a_periodic_axis_get_a_box) {
    const ls_transforms box = {.box = true, .box_padding = 10},
                        always = {.box = true, .box_replaces_cell = true, .box_padding = 10};
    const ls_frame frame = transformed("2\n\nH 0 1 0\nH 0 -2 0\n", box).frame;
    assert_true(frame.cell[0][0] == 20 && frame.cell[1][1] == 23 && !frame.periodic[0]);
    const char *boxed = "1\n" CUBE "pbc=F\nH 0 0 0\n";
    assert_near(transformed(boxed, box).frame.cell[0][0], 2, 0);
    assert_near(transformed(boxed, always).frame.cell[0][0], 20, 0);
    assert_near(transformed("1\n" CUBE "\nH 0 0 0\n", always).frame.cell[0][0], 2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_carry_their_type_and_weight),
        cmocka_unit_test(a_join_keeps_each_frame_with_its_file),
        cmocka_unit_test(transforms_choose_and_flip_the_stress),
        cmocka_unit_test(only_frames_without_a_periodic_axis_get_a_box),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

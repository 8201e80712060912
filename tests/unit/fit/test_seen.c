#include "fit/seen.h"
#include "potential/file/model_file.h"
#include "unit/fit/specs.h"

#define WATER "3\nenergy=1\nO 0 0 0\nH 1 0 0\nH 0 1 0\n"
#define WATER_AGAIN "3\nenergy=2\nH 0 1.00001 0\nO 0 0 0\nH 1 0 0\n"
#define BENT_WATER "3\nenergy=1\nO 0 0 0\nH 1 0 0\nH 0.01 1 0\n"
#define LONE_CARBON "1\nenergy=1\nC 0 0 0\n"
#define NITROGEN_CHAIN "1\nenergy=1 Lattice=\"2 30 30\"\nN 0 0 0\n"

static ls_model *trained_on(const char *text) {
    static const ls_terms loss;
    ls_model *model;
    assert_ok(ls_model_create(spec_of("H C N O F", 4), &model));
    ls_history *history = ls_model_edit_history(model);
    *history = (ls_history){.is_untrained = {true, true, true, true, true}, .is_complete = true};

    ls_dataset *dataset = read_text(text, NULL);
    assert_ok(ls_note_training(2, &(ls_fit_set){.frames = ls_dataset_whole(dataset), .loss = &loss}, model));
    ls_dataset_destroy(dataset);
    return model;
}

TEST(a_saved_model_knows_its_frames_and_its_types) {
    ls_model *model = trained_on(WATER LONE_CARBON WATER NITROGEN_CHAIN), *loaded;
    assert_ok(ls_model_save(model, scratch_path("model")));
    assert_ok(ls_model_load(scratch_path("model"), &loaded));
    const ls_history *history = ls_model_history(loaded);
    assert_true(history->is_complete && history->frames.count == 3);
    assert_memory_equal(history->is_untrained, ((bool[]){false, true, false, false, true}), 5 * sizeof(bool));

    ls_dataset *dataset = read_text(WATER_AGAIN BENT_WATER WATER LONE_CARBON, NULL);
    const ls_subset frames = ls_dataset_whole(dataset);
    assert_int_equal(ls_count_marked(&frames, &history->frames), 3);
    assert_fails(ls_check_trained(loaded, &frames), LS_ERR_INPUT, "frame 4, line 18: atom 1 is C, which");
    ls_dataset_destroy(dataset);
    ls_model_destroy(model);
    ls_model_destroy(loaded);
}

/* Every later release must find this frame in the models of this one. */
TEST(the_record_has_a_fixed_form) {
    ls_model *model = trained_on(WATER);
    char *text;
    assert_ok(ls_history_write(ls_model_history(model), ls_model_get_spec(model), &text));
    assert_string_equal(
        text, "{\"untrained_types\":[\"C\",\"N\",\"F\"],\"complete\":true,\"frames\":\"2pJ4Ej58\"}");
    free(text);
    ls_model_destroy(model);
}

TEST(too_many_frames_leave_a_record_that_fits_and_says_so) {
    ls_model *model = trained_on(WATER), *loaded;
    uint64_t *marks;
    assert_ok(LS_ALLOC(marks, LS_MOST_STORED_MARKS));
    for (size_t i = 0; i < LS_MOST_STORED_MARKS; i++)
        marks[i] = i;
    assert_ok(ls_mark_set_add(&ls_model_edit_history(model)->frames, marks, LS_MOST_STORED_MARKS));

    assert_ok(ls_model_save(model, scratch_path("large")));
    assert_ok(ls_model_load(scratch_path("large"), &loaded));
    assert_false(ls_model_history(loaded)->is_complete);
    assert_int_equal(ls_model_history(loaded)->frames.count, LS_MOST_STORED_MARKS);
    assert_memory_equal(ls_model_history(loaded)->frames.marks, marks, LS_MOST_STORED_MARKS * sizeof *marks);
    free(marks);
    ls_model_destroy(model);
    ls_model_destroy(loaded);
}

TEST(a_damaged_record_is_refused) {
    const char *const texts[] = {"", "[]", "{\"untrained_types\":[\"U\"],\"complete\":true,\"frames\":\"\"}",
                                 "{\"untrained_types\":[],\"complete\":true,\"frames\":\"AAAA\"}",
                                 "{\"untrained_types\":[],\"complete\":true,\"frames\":\"AAAA-AAA\"}"};
    for (size_t i = 0; i < LS_COUNT(texts); i++) {
        ls_history history = {0};
        assert_fails(ls_history_read(texts[i], spec_of("H", 4), &history), LS_ERR_INPUT, "is damaged");
        ls_history_release(&history);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_model_knows_its_frames_and_its_types),
        cmocka_unit_test(the_record_has_a_fixed_form),
        cmocka_unit_test(too_many_frames_leave_a_record_that_fits_and_says_so),
        cmocka_unit_test(a_damaged_record_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

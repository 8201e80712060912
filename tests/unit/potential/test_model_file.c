#include <math.h>
#include <string.h>

#include "base/file.h"
#include "potential/file/model_file.h"
#include "support/models.h"

enum { WITH_EVERY_OPTION = 1 }; /* of varied_spec() */

static kept_prediction prediction_of(const ls_model *model) {
    crystal atoms;
    kept_prediction prediction;
    ls_evaluator *evaluator;
    make_crystal(&atoms, 2, 2, 1, 1);
    assert_ok(ls_evaluator_create(model, &evaluator));
    predict(evaluator, &atoms.frame, &prediction);
    ls_evaluator_destroy(evaluator);
    return prediction;
}

static char *contents(const char *path, size_t *size) {
    char *bytes;
    assert_ok(ls_file_read(path, SIZE_MAX, &bytes, size));
    return bytes;
}

static void check_round_trip(ls_model *model, ls_evaluator *evaluator) {
    (void)evaluator;
    const char *first = scratch_path("first"), *second = scratch_path("second");
    ls_model *loaded;
    assert_ok(ls_model_save(model, first));
    assert_ok(ls_model_load(first, &loaded));
    assert_ok(ls_model_save(loaded, second));

    const kept_prediction expected = prediction_of(model), actual = prediction_of(loaded);
    assert_memory_equal(&actual, &expected, sizeof actual);
    size_t sizes[2];
    char *bytes[2] = {contents(first, &sizes[0]), contents(second, &sizes[1])};
    assert_int_equal(sizes[0], sizes[1]);
    assert_memory_equal(bytes[0], bytes[1], sizes[0]);
    free(bytes[0]);
    free(bytes[1]);
    ls_model_destroy(loaded);
}

TEST(a_saved_model_loads_with_the_same_predictions_and_bytes) {
    for_each_varied_model(LS_F32, check_round_trip);
    for_each_varied_model(LS_F64, check_round_trip);
}

/* Saves a model with every option, and returns its spec. */
static ls_model_spec *save_example(const char *path, kept_prediction *prediction) {
    ls_model_spec *spec = varied_spec(WITH_EVERY_OPTION, LS_F32);
    ls_model *model = drawn_model(spec, 3);
    assert_ok(ls_model_save(model, path));
    *prediction = prediction_of(model);
    ls_model_destroy(model);
    return spec;
}

TEST(starting_from_our_model_keeps_its_normalisation_scales_and_shifts) {
    kept_prediction expected;
    const char *path = scratch_path("parent");
    ls_model_spec *spec = save_example(path, &expected);
    spec->avg_num_neighbors = spec->scales = spec->shifts = (ls_per_type){1, {5}};
    spec->bessel_trainable = spec->scales_trainable = spec->shifts_trainable = false;
    ls_model *model;
    assert_ok(ls_model_create_from(spec, path, &model));
    const kept_prediction actual = prediction_of(model);
    assert_memory_equal(&actual, &expected, sizeof actual);
    ls_model_destroy(model);
    free(spec);
}

TEST(starting_from_another_model_names_the_difference) {
    kept_prediction ignored;
    ls_model *model;
    const char *path = scratch_path("parent");
    ls_model_spec *spec = save_example(path, &ignored);
    spec->r_max = 3.5;
    assert_fails(ls_model_create_from(spec, path, &model), LS_ERR_INPUT,
                 "r_max is 3.2 in the model to start from, and 3.5 in the config");
    strcpy(spec->type_names[0], "D");
    assert_fails(ls_model_create_from(spec, path, &model), LS_ERR_INPUT,
                 "type_names is [\"H\", \"C\", \"O\"]");
    assert_fails(ls_model_create_from(spec, FIXTURES "/nequip/l1_minimal/weights.safetensors", &model),
                 LS_ERR_INPUT, "embed_module.weight has shape [3, 4], and the model needs [3, 20]");
    assert_null(model);
    free(spec);
}

/* Loads the example with `text` written over the start of `old`. */
static ls_status load_edited(const char *old, const char *text) {
    kept_prediction ignored;
    const char *path = scratch_path("edited");
    free(save_example(path, &ignored));
    size_t size;
    char *bytes = contents(path, &size), *place = memmem(bytes, size, old, strlen(old));
    assert_non_null(place);
    for (size_t i = 0; text[i]; i++)
        place[i] = text[i];
    assert_ok(ls_file_write(path, bytes, size));
    free(bytes);
    ls_model *model;
    const ls_status status = ls_model_load(path, &model);
    ls_model_destroy(model);
    return status;
}

TEST(a_damaged_or_newer_model_is_refused_with_the_cause) {
    assert_fails(load_edited("version\":\"1", "version\":\"7"), LS_ERR_INPUT, "format version is 7");
    assert_fails(load_edited("nequip\\\"", "future"), LS_ERR_INPUT, "architecture is future");
    assert_fails(load_edited("l_max", "l_min"), LS_ERR_INPUT, "l_max is missing");
    assert_fails(load_edited("l_max\\\":1", "l_max\\\":9"), LS_ERR_INPUT,
                 "num_features is missing or malformed");
    assert_fails(load_edited("num_layers\\\":4", "num_layers\\\":0"), LS_ERR_INPUT, "num_layers is 0");
    assert_fails(load_edited("type_embed.", "type_embex."), LS_ERR_INPUT, "which is not in the file");
    assert_fails(load_edited("shift.shifts", "shift.shiftx"), LS_ERR_INPUT, "shifts");
    assert_fails(load_edited("lockstep-model", "x"), LS_ERR_INPUT, "not a Lockstep model");
}

TEST(a_model_of_format_version_1_still_predicts_the_same) {
    /* As the release that wrote them predicted. A later one may round differently. */
    static const struct {
        const char *name;
        double energy, force, stress;
    } models[] = {
        {"nequip-v1", -1.2543662, -0.134376646, 0.0653703014},
        {"allegro-v1", -1.20799501, -0.285271199, 0.0738977748},
    };
    for (size_t i = 0; i < LS_COUNT(models); i++) {
        char path[sizeof FIXTURES + 64];
        snprintf(path, sizeof path, FIXTURES "/formats/%s.safetensors", models[i].name);
        ls_model *model;
        assert_ok(ls_model_load(path, &model));
        const kept_prediction actual = prediction_of(model);
        assert_near(actual.energy, models[i].energy, 1e-4);
        assert_near(actual.forces[1][2], models[i].force, 1e-5);
        assert_near(actual.stress[0][1], models[i].stress, 1e-6);
        assert_string_equal(ls_model_get_spec(model)->energy_unit, "eV");
        ls_model_destroy(model);
    }
}

TEST(values_out_of_range_name_their_key) {
    ls_model_spec *spec = varied_spec(WITH_EVERY_OPTION, LS_F32);
    spec->nequip.l_max = 5;
    assert_fails(ls_model_spec_check(spec), LS_ERR_INPUT, "l_max is 5; expected 0 to 4");
    spec->shifts.values[0] = NAN;
    assert_fails(ls_model_spec_check(spec), LS_ERR_INPUT, "per_type_energy_shifts is nan");
    spec->avg_num_neighbors.values[1] = 0;
    assert_fails(ls_model_spec_check(spec), LS_ERR_INPUT, "avg_num_neighbors of C is 0");
    spec->pair_cutoffs[2][0] = 9;
    assert_fails(ls_model_spec_check(spec), LS_ERR_INPUT, "per_edge_type_cutoff of O and H is 9");
    strcpy(spec->type_names[2], "H");
    assert_fails(ls_model_spec_check(spec), LS_ERR_INPUT, "type_names has H twice");
    free(spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_model_loads_with_the_same_predictions_and_bytes),
        cmocka_unit_test(starting_from_our_model_keeps_its_normalisation_scales_and_shifts),
        cmocka_unit_test(starting_from_another_model_names_the_difference),
        cmocka_unit_test(a_damaged_or_newer_model_is_refused_with_the_cause),
        cmocka_unit_test(a_model_of_format_version_1_still_predicts_the_same),
        cmocka_unit_test(values_out_of_range_name_their_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

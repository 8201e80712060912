/* The kernels of losses and metrics against compare.c, bit for bit, on made-up predictions. */
#include <math.h>

#include "base/random.h"
#include "fit/device/comparer.h"
#include "potential/formulas/stress.h"
#include "support/device.h"
#include "unit/fit/specs.h"

enum { FRAMES = 5, MOST_ATOMS = 160, TYPES = 3 };

static const size_t atom_counts[FRAMES] = {2, 1, 120, 3, 30};
static const double WEIGHT = 1.0 / 3;

static ls_device *device;

/* As in a wave's buffer. */
typedef struct {
    double sums[FRAMES][LS_FRAME_NUMBERS], labels[FRAMES][LS_FRAME_NUMBERS], slopes[FRAMES][LS_FRAME_NUMBERS];
    double forces[MOST_ATOMS][3], force_labels[MOST_ATOMS][3], force_slopes[MOST_ATOMS][3];
    int32_t frame_of_atom[MOST_ATOMS], types[MOST_ATOMS];
} arrays;

/* Two batches: the first three frames, and the rest, which have no stress. */
typedef struct {
    ls_model_spec *spec;
    ls_dataset *dataset;
    ls_compared_frame frames[FRAMES];
    ls_batch_counts batches[2];
    size_t first_atoms[FRAMES + 1];
    arrays all;
    size_t spare_bins;
} trial;

/* The second frame has no energy and no cell, some forces are NaN, and no atom has the third type. */
static ls_dataset *make_frames(ls_random *random) {
    ls_text text = {0};
    for (size_t f = 0; f < FRAMES; f++) {
        ls_text_printf(&text, "%zu\nProperties=species:S:1:pos:R:3:forces:R:3 weight=%g", atom_counts[f],
                       0.3 + (double)f);
        if (f != 1)
            ls_text_printf(&text, " Lattice=\"4.1 4.2 %zu\" energy=%g", 5 + f, ls_random_normal(random));
        if (f == 0 || f == 2)
            ls_text_printf(&text, " stress=\"0.1 -0.2 0.3 1.4 -0.5 0.6\" config_forces_weight=0.7");
        ls_text_printf(&text, f == 3 ? " config_type=rare\n" : "\n");

        for (size_t i = 0; i < atom_counts[f]; i++) {
            ls_text_printf(&text, "%s %zu 0 0", i % 3 ? "Cu" : "Al", i);
            for (size_t axis = 0; axis < 3; axis++)
                ls_text_printf(&text, " %g", i % 7 == 1 && axis == 1 ? NAN : 2 * ls_random_normal(random));
            ls_text_printf(&text, "\n");
        }
    }
    ls_dataset *dataset = read_text(ls_text_string(&text), NULL);
    ls_text_release(&text);
    return dataset;
}

static void start_trial(trial *t) {
    ls_random random;
    ls_random_seed(&random, 1);
    *t = (trial){spec_of("Cu Al Ni", 4), .dataset = make_frames(&random)};
    for (size_t f = 0, atom = 0; f < FRAMES; t->first_atoms[++f] = atom) {
        const ls_sample sample = ls_dataset_sample(t->dataset, f);
        t->frames[f] = (ls_compared_frame){sample, &t->batches[f > 2], WEIGHT * (double)(1 + f % 2)};
        ls_batch_counts_add(&t->batches[f > 2], t->spec, &sample);
        t->all.labels[f][0] = sample.energy;
        memcpy(t->all.labels[f] + 1, sample.stress, sizeof sample.stress);
        memcpy(t->all.force_labels[atom], sample.forces, 3 * atom_counts[f] * sizeof(double));

        for (size_t k = 0; k < LS_FRAME_NUMBERS; k++)
            t->all.sums[f][k] = (k ? 80 : 1) * ls_random_normal(&random);
        for (size_t i = 0; i < atom_counts[f]; i++, atom++) {
            t->all.frame_of_atom[atom] = (int32_t)f;
            t->all.types[atom] = t->spec->type_of_element[sample.frame.atomic_numbers[i]];
            for (size_t axis = 0; axis < 3; axis++)
                t->all.forces[atom][axis] = ls_random_normal(&random);
        }
    }
    t->all.forces[0][0] = t->all.force_labels[0][0];
}

/* Returns the first frame whose loss is not finite, or FRAMES. */
static size_t compare_on_cpu(trial *t, ls_measures measures, ls_statistics *statistics, char *message) {
    const size_t loss_bin = ls_shared_bins(TYPES),
                 metric_bin = loss_bin + ls_terms_own_bins(measures.loss, TYPES);
    ls_comparison comparison = {0};
    size_t failed = FRAMES;
    for (size_t f = FRAMES; f-- > 0;) {
        const ls_sample *sample = &t->frames[f].sample;
        ls_prediction prediction = {t->all.sums[f][0], .forces = t->all.forces[t->first_atoms[f]]};
        ls_find_stress(t->all.sums[f] + 1, ls_frame_volume(&sample->frame), (double *)prediction.virial,
                       (double *)prediction.stress);
        assert_ok(ls_compare(&comparison, t->spec, sample, &prediction));
        assert_ok(ls_comparison_tally(&comparison, statistics));
        assert_ok(ls_comparison_tally_own(&comparison, measures.metrics, metric_bin, statistics));
        if (!measures.loss) continue;

        assert_ok(ls_comparison_tally_own(&comparison, measures.loss, loss_bin, statistics));
        if (ls_comparison_check_finite(&comparison, measures.loss) != LS_OK) {
            failed = f;
            snprintf(message, LS_ERROR_CAPACITY, "%s", ls_last_error());
        }
        const ls_loss_slopes slopes =
            ls_comparison_slopes(&comparison, measures.loss, t->frames[f].batch, t->frames[f].weight);
        t->all.slopes[f][0] = slopes.energy;
        memcpy(t->all.slopes[f] + 1, slopes.stress, sizeof slopes.stress);
        memcpy(t->all.force_slopes[t->first_atoms[f]], comparison.force_slopes,
               3 * atom_counts[f] * sizeof(double));
    }
    ls_comparison_release(&comparison);
    return failed;
}

/* Runs the frames from `first` to `end` as a wave, where they lie, and fetches the buffer. */
static void add_wave(const trial *t, ls_comparer *comparer, size_t first, size_t end, arrays *found) {
    const size_t atom = t->first_atoms[first], numbers = first * sizeof *found->sums;
    const size_t vectors = atom * sizeof *found->forces, indices = atom * sizeof(int32_t);
    for (size_t i = atom; i < t->first_atoms[end]; i++)
        found->frame_of_atom[i] -= (int32_t)first;

    const ls_wave wave = {
        .frame_count = end - first,
        .atom_count = t->first_atoms[end] - atom,
        .buffer = test_buffer(device, found, sizeof *found),
        .frame_of_atom = offsetof(arrays, frame_of_atom) + indices,
        .types = offsetof(arrays, types) + indices,
        .sums = offsetof(arrays, sums) + numbers,
        .labels = offsetof(arrays, labels) + numbers,
        .slopes = offsetof(arrays, slopes) + numbers,
        .forces = offsetof(arrays, forces) + vectors,
        .force_labels = offsetof(arrays, force_labels) + vectors,
        .force_slopes = offsetof(arrays, force_slopes) + vectors,
    };
    ls_comparer_add_wave(comparer, &wave, t->frames + first);
    ls_buffer_download(found, wave.buffer, 0, sizeof *found);
    assert_ok(ls_device_wait(device));
    ls_buffer_destroy(wave.buffer);
}

static void assert_same_statistics(const ls_statistics *actual, const ls_statistics *expected) {
    const size_t count = ls_statistics_state_words(expected);
    int64_t *words = calloc(2 * count, sizeof *words);
    ls_statistics_get_state(actual, words);
    ls_statistics_get_state(expected, words + count);
    assert_memory_equal(words, words + count, count * sizeof *words);
    free(words);
}

/* In two waves, of which the second starts at the frame `cut`. Returns as compare_on_cpu(). */
static size_t check(trial *t, const ls_terms *loss, const ls_terms *metrics, size_t cut) {
    static arrays found;
    const ls_measures measures = {loss, metrics};
    const ls_fit_set set = {.loss = loss, .metrics = metrics};
    const size_t bins =
        ls_shared_bins(TYPES) + ls_terms_own_bins(loss, TYPES) + ls_terms_own_bins(metrics, TYPES);
    ls_comparer *comparer;
    ls_statistics *actual, *expected;
    assert_ok(
        ls_comparer_create(device, t->spec, &(ls_fit_sets){.train = &set}, bins + t->spare_bins, &comparer));
    assert_ok(ls_statistics_create(bins + t->spare_bins, &actual));
    assert_ok(ls_statistics_create(bins + t->spare_bins, &expected));

    found = t->all;
    memset(found.slopes, 0xff, sizeof found.slopes);
    memset(found.force_slopes, 0xff, sizeof found.force_slopes);
    ls_comparer_begin(comparer, measures);
    add_wave(t, comparer, 0, cut, &found);
    if (cut < FRAMES) add_wave(t, comparer, cut, FRAMES, &found);
    ls_comparer_fetch(comparer);
    assert_ok(ls_device_wait(device));

    char message[LS_ERROR_CAPACITY];
    const size_t failed = compare_on_cpu(t, measures, expected, message);
    size_t blamed = FRAMES;
    const ls_status status = ls_comparer_finish(comparer, actual, &blamed);
    assert_int_equal(blamed, failed);
    assert_int_equal(status, failed < FRAMES ? LS_ERR_NUMERIC : LS_OK);
    if (failed < FRAMES) assert_string_equal(ls_last_error(), message);

    assert_same_statistics(actual, expected);
    if (loss && failed == FRAMES) {
        assert_memory_equal(found.slopes, t->all.slopes, sizeof found.slopes);
        assert_memory_equal(found.force_slopes, t->all.force_slopes,
                            t->first_atoms[FRAMES] * sizeof *found.forces);
    }
    ls_statistics_destroy(actual);
    ls_statistics_destroy(expected);
    ls_comparer_destroy(comparer);
    return failed;
}

static ls_terms every_kind_of_term(void) {
    static const ls_stratum plain = {0, 0.8}, strata[] = {{2, 1.5}, {4, 0.2}};
    static const double type_weights[TYPES] = {1, 5, 2};
    const ls_term terms[] = {
        {"a", LS_FIELD_FORCES, LS_MSE, .coefficient = 1, .per_type = true},
        {"b", LS_FIELD_FORCES, LS_MAE, .coefficient = 0.3, .per_type = true, .type_weights = type_weights},
        {"c", LS_FIELD_FORCES, LS_HUBER, .coefficient = 2, .strata = strata, .stratum_count = 2},
        {"d", LS_FIELD_FORCES, LS_HUBER, .coefficient = 0.1, .is_sum = true, .per_type = true,
         .strata = &plain, .stratum_count = 1},
        {"e", LS_FIELD_STRESS, LS_HUBER, .coefficient = 7, .is_sum = true, .strata = &plain,
         .stratum_count = 1},
        {"f", LS_FIELD_PER_ATOM_ENERGY, LS_MSE, .coefficient = 1, .factor = 3},
        {"g", LS_FIELD_PER_ATOM_VIRIAL, LS_MSE, .coefficient = 0.7, .factor = 0.01},
        {"h", LS_FIELD_VIRIAL, LS_MAX_ABS_ERROR, .coefficient = 0},
        {"i", LS_FIELD_TOTAL_ENERGY, LS_MAE, .coefficient = 1},
    };
    ls_terms table = {.count = LS_COUNT(terms)};
    memcpy(table.terms, terms, sizeof terms);
    return table;
}

TEST(briefly_every_kind_of_term) {
    static trial t;
    start_trial(&t);
    const ls_terms loss = every_kind_of_term(), metrics = ls_standard_metrics(all_labels, true);
    assert_int_equal(check(&t, &loss, &metrics, 2), FRAMES);
    ls_dataset_destroy(t.dataset);
}

/* With many bins, each has one slice, which then takes several rounds. */
TEST(weights_waves_and_slices_change_no_bit) {
    static trial t;
    start_trial(&t);
    ls_terms loss = every_kind_of_term();
    const ls_terms metrics = loss, standard = ls_standard_loss(all_labels, (const double[]){2, 1, 5}, true);
    loss.weights = (ls_frame_weights){true, 1, (const char *[]){"rare"}, (double[]){3}};

    for (t.spare_bins = 0; t.spare_bins <= 1024; t.spare_bins += 1024)
        for (size_t cut = 1; cut <= FRAMES; cut += 2) {
            assert_int_equal(check(&t, &loss, &metrics, cut), FRAMES);
            assert_int_equal(check(&t, &standard, &metrics, cut), FRAMES);
            check(&t, NULL, &metrics, cut);
        }
    ls_dataset_destroy(t.dataset);
}

TEST(wild_predictions_are_tallied_and_blamed_as_on_the_cpu) {
    static const double wild[] = {NAN, INFINITY, -INFINITY, 0x1p600, -0x1p511, 1e30, 0x1p-1070, -0.0};
    static trial t;
    const ls_terms loss = every_kind_of_term();
    size_t refused = 0;
    for (size_t k = 0; k < 2 * LS_COUNT(wild); k++) {
        start_trial(&t);
        t.spec->dtype = k % 2 ? LS_F32 : LS_F64;
        t.all.forces[t.first_atoms[4] + 2][0] = t.all.sums[3][0] = wild[k / 2];
        t.all.forces[t.first_atoms[2] + 1][1] = NAN; /* where there is no label */

        const size_t failed = check(&t, &loss, &loss, 1 + k % 4);
        assert_true(failed == FRAMES || failed == 3);
        refused += failed == 3;
        ls_dataset_destroy(t.dataset);
    }
    assert_int_equal(refused, 2 * 4 + 2); /* the first four in both precisions, and the next two in float32 */
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(briefly_every_kind_of_term),
        cmocka_unit_test(weights_waves_and_slices_change_no_bit),
        cmocka_unit_test(wild_predictions_are_tallied_and_blamed_as_on_the_cpu),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    device = open_test_device();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_device_close(device);
    return failures;
}

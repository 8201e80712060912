/* A loss's slopes against finite differences of its plain formula. */
#include <math.h>

#include "base/random.h"
#include "fit/compare.h"
#include "unit/fit/specs.h"

enum { FRAMES = 3, STRESS_AT = 1, FORCES_AT = 10, ENTRIES = FORCES_AT + 6 };

#define KEYS "Lattice=\"4 4 4\" Properties=species:S:1:pos:R:3:forces:R:3 "

static const char batch[] =
    "2\n" KEYS
    "energy=1 stress=\"1 2 3 4 5 6\" weight=2 config_forces_weight=3\nCu 0 0 0 1 2 3\nAl 1 1 1 4 nan 6\n"
    "1\n" KEYS "stress=\"6 5 4 3 2 1\" config_type=atom weight=0.5\nAl 0 0 0 -1 -2 -3\n"
    "2\n" KEYS "energy=-3\nAl 0 0 0 0 1 0\nAl 1 1 1 0 -1 0\n";

static double predicted[FRAMES][ENTRIES]; /* energy, stress, forces */
static double frame_weights[FRAMES] = {1, 1, 1}, first_forces_weight = 1;

static double plain_penalty(const ls_term *term, double error, double force) {
    if (term->measure != LS_HUBER) return term->measure == LS_MSE ? error * error : fabs(error);
    double delta = INFINITY;
    for (size_t k = 0; k < term->stratum_count; k++)
        if (force >= term->strata[k].bound) delta = term->strata[k].delta;
    return fabs(error) < delta ? error * error / 2 : delta * (fabs(error) - delta / 2);
}

/* Over the atoms of one element, or of all if that is 0. */
static double plain_mean(const ls_dataset *dataset, const ls_term *term, int element) {
    static const double force_lengths[FRAMES][2] = {{3.74, 7.21}, {3.74}, {1, 1}};
    const ls_label label = ls_field_label(term->field);
    const size_t start = label == LS_ENERGY ? 0 : label == LS_STRESS ? STRESS_AT : FORCES_AT;
    double sum = 0, pooled = 0;

    for (size_t frame = 0; frame < FRAMES; frame++) {
        const ls_sample sample = ls_dataset_sample(dataset, frame);
        size_t count;
        const double *labels = ls_sample_label(&sample, label, &count);
        for (size_t k = 0; k < count; k++) {
            if (isnan(labels[k]) || (element && sample.frame.atomic_numbers[k / 3] != element)) continue;
            double error = (predicted[frame][start + k] - labels[k]) * (term->factor ? term->factor : 1);
            if (term->field >= LS_FIELD_VIRIAL) error *= -64;
            if (term->field == LS_FIELD_PER_ATOM_ENERGY || term->field == LS_FIELD_PER_ATOM_VIRIAL)
                error /= (double)sample.frame.atom_count;
            sum += frame_weights[frame] *
                   (frame == 0 && term->field == LS_FIELD_FORCES ? first_forces_weight : 1) *
                   plain_penalty(term, error, label == LS_FORCES ? force_lengths[frame][k / 3] : 0);
            pooled++;
        }
    }
    return term->is_sum ? sum : sum / pooled;
}

/* The model's third type has no atoms. */
static double plain_term(const ls_dataset *dataset, const ls_term *term) {
    if (!term->per_type) return plain_mean(dataset, term, 0);
    const double *w = term->type_weights ? term->type_weights : (const double[]){1, 1, 1};
    return (w[0] * plain_mean(dataset, term, 29) + w[1] * plain_mean(dataset, term, 13)) /
           (w[0] + w[1] + (term->is_sum ? w[2] : 0));
}

static double finite_difference(const ls_dataset *dataset, const ls_terms *loss, double *entry) {
    const double step = 1e-4, kept = *entry;
    double difference = 0, total = 0;
    for (const ls_term *term = loss->terms; term < loss->terms + loss->count; term++) {
        total += term->coefficient;
        for (int sign = -1; sign <= 1; sign += 2) {
            *entry = kept + sign * step;
            difference += sign * term->coefficient * plain_term(dataset, term);
        }
    }
    *entry = kept;
    return difference / total / (2 * step);
}

static void check_slopes(const ls_terms *loss) {
    ls_dataset *dataset = read_text(batch, NULL);
    ls_random random;
    ls_random_seed(&random, 1);

    const ls_model_spec *spec = spec_of("Cu Al Ni", 4);
    ls_batch_counts counts = {0};
    for (size_t frame = 0; frame < FRAMES; frame++) {
        for (size_t k = 0; k < ENTRIES; k++)
            predicted[frame][k] = ls_random_normal(&random);
        const ls_sample sample = ls_dataset_sample(dataset, frame);
        ls_batch_counts_add(&counts, spec, &sample);
    }

    ls_comparison comparison = {0};
    for (size_t frame = 0; frame < FRAMES; frame++) {
        const ls_sample sample = ls_dataset_sample(dataset, frame);
        ls_prediction prediction = {.energy = predicted[frame][0], .forces = predicted[frame] + FORCES_AT};
        memcpy(prediction.stress, predicted[frame] + STRESS_AT, sizeof prediction.stress);
        assert_ok(ls_compare(&comparison, spec, &sample, &prediction));
        const ls_loss_slopes slopes = ls_comparison_slopes(&comparison, loss, &counts, 0.25);

        double found[ENTRIES] = {slopes.energy};
        memcpy(found + STRESS_AT, slopes.stress, sizeof slopes.stress);
        if (slopes.forces)
            memcpy(found + FORCES_AT, slopes.forces, 3 * sample.frame.atom_count * sizeof *found);

        /* Central differences are exact for these measures, but for rounding of 1e-15 over the step. */
        for (size_t k = 0; k < ENTRIES; k++)
            assert_near(found[k], 0.25 * finite_difference(dataset, loss, &predicted[frame][k]), 1e-10);
    }

    ls_comparison_release(&comparison);
    ls_dataset_destroy(dataset);
}

TEST(slopes_are_those_of_the_pooled_loss) {
    for (int per_atom = 0; per_atom < 2; per_atom++) {
        ls_terms loss = ls_standard_loss(all_labels, (const double[]){2, 1, 5}, per_atom);
        check_slopes(&loss);
        ls_terms_find(&loss, "forces_mse")->coefficient = 0;
        check_slopes(&loss);
        loss.terms[loss.count++] = (ls_term){.field = LS_FIELD_FORCES, .measure = LS_MAE, .coefficient = 3};
        loss.terms[loss.count++] =
            (ls_term){.field = LS_FIELD_TOTAL_ENERGY, .measure = LS_MAE, .coefficient = 1};
        check_slopes(&loss);
    }
}

TEST(so_are_those_of_every_other_kind_of_term_with_and_without_weights) {
    const ls_stratum plain = {0, 0.8}, strata[] = {{2, 1.5}, {5, 0.2}};
    const ls_term terms[] = {
        {.field = LS_FIELD_FORCES, .per_type = true},
        {.field = LS_FIELD_FORCES, .measure = LS_MAE, .per_type = true, .type_weights = (double[]){1, 5, 2}},
        {.field = LS_FIELD_FORCES, .measure = LS_HUBER, .strata = strata, .stratum_count = 2},
        {.field = LS_FIELD_FORCES,
         .measure = LS_HUBER,
         .strata = &plain,
         .stratum_count = 1,
         .is_sum = true,
         .per_type = true},
        {.field = LS_FIELD_STRESS, .measure = LS_HUBER, .strata = &plain, .stratum_count = 1, .is_sum = true},
        {.field = LS_FIELD_PER_ATOM_ENERGY, .factor = 3},
        {.field = LS_FIELD_PER_ATOM_VIRIAL, .factor = 0.01}};
    const ls_frame_weights rule = {true, 1, (const char *[]){"atom"}, (double[]){3}};

    for (size_t k = 0; k < LS_COUNT(terms); k++) {
        ls_terms loss = {.count = 1, .terms = {terms[k]}, .weights = rule};
        loss.terms[0].coefficient = 2;
        memcpy(frame_weights, (double[]){2, 1.5, 1}, sizeof frame_weights);
        first_forces_weight = 3;
        check_slopes(&loss);

        loss.weights = (ls_frame_weights){0};
        memcpy(frame_weights, (double[]){1, 1, 1}, sizeof frame_weights);
        first_forces_weight = 1;
        check_slopes(&loss);
    }
}

TEST(tables_that_cannot_train_are_refused) {
    ls_terms terms = ls_standard_loss(all_labels, (const double[]){1, -1, 0}, true);
    assert_fails(ls_terms_check(&terms, true), LS_ERR_INPUT, "coefficient of forces_mse is -1");
    terms = ls_standard_loss(all_labels, (const double[]){0, 0, 0}, true);
    assert_fails(ls_terms_check(&terms, true), LS_ERR_INPUT, "nothing to train");
    terms = ls_standard_metrics(all_labels, true);
    assert_ok(ls_terms_check(&terms, false));
    assert_fails(ls_terms_check(&terms, true), LS_ERR_INPUT, "total_energy_rmse cannot be trained on");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slopes_are_those_of_the_pooled_loss),
        cmocka_unit_test(so_are_those_of_every_other_kind_of_term_with_and_without_weights),
        cmocka_unit_test(tables_that_cannot_train_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

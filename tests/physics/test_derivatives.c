/* Forces, stress and gradients against central differences, in float64. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "support/models.h"

/* A difference is off by about step^2 from truncation, and by 1e-16 / step of the value from rounding. */
static const double step = 1e-5, relative = 1e-6;

static double energy_of(ls_evaluator *evaluator, const crystal *atoms) {
    ls_prediction prediction;
    assert_ok(ls_evaluate(evaluator, &atoms->frame, &prediction));
    return prediction.energy;
}

static void check_forces(ls_model *model, ls_evaluator *evaluator) {
    (void)model;
    crystal atoms;
    kept_prediction exact;
    make_crystal(&atoms, 2, 2, 1, 5);
    predict(evaluator, &atoms.frame, &exact);
    const double largest = largest_magnitude((double *)exact.forces, 3 * atoms.frame.atom_count);
    for (size_t i = 0; i < 3 * atoms.frame.atom_count; i++) {
        double *coordinate = &atoms.positions[i / 3][i % 3];
        const double kept = *coordinate;
        *coordinate = kept + step;
        const double above = energy_of(evaluator, &atoms);
        *coordinate = kept - step;
        const double below = energy_of(evaluator, &atoms);
        *coordinate = kept;
        assert_near(exact.forces[i / 3][i % 3], (below - above) / (2 * step), relative * largest);
    }
}

TEST(forces_are_minus_the_slope_of_the_energy) {
    for_each_varied_model(LS_F64, check_forces);
}

static double strained_energy(ls_evaluator *evaluator, size_t i, size_t j, double strain) {
    double matrix[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    matrix[i][j] += strain;
    crystal atoms;
    make_crystal(&atoms, 2, 1, 2, 6);
    deform(&atoms, matrix);
    return energy_of(evaluator, &atoms);
}

static void check_stress(ls_model *model, ls_evaluator *evaluator) {
    (void)model;
    crystal atoms;
    kept_prediction exact;
    make_crystal(&atoms, 2, 1, 2, 6);
    predict(evaluator, &atoms.frame, &exact);
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++) {
            const double change =
                strained_energy(evaluator, i, j, step) - strained_energy(evaluator, i, j, -step);
            assert_near(exact.stress[i][j], change / (2 * step * ls_frame_volume(&atoms.frame)),
                        relative * largest_magnitude((double *)exact.stress, 9));
        }
}

TEST(stress_is_the_slope_by_strain) {
    for_each_varied_model(LS_F64, check_stress);
}

/* The loss whose slopes these are everywhere. */
static double linear_loss(ls_model *model, ls_evaluator *evaluator, const crystal *atoms,
                          const ls_loss_slopes *slopes) {
    kept_prediction prediction;
    ls_model_prepare_all(model);
    predict(evaluator, &atoms->frame, &prediction);
    double loss = slopes->energy * prediction.energy;
    for (size_t i = 0; i < 3 * atoms->frame.atom_count; i++)
        loss += slopes->forces[i] * prediction.forces[i / 3][i % 3];
    for (size_t i = 0; i < 9; i++)
        loss += slopes->stress[i / 3][i % 3] * prediction.stress[i / 3][i % 3];
    return loss;
}

/* Moves the parameter by `distance` along a random direction, and returns that direction's dot with
 * `gradient`. */
static double move(const ls_named_array *parameter, double distance, const double *gradient) {
    ls_random random;
    ls_random_seed(&random, parameter->count);
    double along = 0;
    for (size_t i = 0; i < parameter->count; i++) {
        const double direction = ls_random_normal(&random);
        ((double *)parameter->values)[i] += distance * direction;
        along += direction * gradient[i];
    }
    return along;
}

static void check_gradients(ls_model *model, ls_evaluator *evaluator) {
    crystal atoms;
    make_crystal(&atoms, 2, 2, 1, 7);
    double by_forces[3 * 4];
    ls_loss_slopes slopes = {.energy = 0.3, .forces = by_forces};
    ls_random random;
    ls_random_seed(&random, 8);
    for (size_t i = 0; i < LS_COUNT(by_forces); i++)
        by_forces[i] = ls_random_normal(&random);
    for (size_t i = 0; i < 9; i++)
        slopes.stress[i / 3][i % 3] = 10 * ls_random_normal(&random);

    const double rounding = 1e-14 * (1 + fabs(linear_loss(model, evaluator, &atoms, &slopes))) / step;
    gradient_sum gradient = gradient_start(model);
    gradient_add(&gradient, evaluator, &slopes);
    gradient_finish(&gradient);
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (size_t k = 0; k < count; k++) {
        const double exact = move(&parameters[k], step, gradient.parameters[k]);
        const double above = linear_loss(model, evaluator, &atoms, &slopes);
        move(&parameters[k], -2 * step, gradient.parameters[k]);
        const double below = linear_loss(model, evaluator, &atoms, &slopes);
        move(&parameters[k], step, gradient.parameters[k]);
        assert_true(fabs(exact) > 100 * rounding);
        assert_near(exact, (above - below) / (2 * step), relative * fabs(exact) + rounding);
    }
    ls_pool_release(&gradient.pool);
}

TEST(each_parameter_has_the_slope_of_a_loss_on_energy_forces_and_stress) {
    for_each_varied_model(LS_F64, check_gradients);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forces_are_minus_the_slope_of_the_energy),
        cmocka_unit_test(stress_is_the_slope_by_strain),
        cmocka_unit_test(each_parameter_has_the_slope_of_a_loss_on_energy_forces_and_stress),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

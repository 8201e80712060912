/* Sets a float32 model, with its tables, against the same weights in float64, which has none.
 *
 *     bench_tables MODEL DATA STEPS FEMTOSECONDS
 *
 * It prints the tables' sizes, the forces' differences on DATA, and each model's total energy along constant
 * energy dynamics from DATA's first frame. The model must be in eV. */
#include "../probe.h"
#include "base/random.h"
#include "base/team.h"
#include "data/dataset.h"
#include "potential/evaluator.h"
#include "potential/file/model_file.h"
#include "potential/model_parts.h"

enum { TABULATED, EXACT, SIDES, MOST_FRAMES = 100 };

static const double THERMAL_ENERGY = 0.025852; /* kT at 300 K, in eV */
static const double TIME_UNIT = 10.180506;     /* Å sqrt(u / eV), in fs */

typedef struct {
    ls_evaluator *evaluators[SIDES];
    ls_frame start;
    size_t steps;
    double time_step;
    double *energies[SIDES]; /* [steps] */
} dynamics;

static void print_force_errors(ls_evaluator *const *evaluators, const ls_dataset *data) {
    double worst = 0, error_squares = 0, force_squares = 0, count = 0;
    for (size_t f = 0; f < ls_min_size(MOST_FRAMES, ls_dataset_size(data)); f++) {
        const ls_frame frame = ls_dataset_sample(data, f).frame;
        ls_prediction tabulated, exact;
        check(ls_evaluate(evaluators[TABULATED], &frame, &tabulated));
        check(ls_evaluate(evaluators[EXACT], &frame, &exact));
        for (size_t i = 0; i < 3 * frame.atom_count; i++) {
            const double error = tabulated.forces[i] - exact.forces[i];
            worst = fmax(worst, fabs(error));
            error_squares += error * error;
            force_squares += exact.forces[i] * exact.forces[i];
        }
        count += 3 * (double)frame.atom_count;
    }

    printf("\"worst_error\": %g, \"rms_error\": %g, \"rms_force\": %g", worst, sqrt(error_squares / count),
           sqrt(force_squares / count));
}

/* Velocity Verlet. Both sides draw the same velocities. */
static ls_status integrate(void *context, size_t side, size_t worker) {
    (void)worker;
    const dynamics *run = context;
    const size_t count = 3 * run->start.atom_count;
    const double dt = run->time_step;
    double *x = zeros(3 * count, sizeof *x), *v = x + count, *mass = v + count;

    ls_random random;
    ls_random_seed(&random, 1);
    for (size_t i = 0; i < count; i++) {
        x[i] = run->start.positions[i];
        mass[i] = ls_element_mass(run->start.atomic_numbers[i / 3]);
        v[i] = sqrt(THERMAL_ENERGY / mass[i]) * ls_random_normal(&random);
    }

    ls_frame frame = run->start;
    frame.positions = x;
    for (size_t step = 0; step < run->steps; step++) {
        ls_prediction prediction;
        check(ls_evaluate(run->evaluators[side], &frame, &prediction));

        /* Velocity Verlet, with the kinetic energy taken between the two half kicks. */
        double kinetic = 0;
        for (size_t i = 0; i < count; i++) {
            const double half_kick = dt / 2 * prediction.forces[i] / mass[i];
            if (step > 0) v[i] += half_kick;
            kinetic += mass[i] * v[i] * v[i] / 2;
            v[i] += half_kick;
            x[i] += dt * v[i];
        }
        run->energies[side][step] = (prediction.energy + kinetic) / (double)frame.atom_count;
    }

    free(x);
    return LS_OK;
}

static void print_dynamics(dynamics *run) {
    for (size_t side = 0; side < SIDES; side++)
        run->energies[side] = zeros(run->steps + 1, sizeof(double));
    check(ls_team_run(SIDES, SIDES, integrate, run));
    for (size_t side = 0; side < SIDES; side++) {
        printf(", \"%s\": [", side == EXACT ? "exact" : "tabulated");
        for (size_t step = 0; step < run->steps; step++)
            printf("%s%.17g", step ? ", " : "", run->energies[side][step]);
        printf("]");
        free(run->energies[side]);
    }
}

/* There is a table for each radial network, or for each pair of types. */
static void print_intervals(const ls_model *model) {
    const size_t radials = model->routines.radial_count, types = model->spec.type_count;
    const bool by_pair = ls_cpu_has_two_body_tables(&model->cpu);
    printf("{\"intervals\": [");
    for (size_t k = 0; k < (radials ? radials : types * types); k++)
        printf("%s%zu", k ? ", " : "",
               radials   ? ls_table_intervals(&model->cpu.radials[k].table)
               : by_pair ? model->cpu.two_body->by_pair[k].intervals
                         : 0);
    printf("], ");
}

int main(int argc, char **argv) {
    if (argc != 5) give_up("usage: bench_tables MODEL DATA STEPS FEMTOSECONDS");
    static ls_model_spec spec;
    ls_model *models[SIDES];
    check(ls_model_load(argv[1], &models[TABULATED]));
    spec = *ls_model_get_spec(models[TABULATED]);
    if (spec.dtype != LS_F32) give_up("expected a float32 model");
    spec.dtype = LS_F64;
    check(ls_model_create_from(&spec, argv[1], &models[EXACT]));
    ls_model_prepare_all(models[EXACT]);

    ls_dataset *data;
    check(ls_dataset_read(argv[2], &(ls_read_options){.for_prediction = true}, &data));
    dynamics run = {.start = ls_dataset_sample(data, 0).frame,
                    .steps = strtoul(argv[3], NULL, 10),
                    .time_step = strtod(argv[4], NULL) / TIME_UNIT};
    for (size_t side = 0; side < SIDES; side++) {
        check(ls_evaluator_create(models[side], &run.evaluators[side]));
        ls_evaluator_keep_for_gradient(run.evaluators[side], false);
    }

    print_intervals(models[TABULATED]);
    print_force_errors(run.evaluators, data);
    print_dynamics(&run);
    printf("}\n");

    for (size_t side = 0; side < SIDES; side++) {
        ls_evaluator_destroy(run.evaluators[side]);
        ls_model_destroy(models[side]);
    }
    ls_dataset_destroy(data);
    return EXIT_SUCCESS;
}

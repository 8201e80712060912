/* Replays what the real nequip, allegro and mace-torch computed. tests/fixtures/README.md describes the cases
 * and the tolerances. */
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "config/config.h"
#include "data/dataset.h"
#include "plan/read.h"
#include "potential/file/model_file.h"
#include "potential/irreps.h"
#include "support/models.h"

typedef struct {
    double energy, derivatives, gradients; /* in eV; the others are relative */
} tolerances;

static const tolerances required[] = {[LS_F32] = {1e-4, 2e-5, 2e-4}, [LS_F64] = {1e-9, 1e-10, 1e-9}};

typedef struct {
    double energy, forces, stress;
    bool total_energy;
} loss_coefficients;

static void check_array(const char *what, const double *actual, const ls_named_array *expected,
                        double tolerance) {
    const double error = largest_error(LS_F64, actual, expected->values, expected->count);
    if (!(error <= tolerance))
        fail_msg("%s: %s is off by %g, more than %g", what, expected->name, error, tolerance);
}

static void check_relative(const char *what, const double *actual, const ls_named_array *expected,
                           double tolerance) {
    check_array(what, actual, expected, tolerance * largest_magnitude(expected->values, expected->count));
}

/* The derivatives of the mean squared errors. `counts` has the batch's labels of each kind. */
static ls_loss_slopes slopes_of(const ls_sample *sample, const ls_prediction *prediction,
                                loss_coefficients loss, const size_t counts[LS_LABEL_COUNT], double *forces) {
    const double scale = 2 / (loss.energy + loss.forces + loss.stress);
    const double atoms = loss.total_energy ? 1 : (double)sample->frame.atom_count;
    ls_loss_slopes slopes = {.forces = forces};
    slopes.energy =
        scale * loss.energy * (prediction->energy - sample->energy) / (atoms * atoms * counts[LS_ENERGY]);
    for (size_t i = 0; i < 3 * sample->frame.atom_count; i++)
        forces[i] = scale * loss.forces * (prediction->forces[i] - sample->forces[i]) / counts[LS_FORCES];
    for (size_t i = 0; i < 9 && !isnan(sample->stress[0][0]); i++)
        slopes.stress[i / 3][i % 3] = scale * loss.stress *
                                      (prediction->stress[i / 3][i % 3] - sample->stress[i / 3][i % 3]) /
                                      counts[LS_STRESS];
    return slopes;
}

static void replay(const char *what, ls_model *model, const ls_dataset *frames, loss_coefficients loss,
                   const ls_safetensors *expected, bool with_gradient) {
    enum { MOST_FRAMES = 4, MOST_ATOMS = 108 };
    double energies[MOST_FRAMES], stresses[MOST_FRAMES][9], virials[MOST_FRAMES][9];
    double atom_energies[MOST_ATOMS], forces[3 * MOST_ATOMS], force_slopes[3 * MOST_ATOMS];
    size_t counts[LS_LABEL_COUNT] = {ls_dataset_size(frames), stored(expected, "forces")->count};
    assert_true(counts[LS_ENERGY] <= MOST_FRAMES && counts[LS_FORCES] <= LS_COUNT(forces));
    for (size_t f = 0; f < ls_dataset_size(frames); f++)
        counts[LS_STRESS] += isnan(ls_dataset_sample(frames, f).stress[0][0]) ? 0 : 9;

    ls_evaluator *evaluator;
    assert_ok(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, with_gradient);
    gradient_sum gradient = gradient_start(model);
    for (size_t f = 0, first = 0; f < ls_dataset_size(frames); f++) {
        const ls_sample sample = ls_dataset_sample(frames, f);
        ls_prediction prediction;
        assert_ok(ls_evaluate(evaluator, &sample.frame, &prediction));
        energies[f] = prediction.energy;
        memcpy(stresses[f], prediction.stress, sizeof *stresses);
        memcpy(virials[f], prediction.virial, sizeof *virials);
        memcpy(atom_energies + first, prediction.atom_energies, sample.frame.atom_count * sizeof(double));
        memcpy(forces + 3 * first, prediction.forces, 3 * sample.frame.atom_count * sizeof(double));
        first += sample.frame.atom_count;
        const ls_loss_slopes slopes = slopes_of(&sample, &prediction, loss, counts, force_slopes);
        if (with_gradient) gradient_add(&gradient, evaluator, &slopes);
    }
    gradient_finish(&gradient);

    const tolerances tolerance = required[ls_model_get_spec(model)->dtype];
    check_array(what, energies, stored(expected, "total_energy"), tolerance.energy);
    check_array(what, atom_energies, stored(expected, "atomic_energy"), tolerance.energy);
    check_relative(what, forces, stored(expected, "forces"), tolerance.derivatives);
    check_relative(what, (double *)stresses, stored(expected, "stress"), tolerance.derivatives);
    check_relative(what, (double *)virials, stored(expected, "virial"), tolerance.derivatives);
    size_t count, array_count, gradient_count = 0;
    const ls_named_array *parameters = ls_model_parameters(model, &count),
                         *arrays = ls_safetensors_arrays(expected, &array_count);
    for (size_t k = 0; with_gradient && k < count; k++)
        check_relative(what, gradient.parameters[k], stored(expected, "grad/%s", parameters[k].name),
                       tolerance.gradients);
    for (size_t k = 0; k < array_count; k++)
        gradient_count += strncmp(arrays[k].name, "grad/", 5) == 0;
    assert_int_equal(count, gradient_count);

    ls_pool_release(&gradient.pool);
    ls_evaluator_destroy(evaluator);
}

/* Of the file, or of one of its `cases`. */
static const ls_plan *plan_of(ls_tree *tree, const char *path, const char *case_name) {
    ls_node *raw, *resolved;
    ls_plan *plan;
    assert_ok(ls_config_load(tree, path, &raw));
    assert_ok(ls_config_resolve(tree, raw, (ls_late_values){0}, &resolved));
    if (case_name) resolved = ls_node_child(ls_node_child(resolved, "cases"), case_name);
    assert_ok(ls_plan_read(&tree->pool, resolved, (ls_model_opener){0}, &plan));
    return plan;
}

static loss_coefficients loss_of(const ls_plan *plan) {
    const ls_node *loss = ls_node_child(ls_node_child(plan->root, "training_module"), "loss");
    const ls_node *coefficients = ls_node_child(loss, "coeffs"),
                  *stress = ls_node_child(coefficients, "stress");
    return (loss_coefficients){ls_node_child(coefficients, "total_energy")->number,
                               ls_node_child(coefficients, "forces")->number, stress ? stress->number : 0,
                               !ls_node_child(loss, "per_atom_energy")->integer};
}

/* The stored weights alone: the constants, such as MACE's U, stay our own. */
static ls_model *with_stored_parameters(const ls_model_spec *spec, const ls_safetensors *file) {
    ls_model *model;
    size_t count;
    assert_ok(ls_model_create(spec, &model));
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (const ls_named_array *ours = parameters; ours < parameters + count; ours++) {
        const ls_named_array *theirs = stored(file, "%s", ours->name);
        assert_int_equal(ours->count, theirs->count);
        ls_real_convert(ours->dtype, ours->values, theirs->dtype, theirs->values, ours->count);
    }
    ls_model_prepare_all(model);
    return model;
}

/* On every instruction set, in both precisions. With no file of `weights`, they are among the results. */
static void replay_files(ls_pool *pool, const ls_plan *plan, const char *frames_path, const char *results,
                         const char *weights) {
    ls_dataset *frames;
    ls_safetensors *expected;
    assert_ok(ls_dataset_read(frames_path, NULL, &frames));
    assert_ok(ls_safetensors_read(results, &expected));

    ls_model_spec spec = plan->model;
    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++)
        for (spec.dtype = LS_F32; use_isa(isa) && spec.dtype <= LS_F64; spec.dtype++) {
            ls_model *model = weights ? NULL : with_stored_parameters(&spec, expected);
            if (weights) assert_ok(ls_model_create_from(&spec, weights, &model));
            const char *what = ls_pool_format(pool, "%s, %s", ls_isa_name(isa), ls_dtype_name(spec.dtype));
            replay(what, model, frames, loss_of(plan), expected, true);
            replay(ls_pool_format(pool, "%s, forces only", what), model, frames, loss_of(plan), expected,
                   false);
            ls_model_destroy(model);
        }
    ls_safetensors_destroy(expected);
    ls_dataset_destroy(frames);
}

/* In the next two, the state is the case's name. */
static void replay_case(void **state) {
    ls_tree tree = {0};
    ls_pool *pool = &tree.pool;
    const char *folder = ls_pool_format(pool, FIXTURES "/nequip/%s", (const char *)*state);
    replay_files(pool, plan_of(&tree, ls_pool_format(pool, "%s/config.yaml", folder), NULL),
                 ls_pool_format(pool, "%s/frames.xyz", folder),
                 ls_pool_format(pool, "%s/expected.safetensors", folder),
                 ls_pool_format(pool, "%s/weights.safetensors", folder));
    ls_pool_release(pool);
}

static void replay_mace_case(void **state) {
    ls_tree tree = {0};
    ls_pool *pool = &tree.pool;
    replay_files(pool, plan_of(&tree, FIXTURES "/mace_parity/cases.yaml", *state),
                 FIXTURES "/mace_parity/frames.xyz",
                 ls_pool_format(pool, FIXTURES "/mace_parity/%s.safetensors", (const char *)*state), NULL);
    ls_pool_release(pool);
}

#define CASE(name)                                                                                           \
    { name, replay_case, NULL, NULL, name }
#define MACE_CASE(name)                                                                                      \
    { "mace_" name, replay_mace_case, NULL, NULL, name }

static ls_safetensors *conventions(void) {
    ls_safetensors *file;
    assert_ok(ls_safetensors_read(FIXTURES "/nequip/conventions.safetensors", &file));
    return file;
}

TEST(harmonics_are_those_of_e3nn) {
    ls_safetensors *file = conventions();
    const ls_named_array *vectors = stored(file, "sh/vectors");
    for (size_t i = 0; i < vectors->shape[0]; i++) {
        const double *v = (const double *)vectors->values + 3 * i,
                     length = sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        double values[LS_MAX_HARMONICS], gradients[LS_MAX_HARMONICS][3];
        ls_harmonics(LS_MAX_L, (double[]){v[0] / length, v[1] / length, v[2] / length}, values, gradients);
        const double *expected = (const double *)stored(file, "sh/values")->values + i * LS_MAX_HARMONICS;
        assert_near(largest_error(LS_F64, values, expected, LS_MAX_HARMONICS), 0,
                    1e-14); /* a few roundings */
    }
    ls_safetensors_destroy(file);
}

static void check_coupling(const ls_safetensors *file, size_t l1, size_t l2, size_t l3) {
    const ls_coupling *coupling = &ls_couplings[l1][l2][l3];
    double symbol[LS_MAX_COMPONENTS * LS_MAX_COMPONENTS * LS_MAX_COMPONENTS] = {0};
    for (const struct ls_coupling_entry *e = coupling->entries; e < coupling->entries + coupling->entry_count;
         e++)
        for (size_t b = 0; b < ls_components(l2); b++)
            symbol[(e->a * ls_components(l2) + b) * ls_components(l3) + e->k] =
                coupling->coefficients[e->slot * ls_components(l2) + b] / sqrt((double)ls_components(l3));
    check_array("coupling", symbol, stored(file, "w3j/%zu_%zu_%zu", l1, l2, l3), 1e-14);
}

TEST(couplings_are_those_of_e3nn) {
    ls_safetensors *file = conventions();
    for (size_t l1 = 0; l1 <= LS_MAX_L; l1++)
        for (size_t l2 = 0; l2 <= LS_MAX_L; l2++)
            for (size_t l3 = 0; l3 <= LS_MAX_L; l3++)
                if (ls_degrees_couple(l1, l2, l3)) check_coupling(file, l1, l2, l3);
    ls_safetensors_destroy(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(harmonics_are_those_of_e3nn),
        cmocka_unit_test(couplings_are_those_of_e3nn),
        CASE("l1_minimal"),
        CASE("l1_parity_zbl"),
        CASE("l2_trainable_isolated"),
        CASE("l2_parity_mixed_pbc"),
        CASE("l3_parity_triclinic"),
        CASE("l4_linear_readout"),
        CASE("allegro_l0_lone_path"),
        CASE("allegro_l1_zbl"),
        CASE("allegro_l2_parity_triclinic"),
        CASE("allegro_l2_splines"),
        CASE("allegro_l3_uncoupled"),
        MACE_CASE("plain"),
        MACE_CASE("residual"),
        MACE_CASE("density"),
        MACE_CASE("nonlinear"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

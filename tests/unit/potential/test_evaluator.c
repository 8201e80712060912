#include <fenv.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "support/models.h"

typedef struct {
    kept_prediction prediction, forces_only;
    gradient_sum gradient;
} outcome;

static outcome evaluate(ls_model *model, ls_evaluator *evaluator, const crystal *atoms) {
    outcome result = {.gradient = gradient_start(model)};
    ls_evaluator_keep_for_gradient(evaluator, false);
    predict(evaluator, &atoms->frame, &result.forces_only);
    ls_evaluator_keep_for_gradient(evaluator, true);
    predict(evaluator, &atoms->frame, &result.prediction);
    const ls_loss_slopes slopes = {0.5, (const double *)atoms->positions, {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}};
    gradient_add(&result.gradient, evaluator, &slopes);
    gradient_finish(&result.gradient);
    return result;
}

/* Releases `actual`. */
static void assert_same_bits(outcome *actual, const outcome *expected) {
    assert_true(isfinite(expected->prediction.energy));
    assert_memory_equal(&actual->prediction, &expected->prediction, sizeof actual->prediction);
    assert_memory_equal(&actual->forces_only, &expected->forces_only, sizeof actual->forces_only);
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(expected->gradient.model, &count);
    for (size_t k = 0; k < count; k++)
        assert_memory_equal(actual->gradient.parameters[k], expected->gradient.parameters[k],
                            parameters[k].count * sizeof(double));
    ls_pool_release(&actual->gradient.pool);
}

static void check_isas(ls_model *model, ls_evaluator *evaluator) {
    crystal atoms;
    make_crystal(&atoms, 2, 2, 1, 1);
    outcome expected = evaluate(model, evaluator, &atoms);
    size_t count;
    const ls_named_array *from = ls_model_parameters(model, &count);

    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++) {
        if (!use_isa(isa)) continue;
        ls_model *twin;
        ls_evaluator *other;
        assert_ok(ls_model_create(ls_model_get_spec(model), &twin));
        const ls_named_array *to = ls_model_parameters(twin, &count);
        for (size_t k = 0; k < count; k++)
            ls_real_convert(to[k].dtype, to[k].values, from[k].dtype, from[k].values, to[k].count);
        ls_model_prepare_all(twin);
        assert_ok(ls_evaluator_create(twin, &other));

        outcome actual = evaluate(twin, other, &atoms);
        assert_same_bits(&actual, &expected);
        ls_evaluator_destroy(other);
        ls_model_destroy(twin);
    }
    ls_pool_release(&expected.gradient.pool);
}

TEST(every_instruction_set_gives_the_same_bits) {
    for_each_varied_model(LS_F32, check_isas);
    for_each_varied_model(LS_F64, check_isas);
}

static void check_history(ls_model *model, ls_evaluator *evaluator) {
    crystal small, large;
    make_crystal(&small, 2, 1, 1, 2);
    make_crystal(&large, 3, 2, 2, 3);
    outcome expected = evaluate(model, evaluator, &small);

    /* NaN slopes leave NaN all over the scratch memory. */
    kept_prediction ignored;
    const void *const *derived;
    predict(evaluator, &large.frame, &ignored);
    assert_ok(ls_evaluate_gradient(evaluator, &(ls_loss_slopes){.energy = NAN, .stress = {{NAN}}}, &derived));

    outcome actual = evaluate(model, evaluator, &small);
    assert_same_bits(&actual, &expected);
    ls_pool_release(&expected.gradient.pool);
}

TEST(earlier_frames_leave_no_trace) {
    for_each_varied_model(LS_F32, check_history);
}

static void check_threads_on(ls_model *model, ls_evaluator *evaluator, const crystal *atoms) {
    outcome expected = evaluate(model, evaluator, atoms);
    for (size_t threads = 2; threads <= 5; threads += 3) {
        const void *const *derived; /* NaN takes the place of the last gradient */
        assert_ok(ls_evaluate_gradient(evaluator, &(ls_loss_slopes){.energy = NAN}, &derived));

        ls_evaluator_set_threads(evaluator, threads);
        outcome actual = evaluate(model, evaluator, atoms);
        assert_same_bits(&actual, &expected);
        ls_evaluator_set_threads(evaluator, 1);
    }
    ls_pool_release(&expected.gradient.pool);
}

/* The first frame has two chunks or more, and the second fewer atoms than there are threads. In the third
 * only the last atoms have neighbours, so its blocks are shifted as far as they go. */
static void check_threads(ls_model *model, ls_evaluator *evaluator) {
    crystal atoms;
    make_crystal(&atoms, 5, 4, 3, 6);
    check_threads_on(model, evaluator, &atoms);
    make_crystal(&atoms, 2, 2, 1, 2);
    check_threads_on(model, evaluator, &atoms);

    make_crystal(&atoms, 3, 3, 3, 4);
    memset(atoms.frame.periodic, 0, sizeof atoms.frame.periodic);
    for (size_t atom = 0; atom < 18; atom++)
        atoms.positions[atom][2] -= 20 * (double)(18 - atom);
    check_threads_on(model, evaluator, &atoms);
}

TEST(threads_that_share_a_frame_change_no_bit) {
    for_each_varied_model(LS_F32, check_threads);
}

/* Its pairs' radial weights are too many to keep, so each strand interpolates its own. */
TEST(threads_change_no_bit_of_a_wide_network) {
    ls_model_spec *spec = varied_spec(0, LS_F32);
    spec->nequip = (ls_nequip_spec){3, 1, false, {128, 128}, 8, {1, 8, LS_SILU}, {0}};
    spec->r_max = 7;
    ls_model *model = drawn_model(spec, 0);
    ls_evaluator *evaluator;
    assert_ok(ls_evaluator_create(model, &evaluator));

    crystal atoms;
    make_crystal(&atoms, 5, 4, 3, 6);
    check_threads_on(model, evaluator, &atoms);
    ls_evaluator_destroy(evaluator);
    ls_model_destroy(model);
    free(spec);
}

static void check_forces_only(ls_model *model, ls_evaluator *evaluator) {
    crystal atoms;
    make_crystal(&atoms, 5, 4, 3, 6);
    outcome both = evaluate(model, evaluator, &atoms);
    if (ls_model_get_spec(model)->architecture == LS_NEQUIP || ls_model_get_spec(model)->dtype == LS_F64)
        assert_memory_equal(&both.forces_only, &both.prediction, sizeof both.prediction);
    ls_pool_release(&both.gradient.pool);

    const void *const *derived;
    ls_evaluator_keep_for_gradient(evaluator, false);
    assert_fails(ls_evaluate_gradient(evaluator, &(ls_loss_slopes){.energy = 1}, &derived), LS_ERR_ARG,
                 "keeps nothing for a gradient");
}

/* test_two_body.c has Allegro in float32. */
TEST(a_frame_that_keeps_nothing_has_the_same_forces_and_no_gradient) {
    for_each_varied_model(LS_F32, check_forces_only);
    for_each_varied_model(LS_F64, check_forces_only);
}

static void check_copies(ls_model_spec *spec) {
    enum { COPIES = 40 };
    ls_model *model = drawn_model(spec, 7);
    crystal atoms;
    make_crystal(&atoms, 3, 2, 2, 7);
    const size_t count = atoms.frame.atom_count;
    static uint8_t numbers[COPIES * CRYSTAL_CAPACITY];
    static double positions[COPIES * CRYSTAL_CAPACITY][3], pulls[COPIES * CRYSTAL_CAPACITY][3];
    ls_frame large = atoms.frame;
    large.atom_count *= COPIES;
    large.atomic_numbers = numbers;
    large.positions = (double *)positions;
    for (size_t i = 0; i < 3 * large.atom_count; i++) {
        const size_t atom = i / 3, d = i % 3, copy = atom / count;
        numbers[atom] = atoms.atomic_numbers[atom % count];
        pulls[atom][d] = atoms.positions[atom % count][d] / COPIES;
        positions[atom][d] = atoms.positions[atom % count][d] + (double)copy * atoms.frame.cell[0][d];
        large.cell[0][d] = COPIES * atoms.frame.cell[0][d];
    }

    ls_evaluator *evaluator;
    ls_prediction actual;
    kept_prediction expected;
    gradient_sum gradients[] = {gradient_start(model), gradient_start(model)};
    assert_ok(ls_evaluator_create(model, &evaluator));
    predict(evaluator, &atoms.frame, &expected);
    gradient_add(&gradients[0], evaluator, &(ls_loss_slopes){1, .forces = (double *)atoms.positions});
    assert_ok(ls_evaluate(evaluator, &large, &actual));
    const double rounding = 2e-5; /* of float32 sums in another order */
    assert_near(largest_error(LS_F64, actual.forces + 3 * count, (double *)expected.forces, 3 * count), 0,
                rounding * largest_magnitude((double *)expected.forces, 3 * count));
    gradient_add(&gradients[1], evaluator, &(ls_loss_slopes){1.0 / COPIES, .forces = (double *)pulls});
    gradient_finish(&gradients[0]);
    gradient_finish(&gradients[1]);
    size_t tensors;
    const ls_named_array *parameters = ls_model_parameters(model, &tensors);
    for (size_t k = 0; k < tensors; k++)
        assert_near(largest_error(LS_F64, gradients[1].parameters[k], gradients[0].parameters[k],
                                  parameters[k].count),
                    0, 10 * rounding * largest_magnitude(gradients[0].parameters[k], parameters[k].count));
    ls_pool_release(&gradients[0].pool);
    ls_pool_release(&gradients[1].pool);
    ls_evaluator_destroy(evaluator);
    ls_model_destroy(model);
}

/* The large frame is past the sizes at which NequIP keeps its radial weights, and Allegro its blocks. */
TEST(copies_of_a_cell_have_its_forces_and_gradient) {
    ls_model_spec *spec = default_spec(LS_F32, (const char *[]){"H", "C", "O", NULL});
    spec->nequip = (ls_nequip_spec){3, 1, false, {96, 96}, 96, {1, 16, LS_SILU}, {0}};
    check_copies(spec);
    spec->architecture = LS_ALLEGRO;
    spec->allegro = (ls_allegro_spec){
        2, 1, true, true, 8, 256, {1, 8, LS_SILU}, {1, 8, LS_SILU}, {0}, 8, LS_EMBED_BESSEL, 0, 0};
    check_copies(spec);
    free(spec);
}

/* Many types are folded only when a frame has them. These two models differ in types that the frame lacks. */
TEST(types_that_a_frame_lacks_change_nothing) {
    const char *const symbols[][10] = {{"H", "C", "O", NULL},
                                       {"H", "C", "O", "N", "F", "S", "P", "Si", "Cl", NULL}};
    ls_model *models[2];
    ls_evaluator *evaluators[2];
    for (size_t m = 0; m < 2; m++) {
        ls_model_spec *spec = default_spec(LS_F32, symbols[m]);
        spec->nequip = (ls_nequip_spec){3, 1, true, {8, 8}, 8, {1, 16, LS_SILU}, {0}};
        models[m] = drawn_model(spec, 8);
        assert_ok(ls_evaluator_create(models[m], &evaluators[m]));
        free(spec);
    }

    crystal atoms;
    make_crystal(&atoms, 2, 2, 2, 8);
    for (uint64_t seed = 0; seed < 2; seed++) {
        size_t count;
        const ls_named_array *few = ls_model_parameters(models[0], &count),
                             *many = ls_model_parameters(models[1], &count);
        ls_model_draw(models[1], seed);
        for (size_t k = 0; k < count; k++)
            memcpy(few[k].values, many[k].values, few[k].count * sizeof(float));

        kept_prediction predictions[2];
        for (size_t m = 0; m < 2; m++) {
            ls_model_prepare_all(models[m]);
            predict(evaluators[m], &atoms.frame, &predictions[m]);
        }
        assert_true(predictions[0].forces[0][0] != 0);
        assert_memory_equal(&predictions[1], &predictions[0], sizeof *predictions);
    }

    for (size_t m = 0; m < 2; m++) {
        ls_evaluator_destroy(evaluators[m]);
        ls_model_destroy(models[m]);
    }
}

static void check_rounding_mode(ls_model *model, ls_evaluator *evaluator) {
    crystal atoms;
    kept_prediction expected, actual;
    make_crystal(&atoms, 2, 1, 1, 4);
    predict(evaluator, &atoms.frame, &expected);
    fesetround(FE_UPWARD);
    ls_model_prepare_all(model);
    predict(evaluator, &atoms.frame, &actual);
    const int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(mode, FE_UPWARD);
    assert_memory_equal(&actual, &expected, sizeof actual);
}

TEST(the_callers_rounding_mode_is_neither_used_nor_lost) {
    for_each_varied_model(LS_F32, check_rounding_mode);
}

/* A periodic frame as an MD code would hand it over: each image that an atom sees is a ghost. */
typedef struct {
    ls_system system;
    int32_t *owners; /* by atom */
} domain;

static void exchange(void *context, bool reverse, ls_dtype dtype, void *rows, size_t width) {
    const domain *self = context;
    for (size_t i = self->system.owned_count * width; i < self->system.atom_count * width; i++) {
        const size_t owner = (size_t)self->owners[i / width] * width + i % width;
        const double owned = ls_real_get(dtype, rows, owner);
        ls_real_set(dtype, rows, reverse ? owner : i, reverse ? owned + ls_real_get(dtype, rows, i) : owned);
    }
}

static void make_domain(domain *self, ls_pool *pool, const ls_model_spec *spec, const ls_frame *frame) {
    ls_neighbours list = {0};
    assert_ok(ls_neighbours_find(&list, frame, spec->r_max));
    const size_t capacity = frame->atom_count + 2 * list.count;
    int32_t *types = ls_pool_alloc(pool, capacity, sizeof *types);
    ls_pair *pairs = ls_pool_alloc(pool, 2 * list.count, sizeof *pairs);
    self->owners = ls_pool_alloc(pool, capacity, sizeof *self->owners);

    size_t atoms = 0, count = 0;
    for (; atoms < frame->atom_count; atoms++)
        self->owners[atoms] = (int32_t)atoms;

    for (const ls_pair *pair = list.pairs; pair < list.pairs + list.count; pair++) {
        const double *v = pair->vector;
        if (!pair->shift[0] && !pair->shift[1] && !pair->shift[2]) {
            pairs[count++] = *pair;
            continue;
        }
        self->owners[atoms] = pair->second;
        pairs[count++] = (ls_pair){pair->first, (int32_t)atoms++, .vector = {v[0], v[1], v[2]}};
        self->owners[atoms] = pair->first;
        pairs[count++] = (ls_pair){(int32_t)atoms++, pair->second, .vector = {v[0], v[1], v[2]}};
    }

    for (size_t atom = 0; atom < atoms; atom++)
        types[atom] = spec->type_of_element[frame->atomic_numbers[self->owners[atom]]];
    self->system =
        (ls_system){atoms, frame->atom_count, types, pairs, count, exchange, .exchange_context = self};
    ls_neighbours_release(&list);
}

static void check_ghosts(ls_model *model, ls_evaluator *evaluator) {
    crystal atoms;
    kept_prediction expected;
    make_crystal(&atoms, 3, 2, 1, 5);
    predict(evaluator, &atoms.frame, &expected);

    ls_pool pool = {0};
    domain self;
    ls_prediction actual;
    make_domain(&self, &pool, ls_model_get_spec(model), &atoms.frame);
    assert_ok(ls_evaluate_system(evaluator, &self.system, ls_frame_volume(&atoms.frame), &actual));
    double forces[CRYSTAL_CAPACITY][3] = {{0}};
    for (size_t i = 0; i < 3 * self.system.atom_count; i++)
        forces[self.owners[i / 3]][i % 3] += actual.forces[i];

    const double rounding = 1e-11; /* float64 sums in another order */
    assert_near(actual.energy, expected.energy, rounding);
    assert_near(largest_error(LS_F64, forces, (double *)expected.forces, 3 * atoms.frame.atom_count), 0,
                rounding);
    assert_near(largest_error(LS_F64, actual.stress, (double *)expected.stress, 9), 0, rounding);
    ls_pool_release(&pool);
}

TEST(ghost_atoms_with_an_exchange_equal_periodic_images) {
    for_each_varied_model(LS_F64, check_ghosts);
}

/* An evaluator for which every frame is large. */
static ls_evaluator *lean_evaluator(const ls_model *model) {
    ls_evaluator *evaluator;
    setenv("LS_LARGE_FRAME_MB", "0", 1);
    assert_ok(ls_evaluator_create(model, &evaluator));
    unsetenv("LS_LARGE_FRAME_MB");
    ls_evaluator_keep_for_gradient(evaluator, false);
    return evaluator;
}

static void assert_same_results(ls_evaluator *const evaluators[2], const ls_system *system,
                                size_t feature_count) {
    ls_pool pool = {0};
    ls_prediction found[2];
    double(*virials[2])[3][3], *features[2];
    for (size_t k = 0; k < 2; k++) {
        assert_ok(LS_POOL_ALLOC(&pool, virials[k], system->atom_count));
        assert_ok(LS_POOL_ALLOC(&pool, features[k], system->owned_count * feature_count));
        assert_ok(ls_describe_system(evaluators[k], system, features[k]));
        assert_ok(ls_evaluate_system(evaluators[k], system, 1, &found[k]));
        ls_evaluator_atom_virials(evaluators[k], virials[k]);
    }

    assert_true(largest_magnitude(found[0].forces, 3 * system->atom_count) > 0);
    assert_memory_equal(&found[1].energy, &found[0].energy, sizeof(double));
    assert_memory_equal(found[1].virial, found[0].virial, sizeof found[0].virial);
    assert_memory_equal(found[1].atom_energies, found[0].atom_energies, system->owned_count * sizeof(double));
    assert_memory_equal(found[1].forces, found[0].forces, system->atom_count * sizeof(double[3]));
    assert_memory_equal(virials[1], virials[0], system->atom_count * sizeof **virials);
    assert_memory_equal(features[1], features[0], system->owned_count * feature_count * sizeof(double));
    ls_pool_release(&pool);
}

/* More atoms than a block has, so that an array that is overwritten too soon shows. */
static void check_lean_with(ls_model *model, ls_evaluator *evaluator, size_t type_count) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    crystal atoms;
    make_crystal(&atoms, 5, 3, 3, 6);
    if (type_count) deal_types(&atoms, spec, 0, type_count);
    ls_evaluator *const both[] = {evaluator, lean_evaluator(model)};
    ls_evaluator_keep_for_gradient(evaluator, false);

    ls_pool pool = {0};
    ls_neighbours list = {0};
    domain part;
    make_domain(&part, &pool, spec, &atoms.frame);
    assert_ok(ls_neighbours_find(&list, &atoms.frame, spec->r_max));
    const size_t count = atoms.frame.atom_count;
    const ls_system whole = {count, count, part.system.types, list.pairs, .pair_count = list.count};
    assert_same_results(both, &whole, ls_model_feature_count(model));
    ls_evaluator_set_threads(both[1], 2);
    assert_same_results(both, &part.system, ls_model_feature_count(model));

    ls_evaluator_destroy(both[1]);
    ls_neighbours_release(&list);
    ls_pool_release(&pool);
}

static void check_lean(ls_model *model, ls_evaluator *evaluator) {
    check_lean_with(model, evaluator, 0);
}

TEST(a_lean_frame_has_the_same_bits) {
    for_each_varied_model(LS_F32, check_lean);
    for_each_varied_model(LS_F64, check_lean);

    ls_model_spec *spec = mace_of_many_types(LS_F32);
    ls_model *model = drawn_model(spec, 1);
    ls_evaluator *evaluator;
    sharpen_until_some_pairs_have_no_table(model);
    assert_ok(ls_evaluator_create(model, &evaluator));
    check_lean_with(model, evaluator, 0);
    check_lean_with(model, evaluator, spec->type_count);
    ls_evaluator_destroy(evaluator);
    ls_model_destroy(model);
    free(spec);
}

static void check_odd_frames(ls_model *model, ls_evaluator *evaluator) {
    (void)model;
    const double positions[2][3] = {{0}, {1}};
    ls_frame frame = {0, (const uint8_t[]){1, 7}, .positions = (const double *)positions};
    ls_prediction prediction;
    assert_ok(ls_evaluate(evaluator, &frame, &prediction));
    assert_true(prediction.energy == 0);
    frame.atom_count = 2;
    assert_fails(ls_evaluate(evaluator, &frame, &prediction), LS_ERR_INPUT,
                 "atom 2 is N, an element that the model lacks");
}

TEST(an_empty_frame_has_no_energy_and_an_unknown_element_is_refused) {
    for_each_varied_model(LS_F32, check_odd_frames);
}

TEST(fresh_weights_have_unit_variance_and_the_right_shape) {
    ls_model_spec *spec = default_spec(LS_F64, (const char *[]){"H", "C", "N", "O", NULL});
    ls_model *model;
    assert_ok(ls_model_create(spec, &model));
    ls_model_draw(model, 1);
    size_t count;
    const ls_named_array *parameters = ls_model_parameters(model, &count);
    for (const ls_named_array *array = parameters; array < parameters + count; array++) {
        double moments[5] = {0};
        for (size_t i = 0; i < array->count; i++)
            for (int power = 1; power <= 4; power++)
                moments[power] += pow(((double *)array->values)[i], power) / (double)array->count;
        /* Four standard errors. The fourth moment tells a uniform draw (MLPs) from a normal one. */
        const double error = 4 / sqrt((double)array->count);
        assert_near(moments[1], 0, error);
        assert_near(moments[2], 1, sqrt(2) * error);
        assert_near(moments[4], strstr(array->name, "mlp") ? 1.8 : 3, sqrt(96) * error);
    }
    ls_model_destroy(model);
    free(spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_gives_the_same_bits),
        cmocka_unit_test(earlier_frames_leave_no_trace),
        cmocka_unit_test(threads_that_share_a_frame_change_no_bit),
        cmocka_unit_test(threads_change_no_bit_of_a_wide_network),
        cmocka_unit_test(a_frame_that_keeps_nothing_has_the_same_forces_and_no_gradient),
        cmocka_unit_test(copies_of_a_cell_have_its_forces_and_gradient),
        cmocka_unit_test(types_that_a_frame_lacks_change_nothing),
        cmocka_unit_test(the_callers_rounding_mode_is_neither_used_nor_lost),
        cmocka_unit_test(ghost_atoms_with_an_exchange_equal_periodic_images),
        cmocka_unit_test(a_lean_frame_has_the_same_bits),
        cmocka_unit_test(an_empty_frame_has_no_energy_and_an_unknown_element_is_refused),
        cmocka_unit_test(fresh_weights_have_unit_variance_and_the_right_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

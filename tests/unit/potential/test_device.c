/* The potentials on a device against the CPU, bit for bit: predictions, each frame's terms, and the
 * pullbacks. */
#include <string.h>

#include "base/dtype.h"
#include "base/random.h"
#include "base/team.h"
#include "potential/device/executor.h"
#include "potential/device/plan.h"
#include "potential/device/results.h"
#include "potential/model_parts.h"
#include "support/device.h"
#include "support/models.h"

enum { MOST_FRAMES = 6, ROOMY = 1 << 28 };

static ls_device *device;

/* Some frames, a loss's slopes for each, and a model on both sides. */
typedef struct {
    ls_pool pool;
    ls_model *model;
    ls_evaluator *evaluator;
    ls_device_executor *executor;

    size_t count;
    crystal atoms[MOST_FRAMES];
    ls_frame_record records[MOST_FRAMES];
    const ls_frame_record *listed[MOST_FRAMES];
    double slopes[MOST_FRAMES][LS_FRAME_NUMBERS], force_slopes[MOST_FRAMES][3 * CRYSTAL_CAPACITY];

    /* What a trainer would keep on the device. */
    ls_buffer *state;
    ls_device_places places;
    size_t *sums, *room_for_sums;
    void **first_terms; /* [derived]: they stand for the sums */
} trial;

static void *zeros(trial *t, size_t count, size_t size) {
    void *memory = ls_pool_alloc(&t->pool, count, size);
    assert_non_null(memory);
    return memory;
}

/* A frame with no atoms, and one with no edges; one whose only pairs are with its own images; and unless the
 * trial is `small`, one of several chunks. */
static void make_frames(trial *t, bool small) {
    static const size_t sizes[MOST_FRAMES][3] = {{2, 1, 1}, {0, 0, 0}, {2, 1, 1},
                                                 {1, 1, 1}, {5, 5, 2}, {3, 1, 1}};
    ls_recorder *recorder;
    ls_neighbours neighbours = {0};
    ls_random random;
    ls_random_seed(&random, 1);
    assert_ok(ls_recorder_create(t->model, &recorder));

    for (t->count = 0; t->count < (small ? 4 : MOST_FRAMES); t->count++) {
        const size_t f = t->count;
        ls_frame *frame = &t->atoms[f].frame;
        make_crystal(&t->atoms[f], sizes[f][0], sizes[f][1], sizes[f][2], f);
        if (f == 1 || f == 2)
            *frame = (ls_frame){frame->atom_count, frame->atomic_numbers, .positions = frame->positions};
        if (f == 2) t->atoms[f].positions[1][0] += 20;
        assert_ok(ls_neighbours_find(&neighbours, frame, t->model->spec.r_max));
        assert_ok(ls_record_make(recorder, frame, &neighbours, NULL, &t->records[f]));
        t->listed[f] = &t->records[f];

        for (size_t k = 0; k < LS_FRAME_NUMBERS; k++)
            t->slopes[f][k] = ls_random_normal(&random);
        for (size_t k = 0; k < 3 * frame->atom_count; k++)
            t->force_slopes[f][k] = ls_random_normal(&random);
    }
    assert_true(small || t->records[4].rows[LS_CHUNK_ROWS] > 1);
    ls_neighbours_release(&neighbours);
    ls_recorder_destroy(recorder);
}

static size_t bytes_of(ls_dtype dtype, size_t count) {
    return ls_round_up(count * ls_dtype_size(dtype), LS_ALIGNMENT);
}

static void make_state(trial *t) {
    const ls_weights *weights = &t->model->weights;
    size_t *values = zeros(t, weights->parameter_count, sizeof *values), used = 0;
    size_t **gradients = zeros(t, weights->group_count, sizeof *gradients);
    t->sums = zeros(t, weights->derived_count, sizeof *t->sums);
    t->room_for_sums = zeros(t, weights->derived_count, sizeof *t->sums);
    t->first_terms = zeros(t, weights->derived_count, sizeof *t->first_terms);

    for (size_t p = 0; p < weights->parameter_count; p++) {
        values[p] = used;
        used += bytes_of(weights->parameters[p].dtype, weights->parameters[p].count);
    }
    for (size_t g = 0; g < weights->group_count; g++) {
        gradients[g] = zeros(t, LS_MAX_GROUP_PARAMETERS, sizeof **gradients);
        for (size_t k = 0; k < weights->groups[g].parameter_count; k++) {
            const ls_named_array *parameter = &weights->parameters[weights->groups[g].parameters[k]];
            gradients[g][k] = used;
            used += bytes_of(parameter->dtype, parameter->count);
        }
    }
    for (size_t d = 0; d < weights->derived_count; d++) {
        t->room_for_sums[d] = used;
        used += bytes_of(weights->derived[d].dtype, weights->derived[d].count);
    }

    assert_ok(ls_buffer_create(device, used, &t->state));
    t->places = (ls_device_places){t->state, values, t->sums, (const size_t *const *)gradients};
}

/* It takes the model, which has not been prepared: the device must not get its working weights from there.
 * Every other record is stored, and the rest are staged. */
static trial *start_trial(const ls_model_spec *spec, bool small, size_t wave_bytes) {
    trial *t = calloc(1, sizeof *t);
    assert_ok(ls_model_create(spec, &t->model));
    assert_ok(ls_evaluator_create(t->model, &t->evaluator));
    assert_ok(ls_device_executor_create(t->model, device, &t->executor));
    assert_ok(ls_device_executor_reserve(t->executor, (ls_device_budget){wave_bytes, 1 << 15}, 0));
    make_frames(t, small);
    make_state(t);
    for (size_t f = 0; f < t->count; f += 2)
        ls_device_store(t->executor, &t->records[f]);
    return t;
}

static void end_trial(trial *t) {
    for (size_t f = 0; f < t->count; f++)
        ls_record_release(&t->records[f]);
    ls_buffer_destroy(t->state);
    ls_device_executor_destroy(t->executor);
    ls_evaluator_destroy(t->evaluator);
    ls_model_destroy(t->model);
    ls_pool_release(&t->pool);
    free(t);
}

/* A sum of terms is exact, and so blind to the sign of a zero. */
static void assert_same(const char *name, ls_dtype dtype, const void *actual, const void *expected,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
        if (ls_real_get(dtype, actual, i) != ls_real_get(dtype, expected, i))
            fail_msg("%s[%zu] is %a on the device, and %a on the CPU", name, i, ls_real_get(dtype, actual, i),
                     ls_real_get(dtype, expected, i));
}

static const void *fetched(trial *t, const ls_buffer *buffer, size_t offset, ls_dtype dtype, size_t count) {
    void *values = zeros(t, count, ls_dtype_size(dtype));
    ls_buffer_download(values, buffer, offset, count * ls_dtype_size(dtype));
    assert_ok(ls_device_wait(device));
    return values;
}

static void check_prediction(trial *t, const ls_device_results *results, size_t f) {
    const ls_frame *frame = &t->atoms[f].frame;
    const ls_prediction actual = ls_device_prediction(results, f, t->records[f].volume);
    ls_prediction expected;
    assert_ok(ls_evaluate(t->evaluator, frame, &expected));

    assert_same("energies", LS_F64, actual.atom_energies, expected.atom_energies, frame->atom_count);
    assert_same("forces", LS_F64, actual.forces, expected.forces, 3 * frame->atom_count);
    assert_memory_equal(actual.forces, expected.forces, 3 * frame->atom_count * sizeof(double));
    assert_memory_equal(&actual.energy, &expected.energy, sizeof actual.energy);
    assert_memory_equal(actual.virial, expected.virial, sizeof actual.virial);
    assert_memory_equal(actual.stress, expected.stress, sizeof actual.stress);
}

/* After check_prediction(). */
static void check_terms(trial *t, const ls_wave *wave, const size_t *places, size_t f) {
    const ls_weights *weights = &t->model->weights;
    ls_loss_slopes slopes = {t->slopes[f][0], .forces = t->force_slopes[f]};
    memcpy(slopes.stress, t->slopes[f] + 1, sizeof slopes.stress);
    const void *const *terms;
    assert_ok(ls_evaluate_gradient(t->evaluator, &slopes, &terms));

    for (size_t d = 0; d < weights->derived_count; d++) {
        const ls_derived_tensor *tensor = &weights->derived[d];
        assert_int_equal(places[d] != LS_NOT_PLACED, terms[d] != NULL);
        if (!terms[d]) continue;
        const void *actual = fetched(t, wave->buffer, places[d], tensor->dtype, tensor->count);
        assert_same(tensor->name, tensor->dtype, actual, terms[d], tensor->count);
        if (f == 0) t->first_terms[d] = (void *)actual;
    }
}

static void send_slopes(const trial *t, const ls_wave *wave, size_t first) {
    ls_buffer_upload(wave->buffer, wave->slopes, t->slopes[first], wave->frame_count * sizeof *t->slopes);
    for (size_t f = first, at = wave->force_slopes; f < first + wave->frame_count; f++) {
        const size_t bytes = 3 * t->atoms[f].frame.atom_count * sizeof(double);
        ls_buffer_upload(wave->buffer, at, t->force_slopes[f], bytes);
        at += bytes;
    }
}

/* Returns the number of waves. */
static size_t check_frames(trial *t, bool for_gradient) {
    const size_t stride = t->model->weights.derived_count;
    size_t *places = zeros(t, t->count * stride, sizeof *places), waves = 0;
    ls_device_results results = {0};
    ls_wave wave;
    ls_evaluator_keep_for_gradient(t->evaluator, for_gradient);
    for (size_t f = 0; f < t->count; f++)
        assert_ok(ls_device_results_expect(&results, t->atoms[f].frame.atom_count));

    for (size_t first = 0; first < t->count; first += wave.frame_count, waves++) {
        assert_ok(ls_device_evaluate(t->executor, t->listed + first, t->count - first, for_gradient, &wave));
        ls_device_results_fetch(&results, &wave);
        if (for_gradient) {
            send_slopes(t, &wave, first);
            ls_device_find_terms(t->executor, t->listed + first, places + first * stride, stride);
        }
        assert_ok(ls_device_wait(device));

        for (size_t f = first; f < first + wave.frame_count; f++) {
            check_prediction(t, &results, f);
            if (for_gradient) check_terms(t, &wave, places + f * stride, f);
        }
    }
    ls_device_results_release(&results);
    return waves;
}

static void check_group(trial *t, size_t g) {
    const ls_weights *weights = &t->model->weights;
    const ls_weight_group *group = &weights->groups[g];
    const void *values[LS_MAX_GROUP_PARAMETERS];
    void *gradients[LS_MAX_GROUP_PARAMETERS];
    for (size_t k = 0; k < group->parameter_count; k++) {
        values[k] = weights->parameters[group->parameters[k]].values;
        gradients[k] = zeros(t, weights->parameters[group->parameters[k]].count, sizeof(double));
    }

    ls_model_pullback(t->model, g, values, (const void *const *)t->first_terms + group->first_derived,
                      gradients);
    for (size_t k = 0; k < group->parameter_count; k++) {
        const ls_named_array *parameter = &weights->parameters[group->parameters[k]];
        const void *actual =
            fetched(t, t->state, t->places.gradients[g][k], parameter->dtype, parameter->count);
        assert_same(parameter->name, parameter->dtype, actual, gradients[k], parameter->count);
        assert_memory_equal(actual, gradients[k], parameter->count * ls_dtype_size(parameter->dtype));
    }
}

/* A whole step from the model's present parameters. The first frame's terms stand for the sums. */
static size_t check_step(trial *t) {
    const ls_weights *weights = &t->model->weights;
    for (size_t p = 0; p < weights->parameter_count; p++)
        ls_buffer_upload(t->state, t->places.values[p], weights->parameters[p].values,
                         weights->parameters[p].count * ls_dtype_size(weights->parameters[p].dtype));
    memset(t->first_terms, 0, weights->derived_count * sizeof *t->first_terms);
    assert_ok(ls_device_prepare(t->executor, &t->places));
    const size_t waves = check_frames(t, true);

    for (size_t d = 0; d < weights->derived_count; d++) {
        t->sums[d] = t->first_terms[d] ? t->room_for_sums[d] : LS_NOT_PLACED;
        if (t->first_terms[d])
            ls_buffer_upload(t->state, t->sums[d], t->first_terms[d],
                             weights->derived[d].count * ls_dtype_size(weights->derived[d].dtype));
    }
    assert_ok(ls_device_pull_back(t->executor, &t->places));
    for (size_t g = 0; g < weights->group_count; g++)
        check_group(t, g);
    return waves;
}

static void check_model(const ls_model_spec *spec, bool small) {
    trial *t = start_trial(spec, small, ROOMY);
    draw_sharpened(t->model, 1, "edge_mlp.mlp.0.", 2);
    assert_int_equal(check_step(t), 1);

    draw_sharpened(t->model, 2, "edge_mlp.mlp.0.", 1);
    assert_ok(ls_device_use_host_weights(t->executor));
    check_frames(t, false);
    end_trial(t);
}

/* Each set of degrees has kernels of its own, and a CPU's OpenCL takes minutes to compile the highest. */
static void check_options(size_t most_degree) {
    ls_model_spec *spec;
    for (ls_dtype dtype = LS_F32; dtype <= LS_F64; dtype++)
        for (size_t index = 0; (spec = varied_spec(index, dtype)); index++) {
            limit_degrees(spec, most_degree);
            check_model(spec, false);
            free(spec);
        }
}

TEST(every_option_gives_the_bits_of_the_cpu) {
    check_options(1);
}

TEST(slow_so_does_every_degree) {
    check_options(LS_MAX_L);
}

/* Of l_max 1, with all that goes with a table. */
static ls_model_spec *plain_spec(void) {
    ls_model_spec *spec = varied_spec(1, LS_F32);
    spec->nequip = (ls_nequip_spec){4, 1, true, {3, 2}, 2, {1, 4, LS_SILU}, {0}};
    return spec;
}

/* With the degrees of the workload `medium`, whose kernels other tests need too. */
TEST(so_does_the_second_degree) {
    ls_model_spec *spec = plain_spec();
    spec->nequip.l_max = 2;
    spec->nequip.num_features[2] = 2;
    check_model(spec, false);
    free(spec);
}

TEST(so_does_a_mace_that_has_more_types_than_its_frames) {
    ls_model_spec *spec = mace_of_many_types(LS_F32);
    check_model(spec, false);
    free(spec);
}

/* Frames of eight atoms, each with so many types from some type on. */
static void replace_frames(trial *t, const size_t types[MOST_FRAMES][2]) {
    ls_recorder *recorder;
    ls_neighbours neighbours = {0};
    assert_ok(ls_recorder_create(t->model, &recorder));
    for (size_t f = 0; f < MOST_FRAMES; f++) {
        make_crystal(&t->atoms[f], 2, 2, 2, f);
        deal_types(&t->atoms[f], &t->model->spec, types[f][0], types[f][1]);
        assert_ok(ls_neighbours_find(&neighbours, &t->atoms[f].frame, t->model->spec.r_max));
        assert_ok(ls_record_make(recorder, &t->atoms[f].frame, &neighbours, NULL, &t->records[f]));
    }
    ls_neighbours_release(&neighbours);
    ls_recorder_destroy(recorder);
}

/* Some tables have stepped aside. Two frames share six types, the next needs others, two have too many for
 * tables, and the last needs tables that have given way. */
TEST(a_wave_ends_where_its_frames_need_other_tables_by_pair) {
    ls_model_spec *spec = mace_of_many_types(LS_F32);
    trial *t = start_trial(spec, false, ROOMY);
    sharpen_until_some_pairs_have_no_table(t->model);
    assert_ok(ls_device_use_host_weights(t->executor));
    assert_int_equal(check_frames(t, false), 1);

    replace_frames(t, (const size_t[MOST_FRAMES][2]){{0, 4}, {2, 4}, {5, 3}, {0, 7}, {0, 8}, {0, 2}});
    assert_int_equal(check_frames(t, false), 4);
    end_trial(t);
    free(spec);
}

/* The levels rise and fall, and the tables step aside and come back. */
TEST(tables_take_the_levels_of_the_cpu_whatever_came_before) {
    static const double sharpnesses[] = {0.5, 12, 1, 60, 4};
    ls_model_spec *spec = plain_spec();
    trial *t = start_trial(spec, true, ROOMY);
    size_t levels[LS_COUNT(sharpnesses)];
    for (size_t k = 0; k < LS_COUNT(sharpnesses); k++) {
        draw_sharpened(t->model, 1, "edge_mlp.mlp.0.", sharpnesses[k]);
        levels[k] = t->model->cpu.radials[0].table.level;
        check_step(t);
    }

    assert_true(levels[0] < levels[1] && levels[1] < LS_TABLE_LEVELS && levels[2] < levels[1]);
    assert_int_equal(levels[3], LS_TABLE_LEVELS);
    end_trial(t);
    free(spec);
}

static size_t bytes_for_largest_frame(const ls_model_spec *spec) {
    trial *t = start_trial(spec, false, ROOMY);
    size_t bytes;
    assert_ok(ls_device_wave_bytes(t->executor, t->records[4].rows, true, &bytes));
    end_trial(t);
    return bytes;
}

TEST(a_batch_that_does_not_fit_runs_in_waves_and_a_frame_is_refused) {
    ls_model_spec *spec = plain_spec();
    const size_t least = bytes_for_largest_frame(spec);
    trial *t = start_trial(spec, false, least);
    draw_sharpened(t->model, 1, "edge_mlp.mlp.0.", 0.1);
    assert_int_equal(check_step(t), 3);
    end_trial(t);

    t = start_trial(spec, false, least - 1);
    assert_fails(ls_device_evaluate(t->executor, t->listed + 4, 1, true, &(ls_wave){0}), LS_ERR_MEMORY,
                 "50 atoms need");
    end_trial(t);
    free(spec);
}

/* Returns the number of waves. */
static size_t check_lean(size_t layers, bool small) {
    ls_model_spec *spec = plain_spec();
    spec->nequip.num_layers = layers;
    setenv("LS_LARGE_FRAME_MB", "0", true);
    trial *t = start_trial(spec, small, ROOMY);
    unsetenv("LS_LARGE_FRAME_MB");
    draw_sharpened(t->model, 2, "edge_mlp.mlp.0.", 1);
    assert_ok(ls_device_use_host_weights(t->executor));
    const size_t waves = check_frames(t, false);
    end_trial(t);
    free(spec);
    return waves;
}

TEST(a_lean_wave_is_one_frame_with_the_same_bits) {
    assert_int_equal(check_lean(4, false), MOST_FRAMES);
}

/* For Oclgrind too, but it has so many launches that it takes minutes there. */
TEST(slow_lean_wave_to_simulate) {
    assert_true(check_lean(2, true) > 0);
}

/* What a device would allocate, which needs none to tell. */
static size_t lean_bytes(const ls_model *model, bool is_given_graph, const size_t rows[LS_ROW_KINDS]) {
    ls_wave_plan plan = {.is_given_graph = is_given_graph, .is_lean = true, .reads_only_tables = true};
    ls_model_layout layout;
    assert_ok(ls_wave_plan_start(&plan, model, &model->routines.forces));
    assert_ok(ls_model_lay_out(&plan.pool, model, &layout));
    assert_ok(ls_wave_plan_make(&plan, &layout));
    const size_t foreseen = ls_wave_plan_bytes(&plan, rows);

    memcpy(plan.capacity, rows, sizeof plan.capacity);
    assert_ok(ls_wave_plan_make(&plan, &layout));
    assert_in_range(plan.arena.used, foreseen - foreseen / 100, foreseen);
    ls_wave_plan_release(&plan);
    return foreseen;
}

/* The workloads `periodic` and `medium`, in silicon. */
TEST(a_lean_wave_takes_8_and_20_kb_an_atom) {
    enum { ATOMS = 100000, LIST_BYTES = 600 }; /* 20 candidates an atom, with their sides */
    const size_t room = ATOMS + ATOMS / 64;
    const size_t rows[LS_ROW_KINDS] = {
        [LS_FRAME_ROWS] = 1, [LS_ATOM_ROWS] = room, [LS_PAIR_ROWS] = 14 * room, [LS_EDGE_ROWS] = 28 * room};
    for (size_t l_max = 1; l_max <= 2; l_max++) {
        ls_model_spec *spec = default_spec(LS_F32, (const char *[]){"Si", NULL});
        spec->nequip = (ls_nequip_spec){4, l_max, true, {32, 32, 32}, 32, {2, 64, LS_SILU}, {0}};
        spec->zbl.units = LS_ZBL_METAL;
        ls_model *model;
        assert_ok(ls_model_create(spec, &model));
        assert_in_range(lean_bytes(model, true, rows) / ATOMS + LIST_BYTES, 1, l_max == 1 ? 8000 : 20000);
        assert_in_range(lean_bytes(model, false, rows) / ATOMS, 1, l_max == 1 ? 8000 : 20000);
        ls_model_destroy(model);
        free(spec);
    }
}

/* These three are for Oclgrind, and between them have every kind of job. */
TEST(slow_to_simulate_nequip) {
    ls_model_spec *spec = plain_spec();
    spec->nequip.num_layers = 2;
    check_model(spec, true);
    spec->dtype = LS_F64;
    check_model(spec, true);
    free(spec);
}

TEST(slow_to_simulate_allegro) {
    ls_model_spec *spec = varied_spec(5, LS_F32);
    spec->allegro = (ls_allegro_spec){
        2, 1, true, true, 4, 2, {1, 4, LS_SILU}, {1, 4, LS_SILU}, {1, 3, LS_TANH}, 4, LS_EMBED_BESSEL, 0, 0};
    check_model(spec, true);
    free(spec);
}

TEST(slow_to_simulate_mace) {
    ls_model_spec *spec = mace_of_many_types(LS_F64);
    spec->mace.num_layers = 1;
    spec->mace.first_block = LS_MACE_RESIDUAL;
    spec->mace.radial_mlp.depth = 0;
    check_model(spec, true);
    free(spec);
}

/* The argument says which tests to run. With none, that is all but the slow ones. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slow_to_simulate_nequip),
        cmocka_unit_test(slow_to_simulate_allegro),
        cmocka_unit_test(slow_to_simulate_mace),
        cmocka_unit_test(slow_lean_wave_to_simulate),
        cmocka_unit_test(tables_take_the_levels_of_the_cpu_whatever_came_before),
        cmocka_unit_test(a_batch_that_does_not_fit_runs_in_waves_and_a_frame_is_refused),
        cmocka_unit_test(a_lean_wave_is_one_frame_with_the_same_bits),
        cmocka_unit_test(a_lean_wave_takes_8_and_20_kb_an_atom),
        cmocka_unit_test(every_option_gives_the_bits_of_the_cpu),
        cmocka_unit_test(so_does_the_second_degree),
        cmocka_unit_test(so_does_a_mace_that_has_more_types_than_its_frames),
        cmocka_unit_test(a_wave_ends_where_its_frames_need_other_tables_by_pair),
        cmocka_unit_test(slow_so_does_every_degree),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("slow_*");
    device = open_test_device();
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ls_device_close(device);
    return failures;
}

/* The memory of large frames, under a real limit on this process's address space. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "atoms/estimate.h"
#include "lockstep/potential.h"
#include "potential/file/model_file.h"
#include "support/models.h"

/* The first atoms of a diamond lattice of silicon, in a cube of whole cells. It has 14 pairs an atom
 * within 5. */
static ls_frame silicon(ls_pool *pool, size_t atoms) {
    static const double sites[4][3] = {{0, 0, 0}, {0, 2, 2}, {2, 0, 2}, {2, 2, 0}}, lattice = 5.43;
    size_t side = 1;
    while (8 * side * side * side < atoms)
        side++;

    uint8_t *numbers = ls_pool_alloc(pool, atoms, 1);
    double(*positions)[3] = ls_pool_alloc(pool, atoms, sizeof *positions);
    memset(numbers, 14, atoms);
    for (size_t atom = 0; atom < atoms; atom++)
        for (size_t d = 0, cell = atom / 8; d < 3; d++, cell /= side)
            positions[atom][d] =
                lattice * ((double)(cell % side) + (sites[atom % 8 / 2][d] + (double)(atom % 2)) / 4);

    const double length = lattice * (double)side;
    return (ls_frame){.atom_count = atoms,
                      .atomic_numbers = numbers,
                      .positions = *positions,
                      .cell = {{length}, {0, length}, {0, 0, length}},
                      .periodic = {true, true, true}};
}

/* As bench/workloads/periodic.yaml and medium.yaml. */
static ls_model *workload(size_t l_max) {
    ls_model_spec *spec = default_spec(LS_F32, (const char *[]){"Si", NULL});
    spec->r_max = 5;
    spec->zbl.units = LS_ZBL_METAL;
    spec->nequip.l_max = l_max;
    spec->nequip.radial_mlp = (ls_mlp_spec){2, 64, LS_SILU};
    ls_model *model;
    assert_ok(ls_model_create(spec, &model));
    ls_model_draw(model, 1);
    ls_model_prepare_all(model);
    free(spec);
    return model;
}

static size_t bytes_in_status(const char *key) {
    size_t kilobytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0) kilobytes = strtoull(line + strlen(key), NULL, 10);
    fclose(status);
    return 1024 * kilobytes;
}

static void allow_only(size_t bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = bytes_in_status("VmSize:") + bytes;
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
}

static int lift_limit(void **state) {
    (void)state;
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_AS, &limit);
}

static double number_after(const char *words) {
    const char *found = strstr(ls_last_error(), words);
    assert_non_null(found);
    return strtod(found + strlen(words), NULL);
}

TEST(a_sample_of_atoms_tells_the_pairs) {
    ls_pool pool = {0};
    ls_frame frame = silicon(&pool, 27000);
    assert_near((double)ls_estimate_pairs(&frame, 5) / (14 * 27000), 1, 0.02); /* four standard errors */

    /* A third of the atoms are a gas with no neighbours, in no cell. */
    ls_neighbours list = {0};
    memset(frame.periodic, 0, sizeof frame.periodic);
    for (size_t atom = 0; atom < frame.atom_count; atom += 3)
        ((double *)frame.positions)[3 * atom] = -10.0 * (double)(atom + 1);
    assert_ok(ls_neighbours_find(&list, &frame, 5));
    assert_near((double)ls_estimate_pairs(&frame, 5) / (double)list.count, 1, 0.03);
    ls_neighbours_release(&list);
    ls_pool_release(&pool);
}

TEST(forces_take_8_and_20_kb_an_atom_and_too_many_atoms_are_refused_before_the_search) {
    enum { ATOMS = 8 * 32 * 32 * 32, ALLOWED = 60000000 }; /* their pairs alone would take 176 MB */
    ls_pool pool = {0};
    const ls_frame frame = silicon(&pool, ATOMS);
    for (size_t l_max = 1; l_max <= 2; l_max++) {
        ls_model *model = workload(l_max);
        ls_evaluator *evaluator;
        ls_prediction prediction;
        assert_ok(ls_evaluator_create(model, &evaluator));
        ls_evaluator_keep_for_gradient(evaluator, false);

        allow_only(ALLOWED);
        assert_fails(ls_evaluate(evaluator, &frame, &prediction), LS_ERR_MEMORY, "262144 atoms need");
        assert_in_range(1e6 * number_after("need ") / ATOMS, 1, l_max == 1 ? 8000 : 20000);
        lift_limit(NULL);
        ls_evaluator_destroy(evaluator);
        ls_model_destroy(model);
    }
    ls_pool_release(&pool);
}

TEST(a_workspace_refuses_them_before_the_search_too) {
    enum { ATOMS = 8 * 32 * 32 * 32, ALLOWED = 60000000 };
    ls_pool pool = {0};
    const ls_frame frame = silicon(&pool, ATOMS);
    ls_atoms atoms = {sizeof atoms, ATOMS, .species = ls_pool_alloc(&pool, ATOMS, sizeof(int32_t)),
                      .positions = frame.positions, .periodic = {true, true, true}};
    memcpy(atoms.cell, frame.cell, sizeof atoms.cell);

    ls_model *model = workload(1);
    ls_potential *potential;
    ls_workspace *workspace;
    ls_workspace_options options = LS_WORKSPACE_DEFAULTS;
    ls_results results = LS_RESULTS_DEFAULTS;
    options.device = "cpu";
    assert_ok(ls_model_save(model, scratch_path("model")));
    assert_ok(ls_potential_load(scratch_path("model"), &potential));
    assert_ok(ls_workspace_create(potential, &options, &workspace));

    allow_only(ALLOWED);
    assert_fails(ls_workspace_evaluate(workspace, &atoms, &results), LS_ERR_MEMORY, "would fit");
    assert_int_equal(ls_workspace_search_count(workspace), 0);
    ls_workspace_destroy(workspace);
    ls_potential_destroy(potential);
    ls_model_destroy(model);
    ls_pool_release(&pool);
}

static void check_named_size(bool for_gradient) {
    ls_pool pool = {0};
    ls_model *model = workload(1);
    ls_evaluator *evaluator;
    ls_prediction prediction;
    const void *const *derived;
    const ls_frame large = silicon(&pool, 64000);
    assert_ok(ls_evaluator_create(model, &evaluator));
    ls_evaluator_keep_for_gradient(evaluator, for_gradient);

    allow_only(150000000);
    assert_fails(ls_evaluate(evaluator, &large, &prediction), LS_ERR_MEMORY, "would fit");
    const size_t named = (size_t)number_after("about ");
    const ls_frame fitting = silicon(&pool, named), twice = silicon(&pool, 2 * named);
    assert_ok(ls_evaluate(evaluator, &fitting, &prediction));
    if (for_gradient) assert_ok(ls_evaluate_gradient(evaluator, &(ls_loss_slopes){.energy = 1}, &derived));
    ls_evaluator_shrink(evaluator);
    assert_fails(ls_evaluate(evaluator, &twice, &prediction), LS_ERR_MEMORY, "would fit");
    lift_limit(NULL);
    ls_evaluator_destroy(evaluator);
    ls_model_destroy(model);
    ls_pool_release(&pool);
}

TEST(the_size_that_a_refusal_names_does_fit) {
    check_named_size(false);
    check_named_size(true);
}

TEST(a_bad_size_for_large_frames_is_refused) {
    ls_model *model = workload(1);
    setenv("LS_LARGE_FRAME_MB", "-1", 1);
    assert_fails(ls_evaluator_create(model, &(ls_evaluator *){0}), LS_ERR_INPUT, "LS_LARGE_FRAME_MB is '-1'");
    unsetenv("LS_LARGE_FRAME_MB");
    ls_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_of_atoms_tells_the_pairs),
        cmocka_unit_test_teardown(
            forces_take_8_and_20_kb_an_atom_and_too_many_atoms_are_refused_before_the_search, lift_limit),
        cmocka_unit_test_teardown(a_workspace_refuses_them_before_the_search_too, lift_limit),
        cmocka_unit_test_teardown(the_size_that_a_refusal_names_does_fit, lift_limit),
        cmocka_unit_test(a_bad_size_for_large_frames_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* lockstep/potential.h, through the shared library. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "lockstep/potential.h"
#include "potential/file/model_file.h"
#include "support/models.h"

enum { ATOMS = CRYSTAL_CAPACITY, MOST_PAIRS = 8000, ONE_LAYER = 0, NEQUIP = 1, ALLEGRO = 5 };

typedef struct {
    ls_potential *potential;
    ls_workspace *workspace;
    crystal crystal;
    int32_t numbers[ATOMS], species[ATOMS];
    ls_atoms atoms;
} rig;

typedef struct {
    double energy, virial[3][3], atom_energies[ATOMS], forces[ATOMS][3], atom_virials[ATOMS][3][3];
} outcome;

static ls_potential *load(ls_model_spec *spec) {
    const char *path = scratch_path("model.safetensors");
    ls_model *model = drawn_model(spec, 1);
    ls_potential *potential;
    assert_ok(ls_model_save(model, path));
    assert_ok(ls_potential_load(path, &potential));
    ls_model_destroy(model);
    free(spec);
    return potential;
}

static void start(rig *r, size_t varied, size_t nx, size_t ny, size_t nz) {
    r->potential = load(varied_spec(varied, LS_F64));
    assert_ok(ls_workspace_create(r->potential, NULL, &r->workspace));
    make_crystal(&r->crystal, nx, ny, nz, varied);
    r->atoms = (ls_atoms){sizeof(ls_atoms), nx * ny * nz, r->numbers, .positions = r->crystal.frame.positions,
                          .periodic = {true, true, true}};
    memcpy(r->atoms.cell, r->crystal.frame.cell, sizeof r->atoms.cell);
    for (size_t atom = 0; atom < r->atoms.atom_count; atom++) {
        r->numbers[atom] = r->crystal.atomic_numbers[atom];
        r->species[atom] = ls_potential_species_of_element(r->potential, r->numbers[atom]);
    }
}

static void stop(rig *r) {
    ls_workspace_destroy(r->workspace);
    ls_potential_destroy(r->potential);
}

/* Of `atoms`, or else of `domain`. */
static ls_status evaluate(ls_workspace *workspace, const ls_atoms *atoms, const ls_domain *domain,
                          outcome *out) {
    *out = (outcome){0};
    ls_results results = {sizeof results, out->atom_energies, (double *)out->forces,
                          .atom_virials = (double *)out->atom_virials};
    LS_CHECK(atoms ? ls_workspace_evaluate(workspace, atoms, &results)
                   : ls_workspace_evaluate_domain(workspace, domain, &results));
    out->energy = results.energy;
    memcpy(out->virial, results.virial, sizeof out->virial);
    return LS_OK;
}

TEST(a_model_describes_itself) {
    ls_model_spec *spec = varied_spec(NEQUIP, LS_F32);
    snprintf(spec->energy_unit, sizeof spec->energy_unit, "kcal/mol");
    spec->type_of_element[16] = 2;
    ls_potential *potential = load(spec);
    int32_t species;
    double factor;
    assert_int_equal(ls_potential_species_count(potential), 3);
    assert_string_equal(ls_potential_species_name(potential, 1), "C");
    assert_null(ls_potential_species_name(potential, 3));
    assert_int_equal(ls_potential_species_element(potential, 2), 8);
    assert_int_equal(ls_potential_species_of_element(potential, 16), 2);
    assert_int_equal(ls_potential_species_of_element(potential, 500), -1);
    assert_near(ls_potential_species_mass(potential, 1), 12.011, 0);
    assert_near(ls_potential_species_mass(potential, 2), 0, 0);
    assert_ok(ls_potential_find_species(potential, "O", &species));
    assert_int_equal(species, 2);
    assert_fails(ls_potential_find_species(potential, "N", &species), LS_ERR_INPUT, "\"N\"; it has H C O");
    assert_near(ls_potential_cutoff(potential), 3.2, 0);
    assert_int_equal(ls_potential_precision(potential), LS_F32);
    assert_ok(ls_potential_energy_in_ev(potential, &factor));
    assert_near(1 / factor, 23.060548, 1e-6);
    assert_true(ls_potential_exchange_size(potential) > 0);
    ls_potential_destroy(potential);

    spec = varied_spec(ALLEGRO, LS_F64);
    snprintf(spec->energy_unit, sizeof spec->energy_unit, "furlongs");
    potential = load(spec);
    assert_fails(ls_potential_energy_in_ev(potential, &factor), LS_ERR_INPUT, "furlongs");
    assert_int_equal(ls_potential_exchange_size(potential), 0);
    ls_potential_destroy(potential);
    assert_fails(ls_potential_load(scratch_path("absent"), &potential), LS_ERR_INPUT, "absent");
    assert_null(potential);
}

static void check_frame(ls_model *model, ls_evaluator *evaluator) {
    static size_t varied;
    rig r;
    outcome got;
    kept_prediction wanted;
    start(&r, varied++, 3, 2, 2);

    ls_potential *potential;
    ls_workspace *workspace;
    assert_ok(ls_model_save(model, scratch_path("given")));
    assert_ok(ls_potential_load(scratch_path("given"), &potential));
    assert_ok(ls_workspace_create(potential, NULL, &workspace));

    predict(evaluator, &r.crystal.frame, &wanted);
    assert_ok(evaluate(workspace, &r.atoms, NULL, &got));
    assert_near(got.energy, wanted.energy, 0);
    assert_memory_equal(got.forces, wanted.forces, sizeof got.forces);

    for (size_t k = 0; k < 9; k++) {
        double sum = 0;
        for (size_t atom = 0; atom < ATOMS; atom++)
            sum += got.atom_virials[atom][k / 3][k % 3];
        assert_near(sum, -wanted.stress[k / 3][k % 3] * ls_frame_volume(&r.crystal.frame), 1e-10);
        assert_near(sum, got.virial[k / 3][k % 3], 1e-10);
    }

    ls_workspace_destroy(workspace);
    ls_potential_destroy(potential);
    stop(&r);
}

TEST(a_frame_gives_what_training_predicts) {
    for_each_varied_model(LS_F64, check_frame);
}

enum { STEPS = 12 };

typedef struct {
    const rig *rig;
    ls_workspace_options options;
    outcome steps[STEPS];
    size_t searches;
    ls_status status;
} trajectory;

static void *follow(void *context) {
    trajectory *run = context;
    crystal moving = run->rig->crystal;
    ls_atoms atoms = run->rig->atoms;
    atoms.positions = (double *)moving.positions;
    ls_workspace *workspace;
    run->status = ls_workspace_create(run->rig->potential, &run->options, &workspace);
    for (size_t step = 0; step < STEPS && run->status == LS_OK; step++) {
        run->status = evaluate(workspace, &atoms, NULL, &run->steps[step]);
        for (size_t atom = 0; atom < ATOMS; atom++)
            moving.positions[atom][atom % 3] += 0.06 * sin((double)atom);
        run->searches = ls_workspace_search_count(workspace);
    }
    ls_workspace_destroy(workspace);
    return NULL;
}

TEST(callers_share_a_model_and_neither_threads_nor_skin_change_a_bit) {
    static trajectory runs[3];
    for (size_t varied = NEQUIP; varied <= ALLEGRO; varied += ALLEGRO - NEQUIP) {
        rig r;
        start(&r, varied, 5, 4, 4);
        pthread_t threads[LS_COUNT(runs)];
        for (size_t k = 0; k < LS_COUNT(runs); k++) {
            runs[k] = (trajectory){
                &r,
                .options = {.size = sizeof(ls_workspace_options), .threads = k + 1, .skin = 0.5 * (double)k}};
            assert_int_equal(pthread_create(&threads[k], NULL, follow, &runs[k]), 0);
        }
        for (size_t k = 0; k < LS_COUNT(runs); k++) {
            assert_int_equal(pthread_join(threads[k], NULL), 0);
            assert_int_equal(runs[k].status, LS_OK);
            assert_memory_equal(runs[k].steps, runs[0].steps, sizeof runs[0].steps);
        }
        assert_int_equal(runs[0].searches, STEPS);
        assert_in_range(runs[2].searches, 3, 4);
        stop(&r);
    }
}

static int32_t pairs[MOST_PAIRS][2];
static double vectors[MOST_PAIRS][3];

/* The crystal's pairs, out to past the cutoff. */
static ls_domain list_of(const rig *r, bool full) {
    ls_neighbours list = {0};
    assert_ok(ls_neighbours_find(&list, &r->crystal.frame, 4));
    size_t count = 0;
    for (size_t p = 0; p < list.count; p++)
        for (size_t end = full ? 0 : p % 2; end <= (full ? 1 : p % 2); end++, count++) {
            assert_true(count < MOST_PAIRS);
            pairs[count][end] = list.pairs[p].first;
            pairs[count][1 - end] = list.pairs[p].second;
            for (size_t c = 0; c < 3; c++)
                vectors[count][c] = (end ? -1 : 1) * list.pairs[p].vector[c];
        }
    ls_neighbours_release(&list);
    return (ls_domain){sizeof(ls_domain), r->atoms.atom_count, 0,           r->species, count,
                       (int32_t *)pairs,  (double *)vectors,   .full = full};
}

TEST(a_half_or_full_list_gives_the_frame) {
    for (size_t trial = 0; trial < 4; trial++) {
        rig r;
        outcome wanted, got;
        start(&r, trial % 2 ? NEQUIP : ALLEGRO, 3, 1, 2); /* so thin that atoms see their own images */
        const ls_domain domain = list_of(&r, trial / 2);
        assert_ok(evaluate(r.workspace, &r.atoms, NULL, &wanted));
        assert_ok(evaluate(r.workspace, NULL, &domain, &got));
        assert_near(largest_error(LS_F64, &got, (double *)&wanted, sizeof got / sizeof(double)), 0, 1e-11);
        stop(&r);
    }
}

static int32_t places[MOST_PAIRS][2];
static double points[2 * MOST_PAIRS][3];

/* The same list from positions: each pair gets the origin and its vector, so that no bit is lost. */
static ls_domain with_positions(ls_domain domain) {
    for (size_t p = 0; p < domain.pair_count; p++) {
        places[p][0] = (int32_t)(2 * p + 1);
        places[p][1] = (int32_t)(2 * p);
        memcpy(points[2 * p], vectors[p], sizeof vectors[p]);
        memset(points[2 * p + 1], 0, sizeof vectors[p]);
    }

    domain.vectors = NULL;
    domain.position_count = 2 * domain.pair_count;
    domain.positions = (double *)points;
    domain.places = (int32_t *)places;
    return domain;
}

TEST(positions_stand_for_vectors_and_a_list_that_is_the_same_is_not_read_again) {
    rig r;
    outcome wanted[2], got;
    start(&r, NEQUIP, 3, 1, 2);
    const ls_domain listed = list_of(&r, true);
    assert_ok(evaluate(r.workspace, NULL, &listed, &wanted[0]));
    ls_domain placed = with_positions(listed);
    for (size_t k = 0; k < 3 * listed.pair_count; k++)
        vectors[k / 3][k % 3] *= 0.9; /* which brings more pairs within the cutoff */
    assert_ok(evaluate(r.workspace, NULL, &listed, &wanted[1]));

    placed.same_pairs = true; /* wrongly, but the counts tell */
    assert_ok(evaluate(r.workspace, NULL, &placed, &got));
    assert_memory_equal(&got, &wanted[0], sizeof got);

    with_positions(listed);
    places[0][1] = -1;
    assert_ok(evaluate(r.workspace, NULL, &placed, &got));
    assert_memory_equal(&got, &wanted[1], sizeof got);
    placed.same_pairs = false;
    assert_fails(evaluate(r.workspace, NULL, &placed, &got), LS_ERR_ARG, "places[0]");
    stop(&r);
}

enum { SPLIT_ATOMS = 16 };

/* Adds the results of the domain that owns half of the atoms, from `first` on. The others are its ghosts. */
static void add_half(const rig *r, size_t first, outcome *sum) {
    const size_t count = SPLIT_ATOMS;
    ls_domain domain = list_of(r, false);
    int32_t species[ATOMS];
    for (size_t row = 0; row < count; row++)
        species[row] = r->species[(first + row) % count];
    for (size_t k = 0; k < 2 * domain.pair_count; k++)
        pairs[k / 2][k % 2] = (int32_t)(((size_t)pairs[k / 2][k % 2] + count - first) % count);
    domain.species = species;
    domain.owned_count = domain.ghost_count = count / 2;
    outcome part;
    assert_ok(evaluate(r->workspace, NULL, &domain, &part));
    sum->energy += part.energy;
    for (size_t k = 0; k < 3 * count; k++)
        sum->forces[(first + k / 3) % count][k % 3] += part.forces[k / 3][k % 3];
}

TEST(models_that_exchange_nothing_take_ghosts_without_an_exchange) {
    for (size_t varied = ONE_LAYER; varied <= ALLEGRO; varied += ALLEGRO - ONE_LAYER) {
        rig r;
        outcome wanted, got = {0};
        start(&r, varied, SPLIT_ATOMS / 4, 2, 2);
        assert_int_equal(ls_potential_exchange_size(r.potential), 0);
        assert_ok(evaluate(r.workspace, &r.atoms, NULL, &wanted));
        add_half(&r, 0, &got);
        add_half(&r, SPLIT_ATOMS / 2, &got);
        assert_near(got.energy, wanted.energy, 1e-11);
        assert_near(largest_error(LS_F64, got.forces, (double *)wanted.forces, 3 * r.atoms.atom_count), 0,
                    1e-11);
        stop(&r);
    }
}

static ls_status fail_to_exchange(void *calls, __attribute__((unused)) bool reverse,
                                  __attribute__((unused)) ls_dtype dtype, __attribute__((unused)) void *rows,
                                  __attribute__((unused)) size_t width) {
    ++*(int *)calls;
    return LS_ERR_COMM;
}

static ls_status barge_in(void *context, __attribute__((unused)) bool reverse,
                          __attribute__((unused)) ls_dtype dtype, __attribute__((unused)) void *rows,
                          __attribute__((unused)) size_t width) {
    rig *r = context;
    outcome out;
    assert_fails(evaluate(r->workspace, &r->atoms, NULL, &out), LS_ERR_ARG, "in use");
    return LS_ERR_COMM;
}

TEST(a_workspace_refuses_a_second_caller_while_it_evaluates) {
    rig r;
    outcome out;
    start(&r, NEQUIP, 2, 2, 2);
    ls_domain domain = list_of(&r, false);
    domain.exchange = barge_in;
    domain.exchange_context = &r;
    assert_int_equal(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_COMM);
    assert_ok(evaluate(r.workspace, &r.atoms, NULL, &out));
    stop(&r);
}

TEST(bad_domains_are_refused) {
    rig r;
    outcome out;
    int calls = 0;
    start(&r, NEQUIP, 2, 2, 2);
    ls_domain domain = list_of(&r, false);
    pairs[3][1] = 8;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_ARG, "pairs[3]");
    pairs[3][1] = -1;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_ARG, "pairs[3]");
    domain = list_of(&r, false);
    vectors[2][1] = NAN;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_INPUT, "vectors[2]");
    memset(vectors[2], 0, sizeof vectors[2]);
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_INPUT, "same spot");
    domain = with_positions(domain);
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_INPUT,
                 "positions[4] are on the same spot");
    points[2][0] = INFINITY;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_INPUT, "to positions[2] is (inf");
    domain.vectors = (double *)vectors;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_ARG, "either vectors or positions");

    domain = list_of(&r, false);
    domain.inner_count = 9;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_ARG, "inner_count is 9");
    domain = list_of(&r, false);
    domain.owned_count = domain.ghost_count = 4;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_ARG, "no exchange");
    domain.exchange = fail_to_exchange;
    domain.exchange_context = &calls;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_COMM, "exchange");
    assert_int_equal(calls, 1);
    r.species[7] = 3;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_INPUT, "atom 8 has the species 3");
    domain.ghost_count = SIZE_MAX;
    assert_fails(evaluate(r.workspace, NULL, &domain, &out), LS_ERR_INPUT, "limit");
    stop(&r);
}

TEST(bad_frames_are_refused_and_leave_the_workspace_usable) {
    rig r;
    outcome before, out;
    start(&r, NEQUIP, 2, 2, 2);
    assert_ok(evaluate(r.workspace, &r.atoms, NULL, &before));
    const rig good = r;
    r.numbers[1] = 7;
    assert_fails(evaluate(r.workspace, &r.atoms, NULL, &out), LS_ERR_INPUT, "atom 2 is N");
    r.numbers[1] = -4;
    assert_fails(evaluate(r.workspace, &r.atoms, NULL, &out), LS_ERR_INPUT, "atomic number -4");
    r = good;
    r.crystal.positions[2][0] = NAN;
    assert_fails(evaluate(r.workspace, &r.atoms, NULL, &out), LS_ERR_INPUT, "atom 3 has the coordinate");
    memcpy(r.crystal.positions[2], r.crystal.positions[0], sizeof(double[3]));
    assert_fails(evaluate(r.workspace, &r.atoms, NULL, &out), LS_ERR_INPUT, "atoms 1 and 3");
    r = good;
    r.atoms.cell[1][1] = NAN;
    assert_fails(evaluate(r.workspace, &r.atoms, NULL, &out), LS_ERR_INPUT, "cell vector 2");
    r = good;
    r.atoms.species = r.species;
    assert_fails(evaluate(r.workspace, &r.atoms, NULL, &out), LS_ERR_ARG, "either");
    r.atoms.atomic_numbers = NULL;
    assert_fails(ls_workspace_evaluate(r.workspace, &r.atoms, &(ls_results){0}), LS_ERR_ARG, "_DEFAULTS");
    assert_ok(evaluate(r.workspace, &r.atoms, NULL, &out));
    assert_memory_equal(&out, &before, sizeof out);
    assert_ok(evaluate(r.workspace, &(ls_atoms)LS_ATOMS_DEFAULTS, NULL, &out));
    assert_near(out.energy, 0, 0);

    ls_workspace *other;
    ls_workspace_options options = {sizeof options, .threads = 0};
    assert_fails(ls_workspace_create(r.potential, &options, &other), LS_ERR_ARG, "threads is 0");
    options = (ls_workspace_options){sizeof options, 1, .skin = NAN};
    assert_fails(ls_workspace_create(r.potential, &options, &other), LS_ERR_ARG, "skin");
    stop(&r);
}

TEST(results_that_overflow_are_refused) {
    ls_model_spec *spec = varied_spec(NEQUIP, LS_F64);
    spec->shifts = (ls_per_type){1, {1e308}};
    rig r;
    outcome out;
    start(&r, NEQUIP, 2, 2, 2);
    stop(&r);
    r.potential = load(spec);
    assert_ok(ls_workspace_create(r.potential, NULL, &r.workspace));
    assert_fails(evaluate(r.workspace, &r.atoms, NULL, &out), LS_ERR_NUMERIC, "not finite");
    stop(&r);
}

TEST(only_a_committee_has_a_spread_and_a_program_of_the_first_release_gets_none) {
    rig r;
    double spreads[ATOMS];
    start(&r, ALLEGRO, 2, 2, 2);
    ls_results results = LS_RESULTS_DEFAULTS;
    results.forces_std = spreads;
    assert_ok(ls_workspace_evaluate(r.workspace, &r.atoms, &results));
    assert_true(isnan(spreads[7]) && isnan(results.max_forces_std) && isnan(results.energy_std));
    stop(&r);

    assert_ok(ls_potential_load(FIXTURES "/formats/committee-v2.safetensors", &r.potential));
    assert_ok(ls_workspace_create(r.potential, NULL, &r.workspace));
    assert_int_equal(ls_potential_member_count(r.potential), 2);
    assert_ok(ls_workspace_evaluate(r.workspace, &r.atoms, &results));
    const ls_results whole = results;
    assert_true(spreads[7] > 0 && whole.max_forces_std >= spreads[7] && whole.energy_std > 0);

    const ls_domain domain = list_of(&r, false);
    assert_ok(ls_workspace_evaluate_domain(r.workspace, &domain, &results));
    assert_near(results.max_forces_std, whole.max_forces_std,
                1e-5); /* float32, with pairs in another order */
    assert_true(isnan(results.energy_std));

    results = (ls_results){offsetof(ls_results, forces_std), .max_forces_std = -1};
    assert_ok(ls_workspace_evaluate(r.workspace, &r.atoms, &results));
    assert_near(results.energy, whole.energy, 0);
    assert_near(results.max_forces_std, -1, 0);
    stop(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_describes_itself),
        cmocka_unit_test(a_frame_gives_what_training_predicts),
        cmocka_unit_test(callers_share_a_model_and_neither_threads_nor_skin_change_a_bit),
        cmocka_unit_test(a_half_or_full_list_gives_the_frame),
        cmocka_unit_test(positions_stand_for_vectors_and_a_list_that_is_the_same_is_not_read_again),
        cmocka_unit_test(models_that_exchange_nothing_take_ghosts_without_an_exchange),
        cmocka_unit_test(a_workspace_refuses_a_second_caller_while_it_evaluates),
        cmocka_unit_test(bad_domains_are_refused),
        cmocka_unit_test(bad_frames_are_refused_and_leave_the_workspace_usable),
        cmocka_unit_test(results_that_overflow_are_refused),
        cmocka_unit_test(only_a_committee_has_a_spread_and_a_program_of_the_first_release_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

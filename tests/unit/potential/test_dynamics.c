/* A workspace on a device against one on the CPU, bit for bit; and what a step asks of the device. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/random.h"
#include "lockstep/potential.h"
#include "potential/device/evaluator.h"
#include "potential/file/model_file.h"
#include "support/device.h"
#include "support/models.h"

enum { ATOMS = CRYSTAL_CAPACITY, MOST_FEATURES = 128, MOST_STRUCTURES = 40, MOST_PAIRS = 2000 };
enum { ON_CPU, ON_DEVICE };

typedef struct {
    ls_potential *potential;
    ls_workspace *on[2];
} rig;

typedef struct {
    crystal crystal;
    int32_t numbers[ATOMS];
} structure;

typedef struct {
    double atom_energies[ATOMS], forces[3 * ATOMS], atom_virials[9 * ATOMS], forces_std[ATOMS];
} arrays;

static ls_workspace *open_workspace(const ls_potential *potential, const char *device, size_t threads) {
    ls_workspace_options options = LS_WORKSPACE_DEFAULTS;
    ls_workspace *workspace;
    options.device = device;
    options.threads = threads;
    assert_ok(ls_workspace_create(potential, &options, &workspace));
    return workspace;
}

/* It takes the model. */
static rig start_with(ls_model *model) {
    rig r;
    assert_ok(ls_model_save(model, scratch_path("model")));
    assert_ok(ls_potential_load(scratch_path("model"), &r.potential));
    r.on[ON_CPU] = open_workspace(r.potential, "cpu", 2);
    r.on[ON_DEVICE] = open_workspace(r.potential, test_device_name(), 1);
    ls_model_destroy(model);
    return r;
}

/* It takes the spec. */
static rig start(ls_model_spec *spec) {
    ls_model *model;
    assert_ok(ls_model_create(spec, &model));
    ls_model_draw(model, 1);
    ls_model_prepare_all(model);
    free(spec);
    return start_with(model);
}

static void stop(rig *r) {
    ls_workspace_destroy(r->on[ON_CPU]);
    ls_workspace_destroy(r->on[ON_DEVICE]);
    ls_potential_destroy(r->potential);
}

static ls_atoms atoms_of(structure *s) {
    const ls_frame *frame = &s->crystal.frame;
    ls_atoms atoms = {sizeof atoms, frame->atom_count, s->numbers, .positions = frame->positions};
    memcpy(atoms.cell, frame->cell, sizeof atoms.cell);
    memcpy(atoms.periodic, frame->periodic, sizeof atoms.periodic);
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        s->numbers[atom] = s->crystal.atomic_numbers[atom];
    return atoms;
}

static ls_results results_in(arrays *own) {
    memset(own, 0, sizeof *own);
    return (ls_results){sizeof(ls_results), own->atom_energies, own->forces, own->atom_virials,
                        .forces_std = own->forces_std};
}

static void assert_same(const ls_results *actual, const ls_results *expected) {
    assert_memory_equal(actual->atom_energies, expected->atom_energies, sizeof(arrays));
    assert_memory_equal(&actual->energy, &expected->energy, sizeof actual->energy);
    assert_memory_equal(actual->virial, expected->virial, sizeof actual->virial);
    assert_memory_equal(actual->stress, expected->stress, sizeof actual->stress);
    assert_memory_equal(&actual->max_forces_std, &expected->max_forces_std, sizeof(double));
    assert_memory_equal(&actual->energy_std, &expected->energy_std, sizeof(double));
}

static void check_alone(const rig *r, structure *s) {
    const ls_atoms atoms = atoms_of(s);
    arrays own[2];
    ls_results results[2] = {results_in(&own[0]), results_in(&own[1])};
    for (size_t side = 0; side < 2; side++)
        assert_ok(ls_workspace_evaluate(r->on[side], &atoms, &results[side]));
    assert_same(&results[ON_DEVICE], &results[ON_CPU]);
}

static const double *some_velocities(void) {
    static double velocities[3 * ATOMS];
    ls_random random;
    ls_random_seed(&random, 3);
    for (size_t k = 0; k < LS_COUNT(velocities); k++)
        velocities[k] = ls_random_normal(&random);
    return velocities;
}

static void check_flux(const rig *r, structure *s) {
    const ls_atoms atoms = atoms_of(s);
    arrays own[2];
    ls_results results[2] = {results_in(&own[0]), results_in(&own[1])};
    double flux[2][3];
    for (size_t side = 0; side < 2; side++)
        assert_ok(ls_workspace_heat_flux(r->on[side], &atoms, some_velocities(), &results[side], flux[side]));
    assert_same(&results[ON_DEVICE], &results[ON_CPU]);
    assert_memory_equal(flux[ON_DEVICE], flux[ON_CPU], sizeof *flux);
}

static void check_features(const rig *r, structure *s) {
    static double features[2][ATOMS * MOST_FEATURES];
    const ls_atoms atoms = atoms_of(s);
    assert_in_range(ls_potential_feature_count(r->potential), 1, MOST_FEATURES);
    memset(features, 0, sizeof features);
    for (size_t side = 0; side < 2; side++)
        assert_ok(ls_workspace_features(r->on[side], &atoms, features[side]));
    assert_memory_equal(features[ON_DEVICE], features[ON_CPU], sizeof *features);
}

/* Both batches against each structure alone on the CPU. */
static void check_batch(const rig *r, structure *list, size_t count) {
    static arrays own[MOST_STRUCTURES + 1];
    ls_atoms atoms[MOST_STRUCTURES];
    ls_results results[MOST_STRUCTURES];
    for (size_t side = 0, failed; side < 2; side++) {
        for (size_t k = 0; k < count; k++) {
            atoms[k] = atoms_of(&list[k]);
            results[k] = results_in(&own[k]);
        }
        assert_ok(ls_workspace_evaluate_batch(r->on[side], count, atoms, results, &failed));
        assert_int_equal(failed, count);

        for (size_t k = 0; k < count; k++) {
            ls_results alone = results_in(&own[MOST_STRUCTURES]);
            assert_ok(ls_workspace_evaluate(r->on[ON_CPU], &atoms[k], &alone));
            assert_same(&results[k], &alone);
        }
    }
}

/* Domains */

/* A periodic structure as a domain with a skin. Each atom past the inner ones has a ghost, which stands in
 * wherever two of those meet across the cell's border. Each pair has a position for its far end. */
typedef struct {
    ls_domain domain;
    int32_t species[ATOMS], pairs[MOST_PAIRS][2], places[MOST_PAIRS][2];
    double positions[ATOMS + MOST_PAIRS][3], vectors[MOST_PAIRS][3];
    size_t exchanges, row_bytes; /* so far */
} ghosted;

static ls_status exchange(void *context, bool reverse, ls_dtype dtype, void *rows, size_t width) {
    ghosted *g = context;
    for (size_t k = 0; k < g->domain.ghost_count * width; k++) {
        const size_t owner = g->domain.inner_count * width + k, ghost = g->domain.owned_count * width + k;
        const double own = ls_real_get(dtype, rows, owner);
        if (reverse) ls_real_set(dtype, rows, owner, own + ls_real_get(dtype, rows, ghost));
        ls_real_set(dtype, rows, ghost, reverse ? NAN : own);
    }
    g->exchanges++;
    return LS_OK;
}

static void add_pair(ghosted *g, int32_t from, int32_t to, double sign, const double *vector) {
    const size_t p = g->domain.pair_count++, place = g->domain.position_count++;
    assert_true(p < MOST_PAIRS);
    memcpy(g->pairs[p], (int32_t[]){from, to}, sizeof g->pairs[p]);
    memcpy(g->places[p], (int32_t[]){from, (int32_t)place}, sizeof g->places[p]);
    for (size_t d = 0; d < 3; d++) {
        g->vectors[p][d] = sign * vector[d];
        g->positions[place][d] = g->positions[from][d] + g->vectors[p][d];
    }
}

static void make_domain(ghosted *g, const ls_frame *frame, size_t inner_count, double reach) {
    const int32_t owned = (int32_t)frame->atom_count, inner = (int32_t)inner_count, ghosts = owned - inner;
    g->domain = (ls_domain){sizeof g->domain,
                            (size_t)owned,
                            (size_t)ghosts,
                            g->species,
                            .pairs = *g->pairs,
                            .exchange = exchange,
                            .exchange_context = g,
                            .position_count = (size_t)owned,
                            .positions = *g->positions,
                            .places = *g->places,
                            .inner_count = inner_count};
    memcpy(g->positions, frame->positions, frame->atom_count * sizeof *g->positions);
    for (int32_t row = 0; row < owned + ghosts; row++)
        g->species[row] = (row < owned ? row : row - ghosts) % 3;

    ls_neighbours list = {0};
    assert_ok(ls_neighbours_find(&list, frame, reach));
    for (const ls_pair *pair = list.pairs; pair < list.pairs + list.count; pair++) {
        const bool crosses = pair->shift[0] && pair->first >= inner && pair->second >= inner;
        add_pair(g, pair->first, pair->second + crosses * ghosts, 1, pair->vector);
        if (crosses) add_pair(g, pair->second, pair->first + ghosts, -1, pair->vector);
    }
    ls_neighbours_release(&list);
}

/* With `velocities` it also compares the heat flux. */
static void check_domain(const rig *r, ghosted *g, const double *velocities) {
    arrays own[2];
    ls_results results[2] = {results_in(&own[0]), results_in(&own[1])};
    double flux[2][3] = {{0}};
    size_t exchanges[2];
    for (size_t side = 0; side < 2; side++) {
        g->exchanges = 0;
        assert_ok(velocities ? ls_workspace_domain_heat_flux(r->on[side], &g->domain, velocities,
                                                             &results[side], flux[side])
                             : ls_workspace_evaluate_domain(r->on[side], &g->domain, &results[side]));
        exchanges[side] = g->exchanges;
    }

    assert_int_equal(exchanges[ON_DEVICE], exchanges[ON_CPU]);
    assert_same(&results[ON_DEVICE], &results[ON_CPU]);
    assert_memory_equal(flux[ON_DEVICE], flux[ON_CPU], sizeof *flux);
}

/* A new list, the same one after a move and a change of species, and a domain with no atoms. */
static void check_domains(const rig *r, const structure *s) {
    static ghosted g;
    make_domain(&g, &s->crystal.frame, 3, ls_potential_cutoff(r->potential) + 0.5);
    check_domain(r, &g, NULL);

    g.domain.same_pairs = true;
    g.positions[1][0] += 0.3;
    g.species[0] = 1;
    check_domain(r, &g, some_velocities());

    g.domain = (ls_domain){sizeof g.domain, .exchange = exchange, .exchange_context = &g};
    check_domain(r, &g, NULL);
    check_domain(r, &g, some_velocities());
}

/* Every network */

static void check_network(ls_model_spec *spec) {
    static structure list[3];
    rig r = start(spec);
    make_crystal(&list[0].crystal, 3, 2, 2, 0);
    make_crystal(&list[1].crystal, 0, 0, 0, 1);
    make_crystal(&list[2].crystal, 1, 1, 1, 2);
    memset(list[1].crystal.frame.periodic, 0, sizeof list[1].crystal.frame.periodic);

    check_alone(&r, &list[0]);
    check_flux(&r, &list[0]);
    check_features(&r, &list[0]);
    check_batch(&r, list, LS_COUNT(list));
    check_alone(&r, &list[1]);
    check_flux(&r, &list[1]);
    check_domains(&r, &list[0]);
    stop(&r);
}

static void check_options(ls_dtype dtype, size_t most_degree, size_t stride) {
    ls_model_spec *spec;
    for (size_t index = 1; (spec = varied_spec(index, dtype)); index += stride) {
        limit_degrees(spec, most_degree);
        spec->members = index % 3 == 0 ? 3 : spec->members;
        check_network(spec);
    }
}

TEST(every_network_and_a_committee_give_the_bits_of_the_cpu) {
    check_options(LS_F32, 1, 2);
}

TEST(slow_so_does_every_option) {
    check_options(LS_F32, LS_MAX_L, 1);
    check_options(LS_F64, LS_MAX_L, 1);
}

/* Some tables have stepped aside. The structures have a few types, other few, or too many for tables. */
TEST(so_does_a_batch_whose_structures_need_other_tables_by_pair) {
    static const size_t types[][2] = {{0, 4}, {0, 7}, {5, 3}, {2, 4}, {0, 8}, {0, 4}, {0, 2}};
    static structure list[LS_COUNT(types)];
    ls_model_spec *spec = mace_of_many_types(LS_F32);
    ls_model *model = drawn_model(spec, 1);
    sharpen_until_some_pairs_have_no_table(model);
    rig r = start_with(model);
    for (size_t k = 0; k < LS_COUNT(list); k++) {
        make_crystal(&list[k].crystal, 2, 2, 2, k);
        deal_types(&list[k].crystal, spec, types[k][0], types[k][1]);
    }

    check_batch(&r, list, LS_COUNT(list));
    check_features(&r, &list[0]);
    check_features(&r, &list[1]);
    check_flux(&r, &list[0]);
    check_flux(&r, &list[1]);
    stop(&r);
    free(spec);
}

/* Lean waves */

static int make_all_large(void **state) {
    (void)state;
    return setenv("LS_LARGE_FRAME_MB", "0", true);
}

static int forget_variables(void **state) {
    (void)state;
    return unsetenv("LS_LARGE_FRAME_MB") | unsetenv("LS_DEVICE_MEMORY_MB");
}

#define IF_ALL_ARE_LARGE(test) cmocka_unit_test_setup_teardown(test, make_all_large, forget_variables)

TEST(slow_so_has_a_lean_wave_of_every_network) {
    so_does_a_batch_whose_structures_need_other_tables_by_pair(state);
    check_options(LS_F32, 1, 1);
    check_options(LS_F64, 1, 4);
}

/* Neighbours */

/* Its cutoffs differ by pair. In float32, any other order of the edges changes the bits. */
static ls_model_spec *small_spec(void) {
    ls_model_spec *spec = varied_spec(1, LS_F32);
    spec->nequip = (ls_nequip_spec){4, 1, true, {3, 2}, 2, {1, 4, LS_SILU}, {0}};
    return spec;
}

/* From one atom in a cell far below the cutoff to a rod of several bins; periodic along any axes, written in
 * a skewed basis, and with its atoms moved by whole cells. */
static void make_odd_structure(structure *s, uint64_t seed) {
    static const size_t sizes[][3] = {{1, 1, 1}, {2, 1, 1}, {2, 2, 1}, {9, 2, 1}, {1, 5, 4}};
    const size_t *size = sizes[seed % LS_COUNT(sizes)];
    ls_frame *frame = &s->crystal.frame;
    ls_random random;
    ls_random_seed(&random, seed);
    make_crystal(&s->crystal, size[0], size[1], size[2], seed);
    if (seed % 10 == 0) deform(&s->crystal, (double[3][3]){{0.5, 0, 0}, {0, 0.6, 0}, {0, 0, -0.7}});

    for (size_t axis = 0; axis < 3; axis++)
        frame->periodic[axis] = (~seed >> axis & 1) || seed % 16 > 11;
    for (size_t c = 0; c < 3 && seed % 3 == 0 && frame->periodic[1]; c++)
        frame->cell[0][c] += 17 * frame->cell[1][c];
    for (size_t k = 0; k < 3 * frame->atom_count; k++) {
        const double cells =
            frame->periodic[k % 3] ? floor((seed % 4 ? 2 : 1e4) * ls_random_normal(&random)) : 0;
        for (size_t c = 0; c < 3; c++)
            s->crystal.positions[k / 3][c] += cells * frame->cell[k % 3][c];
    }
    if (seed % 16 == 7 && frame->atom_count > 1) s->crystal.positions[0][1] -= 9e8;
}

static void shake(structure *s, double size, ls_random *random) {
    for (size_t k = 0; k < 3 * s->crystal.frame.atom_count; k++)
        s->crystal.positions[k / 3][k % 3] += size * ls_random_normal(random);
}

TEST(any_cell_has_the_pairs_of_the_cpu) {
    static structure list[MOST_STRUCTURES];
    rig r = start(small_spec());
    ls_random random;
    ls_random_seed(&random, 1);
    for (size_t k = 0; k < MOST_STRUCTURES; k++)
        make_odd_structure(&list[k], k);

    /* With no skin, with one, and from the list that was kept. */
    for (size_t round = 0; round < 3; round++) {
        check_batch(&r, list, MOST_STRUCTURES);
        for (size_t k = 0; k < MOST_STRUCTURES; k++)
            shake(&list[k], 0.03, &random);
    }
    assert_int_equal(ls_workspace_search_count(r.on[ON_DEVICE]), 2);
    stop(&r);
}

/* The cell shears and shrinks, so that the pairs outgrow their room, and an atom changes its element. */
TEST(a_list_is_kept_as_long_as_on_the_cpu) {
    enum { STEPS = 24 };
    rig r = start(small_spec());
    structure s;
    ls_random random;
    ls_random_seed(&random, 2);
    make_crystal(&s.crystal, 5, 2, 2, 3);
    for (size_t step = 0; step < STEPS; step++) {
        check_alone(&r, &s);
        shake(&s, 0.02, &random);
        deform(&s.crystal, (double[3][3]){{0.99, 0.004, 0}, {0, 0.995, 0}, {0.002, 0, 0.99}});
        s.crystal.atomic_numbers[step % 20] = 8;
    }

    assert_int_equal(ls_workspace_search_count(r.on[ON_DEVICE]), ls_workspace_search_count(r.on[ON_CPU]));
    assert_in_range(ls_workspace_search_count(r.on[ON_DEVICE]), 3, STEPS / 2);
    stop(&r);
}

/* The pairs outgrow their room under a list that is kept. Then the host gives vectors, drops its exchange,
 * and goes back to whole structures. */
TEST(a_domain_may_change_in_any_way_between_steps) {
    static ghosted g;
    rig r = start(small_spec());
    structure s;
    make_crystal(&s.crystal, 3, 2, 2, 0);
    check_alone(&r, &s);
    make_domain(&g, &s.crystal.frame, 5, 4.5);
    check_domain(&r, &g, NULL);

    g.domain.same_pairs = true;
    for (size_t k = 0; k < 3 * g.domain.position_count; k++)
        g.positions[k / 3][k % 3] *= 0.75;
    check_domain(&r, &g, NULL);

    g.domain.positions = NULL;
    g.domain.vectors = *g.vectors;
    check_domain(&r, &g, NULL);

    make_domain(&g, &s.crystal.frame, s.crystal.frame.atom_count, 3.5);
    g.domain.exchange = NULL;
    check_domain(&r, &g, NULL);
    check_alone(&r, &s);
    stop(&r);
}

TEST(a_lean_wave_has_the_same_bits) {
    ls_model_spec *spec = small_spec();
    spec->members = 2;
    check_network(spec);
}

/* Refusals */

/* The bad structure alone, and as the second of a batch. Afterwards the good one still works. */
static void check_refusal(const rig *r, structure *good, structure *bad, ls_status status, const char *text) {
    const ls_atoms atoms[] = {atoms_of(good), atoms_of(bad), atoms_of(good)};
    ls_results results[] = {LS_RESULTS_DEFAULTS, LS_RESULTS_DEFAULTS, LS_RESULTS_DEFAULTS};
    for (size_t side = 0, failed; side < 2; side++) {
        results[1].energy = 7;
        assert_fails(ls_workspace_evaluate(r->on[side], &atoms[1], &results[1]), status, text);
        assert_fails(ls_workspace_evaluate_batch(r->on[side], 3, atoms, results, &failed), status, text);
        assert_non_null(strstr(ls_last_error(), "structure 2: "));
        assert_int_equal(failed, 1);
        assert_near(results[1].energy, 7, 0);
    }
    check_alone(r, good);
    make_crystal(&bad->crystal, 2, 2, 1, 0);
}

TEST(bad_atoms_are_refused_as_on_the_cpu) {
    rig r = start(small_spec());
    structure good, bad;
    ls_frame *frame = &bad.crystal.frame;
    make_crystal(&good.crystal, 2, 2, 1, 0);
    make_crystal(&bad.crystal, 2, 2, 1, 0);

    memcpy(bad.crystal.positions[3], bad.crystal.positions[1], sizeof(double[3]));
    check_refusal(&r, &good, &bad, LS_ERR_INPUT, "atoms 2 and 4 are on the same spot");
    bad.crystal.positions[2][1] = NAN;
    check_refusal(&r, &good, &bad, LS_ERR_INPUT, "atom 3 has the coordinate nan");
    frame->cell[1][1] = INFINITY;
    check_refusal(&r, &good, &bad, LS_ERR_INPUT, "cell vector 2 has the entry inf");
    memcpy(frame->cell[2], frame->cell[0], sizeof frame->cell[0]);
    check_refusal(&r, &good, &bad, LS_ERR_INPUT, "zero, parallel or in one plane");
    bad.crystal.atomic_numbers[0] = 7;
    check_refusal(&r, &good, &bad, LS_ERR_INPUT, "atom 1 is N, an element that the model lacks");
    deform(&bad.crystal, (double[3][3]){{0.1, 0, 0}, {0, 0.1, 0}, {0, 0, 0.1}});
    check_refusal(&r, &good, &bad, LS_ERR_INPUT, "more than 4096 neighbours");
    deform(&bad.crystal, (double[3][3]){{0.01, 0, 0}, {0, 0.01, 0}, {0, 0, 0.01}});
    check_refusal(&r, &good, &bad, LS_ERR_INPUT, "the cell is too small for the cutoff");
    frame->cell[2][0] = frame->cell[2][1] = 0;
    frame->cell[2][2] = bad.crystal.positions[0][2] = 1;
    bad.crystal.positions[1][2] = 9e8;
    check_refusal(&r, &good, &bad, LS_ERR_INPUT, "atom 2 is more than");
    stop(&r);
}

TEST(a_bad_domain_is_refused_as_on_the_cpu_before_any_exchange) {
    static ghosted g;
    rig r = start(small_spec());
    structure s;
    ls_results results = LS_RESULTS_DEFAULTS;
    make_crystal(&s.crystal, 2, 2, 1, 0);
    make_domain(&g, &s.crystal.frame, 1, 3.5);
    check_domain(&r, &g, NULL);

    g.exchanges = 0;
    g.domain.same_pairs = true;
    for (size_t side = 0; side < 2; side++) {
        memcpy(g.positions[4], g.positions[0], sizeof *g.positions);
        assert_fails(ls_workspace_evaluate_domain(r.on[side], &g.domain, &results), LS_ERR_INPUT,
                     "positions[0] and positions[4] are on the same spot");
        g.positions[4][1] = NAN;
        assert_fails(ls_workspace_evaluate_domain(r.on[side], &g.domain, &results), LS_ERR_INPUT,
                     "expected a finite length");
    }
    assert_int_equal(g.exchanges, 0);

    g.positions[4][1] = 2;
    check_domain(&r, &g, NULL);
    stop(&r);
}

/* The first atoms of a simple cubic lattice. */
static ls_atoms make_cube(ls_pool *pool, size_t atom_count, double spacing) {
    size_t side = 1;
    while (side * side * side < atom_count)
        side++;
    double *positions = ls_pool_alloc(pool, atom_count, sizeof(double[3]));
    for (size_t atom = 0; atom < atom_count; atom++)
        for (size_t d = 0, place = atom; d < 3; d++, place /= side)
            positions[3 * atom + d] = spacing * (double)(place % side) + 0.01 * (double)(atom % 7);

    ls_atoms atoms = {sizeof atoms, atom_count, .species = ls_pool_alloc(pool, atom_count, sizeof(int32_t)),
                      .positions = positions};
    for (size_t d = 0; d < 3; d++) {
        atoms.periodic[d] = true;
        atoms.cell[d][d] = spacing * (double)side;
    }
    return atoms;
}

TEST(a_batch_that_does_not_fit_runs_in_waves_and_a_structure_is_refused) {
    static structure list[12];
    setenv("LS_DEVICE_MEMORY_MB", "1", true);
    rig r = start(small_spec());
    unsetenv("LS_DEVICE_MEMORY_MB");
    for (size_t k = 0; k < LS_COUNT(list); k++)
        make_crystal(&list[k].crystal, 2, 2, 2, k);
    check_batch(&r, list, LS_COUNT(list));
    assert_true(ls_workspace_search_count(r.on[ON_DEVICE]) > 2);

    ls_pool pool = {0};
    const ls_atoms atoms[] = {atoms_of(&list[0]), make_cube(&pool, 512, 2)};
    ls_results results[] = {LS_RESULTS_DEFAULTS, LS_RESULTS_DEFAULTS};
    assert_fails(ls_workspace_evaluate_batch(r.on[ON_DEVICE], 2, atoms, results, NULL), LS_ERR_MEMORY,
                 "structure 2: 512 atoms need");
    ls_pool_release(&pool);
    check_alone(&r, &list[0]);
    stop(&r);
}

static double number_after(const char *words) {
    const char *found = strstr(ls_last_error(), words);
    assert_non_null(found);
    return strtod(found + strlen(words), NULL);
}

/* The named size fits only as a lean wave. */
TEST(too_many_atoms_are_refused_before_the_search_with_a_size_that_fits) {
    setenv("LS_DEVICE_MEMORY_MB", "1", true);
    rig r = start(small_spec());
    ls_pool pool = {0};
    ls_results results[2] = {LS_RESULTS_DEFAULTS, LS_RESULTS_DEFAULTS};
    const ls_atoms large = make_cube(&pool, 27000, 2);
    assert_fails(ls_workspace_evaluate(r.on[ON_DEVICE], &large, results), LS_ERR_MEMORY, "27000 atoms need");

    const size_t named = (size_t)number_after("about ");
    const ls_atoms fitting = make_cube(&pool, named, 2), twice = make_cube(&pool, 2 * named, 2);
    for (size_t side = 0; side < 2; side++)
        assert_ok(ls_workspace_evaluate(r.on[side], &fitting, &results[side]));
    assert_memory_equal(results[ON_DEVICE].virial, results[ON_CPU].virial, sizeof results->virial);
    assert_fails(ls_workspace_evaluate(r.on[ON_DEVICE], &twice, results), LS_ERR_MEMORY, "would fit");
    ls_pool_release(&pool);
    stop(&r);
}

/* One atom sees so many others that its block has no room for its edges. */
TEST(a_lean_wave_leaves_no_atom_out_in_silence) {
    enum { OTHERS = 6000 };
    static int32_t species[OTHERS + 1], pairs[OTHERS][2];
    static double vectors[OTHERS][3];
    for (int32_t k = 0; k < OTHERS; k++) {
        pairs[k][1] = k + 1;
        vectors[k][k % 3] = 2;
    }

    rig r = start(small_spec());
    ls_results results = LS_RESULTS_DEFAULTS;
    const ls_domain star = {sizeof star, OTHERS + 1, 0, species, OTHERS, *pairs, .vectors = *vectors};
    assert_fails(ls_workspace_evaluate_domain(r.on[ON_DEVICE], &star, &results), LS_ERR_NUMERIC,
                 "not finite");
    stop(&r);
}

TEST(a_workspace_keeps_to_the_cpu_unless_it_is_told_otherwise) {
    rig r = start(small_spec());
    ls_workspace_options options = LS_WORKSPACE_DEFAULTS;
    ls_workspace *workspace;
    assert_string_equal(ls_workspace_device(r.on[ON_CPU]), "cpu");
    assert_memory_equal(ls_workspace_device(r.on[ON_DEVICE]), test_device_name(), strlen(test_device_name()));

    unsetenv("LS_DEVICE");
    workspace = open_workspace(r.potential, NULL, 1);
    assert_string_equal(ls_workspace_device(workspace), "cpu");
    ls_workspace_destroy(workspace);
    setenv("LS_DEVICE", "opencl:63", true);
    assert_fails(ls_workspace_create(r.potential, NULL, &workspace), LS_ERR_INPUT, "opencl:63");
    unsetenv("LS_DEVICE");

    options.device = "gpu";
    assert_fails(ls_workspace_create(r.potential, &options, &workspace), LS_ERR_INPUT, "opencl:N, not 'gpu'");
    options = (ls_workspace_options){sizeof options, 1, .device = "cpu", .node_rank = 2, .node_ranks = 2};
    assert_fails(ls_workspace_create(r.potential, &options, &workspace), LS_ERR_ARG, "node_rank is 2");
    assert_null(workspace);
    stop(&r);
}

/* The mock of CUDA loses its device at the launch that the variable names. */
TEST(mock_a_lost_device_is_named_from_then_on) {
    setenv("MOCK_CUDA_FAULT", "lost:300", true);
    rig r = start(small_spec());
    structure s;
    make_crystal(&s.crystal, 2, 1, 1, 0);
    check_alone(&r, &s);

    const ls_atoms atoms = atoms_of(&s);
    ls_results results = LS_RESULTS_DEFAULTS;
    for (size_t step = 0; step < 20; step++)
        (void)ls_workspace_evaluate(r.on[ON_DEVICE], &atoms, &results);
    assert_fails(ls_workspace_evaluate(r.on[ON_DEVICE], &atoms, &results), LS_ERR_IO, "cuda:0");
    stop(&r);
    unsetenv("MOCK_CUDA_FAULT");
}

/* Below the API */

enum { BYTES_PER_ATOM = 32, HEADER_BYTES = 1024 }; /* that a step may move each way */

typedef struct {
    ls_device *device;
    ls_model *model;
    ls_device_evaluator *evaluator;
} bare_rig;

static bare_rig start_bare(ls_model_spec *spec) {
    bare_rig r = {.device = open_test_device()};
    assert_ok(ls_model_create(spec, &r.model));
    ls_model_draw(r.model, 1);
    ls_model_prepare_all(r.model);
    assert_ok(ls_device_evaluator_create(r.model, r.device, 0.6, &r.evaluator));
    free(spec);
    return r;
}

static void stop_bare(bare_rig *r) {
    ls_device_evaluator_destroy(r->evaluator);
    ls_device_close(r->device);
    ls_model_destroy(r->model);
}

static ls_device_counts counts_since(const ls_device *device, ls_device_counts was) {
    const ls_device_counts is = ls_device_get_counts(device);
    return (ls_device_counts){is.launches - was.launches, is.waits - was.waits,
                              is.allocations - was.allocations, is.uploaded_bytes - was.uploaded_bytes,
                              is.downloaded_bytes - was.downloaded_bytes};
}

/* Returns what the step asked of the device. */
static ls_device_counts run_step(const bare_rig *r, const structure *list, size_t count, ls_want want,
                                 const double *velocities) {
    int32_t types[2][ATOMS];
    ls_typed_frame frames[LS_COUNT(types)];
    for (size_t k = 0; k < count; k++) {
        frames[k] = (ls_typed_frame){list[k].crystal.frame, types[k], velocities};
        for (size_t atom = 0; atom < frames[k].frame.atom_count; atom++)
            types[k][atom] =
                ls_model_get_spec(r->model)->type_of_element[list[k].crystal.atomic_numbers[atom]];
    }

    size_t taken, blamed;
    const ls_device_counts was = ls_device_get_counts(r->device);
    assert_ok(ls_device_evaluator_run(r->evaluator, frames, count, want, &taken, &blamed));
    assert_int_equal(taken, count);
    return counts_since(r->device, was);
}

/* Returns the most launches of a step that kept its list. */
static size_t check_steady_steps(ls_model_spec *spec) {
    enum { STEPS = 12 };
    bare_rig r = start_bare(spec);
    structure s;
    size_t launches = 0;
    make_crystal(&s.crystal, 4, 4, 4, 0);
    deform(&s.crystal, (double[3][3]){{1.5, 0, 0}, {0, 1.5, 0}, {0, 0, 1.5}});

    for (size_t step = 0; step < STEPS; step++) {
        const size_t searches = ls_device_evaluator_search_count(r.evaluator);
        const ls_device_counts asked = run_step(&r, &s, 1, LS_WANT_FORCES, NULL);
        s.crystal.positions[0][0] += 0.07;
        if (step < 2) continue;

        assert_int_equal(asked.waits, 1);
        assert_int_equal(asked.allocations, 0);
        assert_in_range(asked.uploaded_bytes, 1, 64 * BYTES_PER_ATOM + HEADER_BYTES);
        assert_in_range(asked.downloaded_bytes, 1, 64 * BYTES_PER_ATOM + HEADER_BYTES);
        if (searches == ls_device_evaluator_search_count(r.evaluator))
            launches = ls_max_size(launches, asked.launches);
    }
    assert_int_equal(ls_device_evaluator_search_count(r.evaluator), 4);
    stop_bare(&r);
    return launches;
}

TEST(a_step_of_the_workload_periodic_has_few_launches_and_one_wait) {
    ls_model_spec *spec = default_spec(LS_F32, (const char *[]){"H", "C", "O", NULL});
    spec->nequip = (ls_nequip_spec){4, 1, true, {32, 32}, 32, {2, 64, LS_SILU}, {0}};
    spec->r_max = 5;
    spec->zbl.units = LS_ZBL_METAL;
    const size_t launches = check_steady_steps(spec);
    print_message("%zu launches\n", launches);
    assert_in_range(launches, 1, 45);
}

TEST(tables_by_pair_are_sent_once) {
    check_steady_steps(mace_of_many_types(LS_F32));
}

static void note_rows(void *context, bool reverse, ls_dtype dtype, void *rows, size_t width) {
    ghosted *g = context;
    g->row_bytes += width * ls_dtype_size(dtype);
    assert_ok(exchange(g, reverse, dtype, rows, width));
}

/* A domain of atoms in a row, of which the last has a ghost that follows it. Returns what the last step asked
 * of the device, and leaves that step's exchanges in `g`. */
static ls_device_counts run_row(const bare_rig *r, ghosted *g, size_t owned, size_t steps) {
    ls_listed_pair pairs[ATOMS];
    g->domain = (ls_domain){.owned_count = owned, .ghost_count = 1, .inner_count = owned - 1};
    for (int32_t k = 0; k <= (int32_t)owned; k++) {
        pairs[k] = (ls_listed_pair){{k, k + 1}, {k, k + 1}};
        g->positions[k][0] = 1.5 * k;
    }
    const ls_system system = {owned + 1, owned, g->species, .exchange = note_rows, .exchange_context = g};
    const ls_listed_domain domain = {system, owned - 1, pairs, owned, 1, *g->positions, owned + 1};

    ls_device_counts was = {0};
    for (size_t step = 0; step < steps; step++) {
        was = ls_device_get_counts(r->device);
        g->exchanges = g->row_bytes = 0;
        assert_ok(ls_device_evaluator_run_domain(r->evaluator, &domain, LS_WANT_FORCES, &(ls_prediction){0}));
    }
    return counts_since(r->device, was);
}

TEST(a_domain_waits_once_for_each_exchange_and_sends_only_its_border) {
    static ghosted g;
    bare_rig r = start_bare(small_spec());
    const ls_device_counts asked = run_row(&r, &g, 63, 2);
    assert_int_equal(g.exchanges, 6);
    assert_int_equal(asked.waits, g.exchanges + 1);
    assert_int_equal(asked.allocations, 0);

    /* Forward, one row comes and one goes. In reverse, two come. */
    assert_in_range(asked.uploaded_bytes, 1, 64 * BYTES_PER_ATOM + HEADER_BYTES + g.row_bytes);
    assert_in_range(asked.downloaded_bytes, 1, 64 * BYTES_PER_ATOM + HEADER_BYTES + g.row_bytes * 3 / 2);
    stop_bare(&r);
}

/* For Oclgrind: every kernel of the lists, with more items than one work-group has, and with too little room.
 * It goes over every byte of every buffer after each launch, so the model is one that needs no room for
 * tables. */
TEST(slow_to_simulate) {
    ls_model_spec *spec = small_spec();
    static ghosted g;
    structure list[2];
    spec->dtype = LS_F64;
    spec->nequip.num_layers = 2;
    spec->nequip.radial_mlp.depth = 0;
    spec->members = 2;
    for (size_t k = 0; k < 9; k++)
        spec->pair_cutoffs[k / 3][k % 3] = 2; /* many candidates, but few edges */
    bare_rig r = start_bare(spec);
    make_crystal(&list[0].crystal, 1, 1, 1, 0);
    make_crystal(&list[1].crystal, 4, 1, 1, 0);
    list[1].crystal.frame.periodic[2] = false;

    run_step(&r, list, 2, LS_WANT_ATOM_VIRIALS, some_velocities());
    run_row(&r, &g, 3, 1);
    stop_bare(&r);
}

/* The argument says which tests to run. With none, that is all but the slow ones and the mock's. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_cell_has_the_pairs_of_the_cpu),
        cmocka_unit_test(a_list_is_kept_as_long_as_on_the_cpu),
        cmocka_unit_test(a_domain_may_change_in_any_way_between_steps),
        cmocka_unit_test(bad_atoms_are_refused_as_on_the_cpu),
        cmocka_unit_test(a_bad_domain_is_refused_as_on_the_cpu_before_any_exchange),
        cmocka_unit_test(a_domain_waits_once_for_each_exchange_and_sends_only_its_border),
        cmocka_unit_test(a_batch_that_does_not_fit_runs_in_waves_and_a_structure_is_refused),
        cmocka_unit_test(a_workspace_keeps_to_the_cpu_unless_it_is_told_otherwise),
        cmocka_unit_test(a_step_of_the_workload_periodic_has_few_launches_and_one_wait),
        cmocka_unit_test(every_network_and_a_committee_give_the_bits_of_the_cpu),
        cmocka_unit_test(so_does_a_batch_whose_structures_need_other_tables_by_pair),
        cmocka_unit_test(tables_by_pair_are_sent_once),
        cmocka_unit_test_teardown(too_many_atoms_are_refused_before_the_search_with_a_size_that_fits,
                                  forget_variables),
        IF_ALL_ARE_LARGE(a_lean_wave_has_the_same_bits),
        IF_ALL_ARE_LARGE(a_lean_wave_leaves_no_atom_out_in_silence),
        IF_ALL_ARE_LARGE(slow_so_has_a_lean_wave_of_every_network),
        cmocka_unit_test(slow_so_does_every_option),
        cmocka_unit_test(slow_to_simulate),
    };
    const struct CMUnitTest of_mock[] = {cmocka_unit_test(mock_a_lost_device_is_named_from_then_on)};
    if (argc > 1 && strcmp(argv[1], "mock") == 0) return cmocka_run_group_tests(of_mock, NULL, NULL);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("slow_*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}

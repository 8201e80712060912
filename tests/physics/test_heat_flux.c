/* The heat flux of lockstep/potential.h, against central differences of the atoms' energies alone. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "lockstep/potential.h"
#include "potential/file/model_file.h"
#include "support/models.h"

enum { MOST_ATOMS = 600, MOST_LAYERS = 4 };
enum { NEQUIP = 1, MACE_OF_TWO_LAYERS = 12 }; /* of varied_spec() */

/* A difference is off by about step^2 from truncation, and by 1e-16 / step of the value from rounding. */
static const double step = 1e-5, relative = 1e-6;

typedef struct {
    size_t count;
    int32_t species[MOST_ATOMS];
    double positions[MOST_ATOMS][3], velocities[MOST_ATOMS][3];
    double cell[3][3];
    bool periodic[3];
} moving_atoms;

typedef struct {
    double flux[3], energies[MOST_ATOMS], forces[MOST_ATOMS][3], virials[MOST_ATOMS][3][3];
} outcome;

/* A crystal that is periodic along its first `periodic_axes`. */
static moving_atoms make_atoms(size_t nx, size_t ny, size_t nz, size_t periodic_axes) {
    crystal sites;
    make_crystal(&sites, nx, ny, nz, 3);
    moving_atoms atoms = {sites.frame.atom_count,
                          .periodic = {periodic_axes > 0, periodic_axes > 1, periodic_axes > 2}};
    memcpy(atoms.cell, sites.frame.cell, sizeof atoms.cell);
    memcpy(atoms.positions, sites.positions, atoms.count * sizeof *atoms.positions);

    ls_random random;
    ls_random_seed(&random, 4);
    for (size_t atom = 0; atom < atoms.count; atom++) {
        atoms.species[atom] = (int32_t)(atom % 3);
        for (size_t d = 0; d < 3; d++)
            atoms.velocities[atom][d] = 2 * ls_random_uniform(&random) - 1;
    }
    return atoms;
}

static ls_atoms described(const moving_atoms *atoms) {
    ls_atoms given = {sizeof given, atoms->count, NULL, atoms->species,
                      .positions = (const double *)atoms->positions};
    memcpy(given.cell, atoms->cell, sizeof given.cell);
    memcpy(given.periodic, atoms->periodic, sizeof given.periodic);
    return given;
}

static outcome evaluate(ls_workspace *workspace, const moving_atoms *atoms, bool with_flux) {
    const ls_atoms given = described(atoms);
    outcome out = {0};
    ls_results results = {sizeof results, out.energies, (double *)out.forces,
                          .atom_virials = (double *)out.virials};
    assert_ok(with_flux ? ls_workspace_heat_flux(workspace, &given, (const double *)atoms->velocities,
                                                 &results, out.flux)
                        : ls_workspace_evaluate(workspace, &given, &results));
    return out;
}

/* The largest error of a component, as a share of the largest. */
static double share_off(const double found[3], const double expected[3]) {
    return largest_error(LS_F64, found, expected, 3) / largest_magnitude(expected, 3);
}

typedef void (*check)(const ls_potential *potential, ls_workspace *workspace);

/* It frees the spec and the model. */
static void check_model(ls_model_spec *spec, ls_model *model, check run) {
    ls_potential *potential;
    ls_workspace *workspace;
    assert_ok(ls_model_save(model, scratch_path("model.safetensors")));
    assert_ok(ls_potential_load(scratch_path("model.safetensors"), &potential));
    assert_ok(ls_workspace_create(potential, NULL, &workspace));
    run(potential, workspace);

    ls_workspace_destroy(workspace);
    ls_potential_destroy(potential);
    ls_model_destroy(model);
    free(spec);
}

static void check_varied(size_t index, ls_dtype dtype, check run) {
    ls_model_spec *spec = varied_spec(index, dtype);
    check_model(spec, drawn_model(spec, index), run);
}

static void check_each_network_and_a_committee(ls_dtype dtype, check run) {
    ls_model_spec *spec;
    for (size_t index = 0; (spec = varied_spec(index, dtype)); index++)
        check_model(spec, drawn_model(spec, index), run);

    spec = varied_spec(MACE_OF_TWO_LAYERS, dtype);
    spec->members = 2;
    check_model(spec, drawn_model(spec, 1), run);
}

/* A cluster */

static double energy_of_atom(const moving_atoms *atoms, const outcome *found, size_t atom) {
    const double *v = atoms->velocities[atom];
    return found->energies[atom] + 0.5 * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); /* all masses are 1 */
}

/* Adds `weight` times the sum of r E over the atoms, after they have followed Newton's law for a time. */
static void add_moment(ls_workspace *workspace, moving_atoms atoms, const outcome *start, double time,
                       double weight, double moment[3]) {
    for (size_t atom = 0; atom < atoms.count; atom++)
        for (size_t d = 0; d < 3; d++) {
            atoms.positions[atom][d] +=
                time * (atoms.velocities[atom][d] + 0.5 * time * start->forces[atom][d]);
            atoms.velocities[atom][d] += time * start->forces[atom][d];
        }

    const outcome later = evaluate(workspace, &atoms, false);
    for (size_t atom = 0; atom < atoms.count; atom++)
        for (size_t d = 0; d < 3; d++)
            moment[d] += weight * atoms.positions[atom][d] * energy_of_atom(&atoms, &later, atom);
}

/* Adds `weight` times the rate of change of that sum, less its convective part. */
static void add_rate_of_moment(ls_workspace *workspace, const moving_atoms *atoms, double weight,
                               double rate[3]) {
    const outcome start = evaluate(workspace, atoms, false);
    add_moment(workspace, *atoms, &start, step, 0.5 * weight / step, rate);
    add_moment(workspace, *atoms, &start, -step, -0.5 * weight / step, rate);

    for (size_t atom = 0; atom < atoms->count; atom++)
        for (size_t d = 0; d < 3; d++)
            rate[d] -= weight * energy_of_atom(atoms, &start, atom) * atoms->velocities[atom][d];
}

static void check_cluster(__attribute__((unused)) const ls_potential *potential, ls_workspace *workspace) {
    const moving_atoms atoms = make_atoms(5, 2, 2, 0);
    double expected[3] = {0};
    add_rate_of_moment(workspace, &atoms, 1, expected);
    assert_near(share_off(evaluate(workspace, &atoms, true).flux, expected), 0, relative);
}

TEST(with_its_convective_part_it_is_the_rate_of_the_energys_first_moment) {
    check_each_network_and_a_committee(LS_F64, check_cluster);
}

/* A periodic cell */

/* So many copies of the cell along its first vector, with two free ends. */
static moving_atoms wire_of(const moving_atoms *cell, size_t copies) {
    moving_atoms wire = {.count = copies * cell->count};
    assert_true(wire.count <= MOST_ATOMS);
    for (size_t atom = 0; atom < wire.count; atom++) {
        const size_t original = atom % cell->count, copy = atom / cell->count;
        wire.species[atom] = cell->species[original];
        for (size_t d = 0; d < 3; d++) {
            wire.positions[atom][d] =
                cell->positions[original][d] + ((double)copy - 0.5 * (double)copies) * cell->cell[0][d];
            wire.velocities[atom][d] = cell->velocities[original][d];
        }
    }
    return wire;
}

/* A periodic system has no first moment, but a wire has. If its ends are too far apart to feel each other,
 * one more cell in it adds that cell's flux to the rate. The cell is shorter than one cutoff. */
static void check_wire(const ls_potential *potential, ls_workspace *workspace) {
    const moving_atoms cell = make_atoms(1, 2, 2, 1);
    const size_t copies = (size_t)(2 * MOST_LAYERS * ls_potential_cutoff(potential) / cell.cell[0][0]) + 1;
    const moving_atoms shorter = wire_of(&cell, copies), longer = wire_of(&cell, copies + 1);
    double expected[3] = {0};
    add_rate_of_moment(workspace, &longer, 1, expected);
    add_rate_of_moment(workspace, &shorter, -1, expected);
    assert_near(share_off(evaluate(workspace, &cell, true).flux, expected), 0, relative);
}

TEST(a_cell_smaller_than_the_models_reach_has_its_share_of_that_rate) {
    check_each_network_and_a_committee(LS_F64, check_wire);
}

static void add_image_in_reach(const moving_atoms *cell, size_t atom, const int shift[3], double reach,
                               moving_atoms *cluster) {
    double place[3], nearest = INFINITY;
    for (size_t d = 0; d < 3; d++)
        place[d] = cell->positions[atom][d] + shift[0] * cell->cell[0][d] + shift[1] * cell->cell[1][d] +
                   shift[2] * cell->cell[2][d];
    for (size_t other = 0; other < cell->count; other++) {
        const double *r = cell->positions[other];
        nearest = fmin(nearest, hypot(hypot(place[0] - r[0], place[1] - r[1]), place[2] - r[2]));
    }
    if (nearest == 0 || nearest > reach) return;

    assert_true(cluster->count < MOST_ATOMS);
    memcpy(cluster->positions[cluster->count], place, sizeof place);
    memcpy(cluster->velocities[cluster->count], cell->velocities[atom], sizeof place);
    cluster->species[cluster->count++] = cell->species[atom];
}

/* The cell's atoms, and after them every image that can reach one. */
static moving_atoms unfolded(const moving_atoms *cell, double reach) {
    enum { FAR = 6, SPAN = 2 * FAR + 1 };
    moving_atoms cluster = *cell;
    memset(cluster.periodic, 0, sizeof cluster.periodic);
    for (int k = 0; k < SPAN * SPAN * SPAN; k++) {
        const int shift[3] = {k % SPAN - FAR, k / SPAN % SPAN - FAR, k / SPAN / SPAN - FAR};
        if ((shift[1] && !cell->periodic[1]) || (shift[2] && !cell->periodic[2])) continue;
        for (size_t atom = 0; atom < cell->count; atom++)
            add_image_in_reach(cell, atom, shift, reach, &cluster);
    }
    return cluster;
}

/* Each atom's dU/dt, when atom j moves with v_j, or for an `axis` below 3 with r_j[axis] v_j. */
static void find_rates(ls_workspace *workspace, const moving_atoms *cluster, size_t axis, double *rates) {
    memset(rates, 0, cluster->count * sizeof *rates);
    for (int sign = -1; sign <= 1; sign += 2) {
        moving_atoms moved = *cluster;
        for (size_t j = 0; j < moved.count; j++)
            for (size_t d = 0; d < 3; d++)
                moved.positions[j][d] +=
                    sign * step * (axis < 3 ? cluster->positions[j][axis] : 1) * cluster->velocities[j][d];

        const outcome found = evaluate(workspace, &moved, false);
        for (size_t i = 0; i < moved.count; i++)
            rates[i] += sign * found.energies[i] / (2 * step);
    }
}

/* The sum of (r_i - r_j) dU_i/dr_j . v_j, over the cell's atoms i and all images j. */
static void find_unfolded_flux(ls_workspace *workspace, const moving_atoms *cell, double reach,
                               double flux[3]) {
    const moving_atoms cluster = unfolded(cell, reach);
    double rates[MOST_ATOMS], weighted[MOST_ATOMS];
    find_rates(workspace, &cluster, 3, rates);
    for (size_t axis = 0; axis < 3; axis++) {
        find_rates(workspace, &cluster, axis, weighted);
        flux[axis] = 0;
        for (size_t i = 0; i < cell->count; i++)
            flux[axis] += cell->positions[i][axis] * rates[i] - weighted[i];
    }
}

static void check_cell(ls_workspace *workspace, moving_atoms cell, double reach) {
    double expected[3];
    find_unfolded_flux(workspace, &cell, reach, expected);
    assert_near(share_off(evaluate(workspace, &cell, true).flux, expected), 0, relative);
}

/* Its cell is about one cutoff wide. */
static void check_sheet(const ls_potential *potential, ls_workspace *workspace) {
    check_cell(workspace, make_atoms(2, 2, 1, 2), MOST_LAYERS * ls_potential_cutoff(potential));
}

/* Its atoms see their own images. */
static void check_bulk(const ls_potential *potential, ls_workspace *workspace) {
    check_cell(workspace, make_atoms(2, 2, 1, 3), 2 * ls_potential_cutoff(potential));
}

TEST(a_cell_smaller_than_the_models_reach_has_the_flux_of_its_unfolded_cluster) {
    check_each_network_and_a_committee(LS_F64, check_sheet);
    check_varied(MACE_OF_TWO_LAYERS, LS_F64, check_bulk);
}

/* How far the sum of each atom's virial times its velocity is off. That is LAMMPS's compute heat/flux. */
static double share_off_by_virials(const ls_potential *potential, ls_workspace *workspace) {
    const moving_atoms cell = make_atoms(2, 2, 1, 2);
    const outcome found = evaluate(workspace, &cell, false);
    double expected[3], by_virials[3] = {0};
    find_unfolded_flux(workspace, &cell, MOST_LAYERS * ls_potential_cutoff(potential), expected);
    for (size_t atom = 0; atom < cell.count; atom++)
        for (size_t k = 0; k < 9; k++)
            by_virials[k / 3] += found.virials[atom][k / 3][k % 3] * cell.velocities[atom][k % 3];
    return share_off(by_virials, expected);
}

static void check_that_virials_serve(const ls_potential *potential, ls_workspace *workspace) {
    assert_near(share_off_by_virials(potential, workspace), 0, relative);
}

static void check_that_virials_fail(const ls_potential *potential, ls_workspace *workspace) {
    assert_true(share_off_by_virials(potential, workspace) > 0.1);
}

TEST(the_atoms_virials_give_it_for_a_pair_potential_and_not_for_a_network) {
    ls_model_spec *spec = varied_spec(0, LS_F64);
    spec->zbl.units = LS_ZBL_METAL;
    ls_model *only_repulsion; /* its weights stay zero */
    assert_ok(ls_model_create(spec, &only_repulsion));
    check_model(spec, only_repulsion, check_that_virials_serve);
    check_varied(2, LS_F64, check_that_virials_fail);
    check_varied(MACE_OF_TWO_LAYERS, LS_F64, check_that_virials_fail);
}

/* Domains */

/* A periodic cell as one domain, in which each image at the end of a pair is a ghost of its own. */
typedef struct {
    moving_atoms rows;
    size_t owned_count, owners[MOST_ATOMS], pair_count;
    int32_t pairs[MOST_ATOMS][2];
    double vectors[MOST_ATOMS][3];
} ghosted_cell;

static void add_pair(ghosted_cell *cell, const ls_pair *pair, bool to_ghost, int sign) {
    const int32_t from = sign > 0 ? pair->first : pair->second, to = sign > 0 ? pair->second : pair->first;
    const size_t row = to_ghost ? cell->rows.count++ : (size_t)to, p = cell->pair_count++;
    assert_true(row < MOST_ATOMS && p < MOST_ATOMS);
    cell->owners[row] = (size_t)to;
    cell->rows.species[row] = cell->rows.species[to];
    cell->pairs[p][0] = from;
    cell->pairs[p][1] = (int32_t)row;
    for (size_t d = 0; d < 3; d++) {
        cell->rows.velocities[row][d] = cell->rows.velocities[to][d];
        cell->vectors[p][d] = sign * pair->vector[d];
    }
}

static ls_status exchange(void *context, bool reverse, ls_dtype dtype, void *rows, size_t width) {
    const ghosted_cell *cell = context;
    assert_int_equal(dtype, LS_F64);
    for (size_t ghost = cell->owned_count; ghost < cell->rows.count; ghost++) {
        double *mine = (double *)rows + ghost * width, *owners = (double *)rows + cell->owners[ghost] * width;
        for (size_t k = 0; k < width; k++) {
            if (reverse) owners[k] += mine[k];
            mine[k] = reverse ? NAN : owners[k];
        }
    }
    return LS_OK;
}

static void check_domain(const ls_potential *potential, ls_workspace *workspace) {
    const moving_atoms atoms = make_atoms(3, 2, 1, 3);
    ls_frame frame = {atoms.count, .positions = (const double *)atoms.positions,
                      .periodic = {true, true, true}};
    ls_neighbours list = {0};
    memcpy(frame.cell, atoms.cell, sizeof frame.cell);
    assert_ok(ls_neighbours_find(&list, &frame, ls_potential_cutoff(potential)));

    ghosted_cell cell = {atoms, .owned_count = atoms.count};
    for (const ls_pair *pair = list.pairs; pair < list.pairs + list.count; pair++) {
        const bool crosses = pair->shift[0] || pair->shift[1] || pair->shift[2];
        add_pair(&cell, pair, crosses, 1);
        if (crosses) add_pair(&cell, pair, true, -1);
    }
    ls_neighbours_release(&list);

    const ls_domain domain = {sizeof domain,          atoms.count,          cell.rows.count - atoms.count,
                              cell.rows.species,      cell.pair_count,      (int32_t *)cell.pairs,
                              (double *)cell.vectors, .exchange = exchange, .exchange_context = &cell};
    ls_results results = LS_RESULTS_DEFAULTS;
    double flux[3];
    assert_ok(
        ls_workspace_domain_heat_flux(workspace, &domain, (double *)cell.rows.velocities, &results, flux));
    assert_near(share_off(flux, evaluate(workspace, &atoms, true).flux), 0,
                1e-11); /* only rounding differs */
}

TEST(a_domain_with_ghosts_has_the_flux_of_its_cell) {
    check_each_network_and_a_committee(LS_F64, check_domain);
}

/* The same bits */

static void check_bits(const ls_potential *potential, ls_workspace *workspace) {
    const moving_atoms atoms = make_atoms(4, 4, 3, 3);
    ls_workspace_options options = LS_WORKSPACE_DEFAULTS;
    ls_workspace *threaded;
    options.threads = 3;
    assert_ok(ls_workspace_create(potential, &options, &threaded));
    const outcome alone = evaluate(workspace, &atoms, true), shared = evaluate(threaded, &atoms, true);
    assert_memory_equal(&shared, &alone, sizeof alone);

    outcome plain = evaluate(workspace, &atoms, false);
    memcpy(plain.flux, alone.flux, sizeof plain.flux);
    assert_memory_equal(&plain, &alone, sizeof alone);
    ls_workspace_destroy(threaded);
}

TEST(threads_change_no_bit_of_it_and_it_changes_no_bit_of_the_forces) {
    check_each_network_and_a_committee(LS_F32, check_bits);
}

static double last_flux[3];

static void keep_flux(__attribute__((unused)) const ls_potential *potential, ls_workspace *workspace) {
    const moving_atoms atoms = make_atoms(3, 2, 2, 3);
    memcpy(last_flux, evaluate(workspace, &atoms, true).flux, sizeof last_flux);
}

/* Only float32 reads tables. Their slopes are good to 4e-6 of the largest, and the flux is a sum that
 * cancels. */
TEST(float32_follows_float64) {
    for (size_t index = 0; index <= MACE_OF_TWO_LAYERS + 1; index++) {
        double exact[3];
        check_varied(index, LS_F64, keep_flux);
        memcpy(exact, last_flux, sizeof exact);
        check_varied(index, LS_F32, keep_flux);
        assert_near(share_off(last_flux, exact), 0, 1e-4);
    }
}

static void check_refusals(__attribute__((unused)) const ls_potential *potential, ls_workspace *workspace) {
    moving_atoms atoms = make_atoms(2, 2, 1, 3);
    const ls_atoms given = described(&atoms);
    double *velocities = (double *)atoms.velocities, flux[3] = {7, 7, 7};
    ls_results results = LS_RESULTS_DEFAULTS;
    assert_fails(ls_workspace_heat_flux(workspace, &given, NULL, &results, flux), LS_ERR_ARG, "velocities");
    assert_fails(ls_workspace_heat_flux(workspace, &given, velocities, &results, NULL), LS_ERR_ARG,
                 "heat flux");
    atoms.velocities[2][1] = NAN;
    assert_fails(ls_workspace_heat_flux(workspace, &given, velocities, &results, flux), LS_ERR_INPUT,
                 "atom 3");
    atoms.velocities[2][1] = 1e300;
    assert_fails(ls_workspace_heat_flux(workspace, &given, velocities, &results, flux), LS_ERR_NUMERIC,
                 "flux");
    assert_near(flux[0], 7, 0);

    const ls_domain empty = LS_DOMAIN_DEFAULTS;
    assert_ok(ls_workspace_domain_heat_flux(workspace, &empty, NULL, &results, flux));
    assert_near(largest_magnitude(flux, 3), 0, 0);
}

TEST(bad_velocities_are_refused_and_an_empty_domain_needs_none) {
    check_varied(NEQUIP, LS_F32, check_refusals);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_its_convective_part_it_is_the_rate_of_the_energys_first_moment),
        cmocka_unit_test(a_cell_smaller_than_the_models_reach_has_its_share_of_that_rate),
        cmocka_unit_test(a_cell_smaller_than_the_models_reach_has_the_flux_of_its_unfolded_cluster),
        cmocka_unit_test(the_atoms_virials_give_it_for_a_pair_potential_and_not_for_a_network),
        cmocka_unit_test(a_domain_with_ghosts_has_the_flux_of_its_cell),
        cmocka_unit_test(threads_change_no_bit_of_it_and_it_changes_no_bit_of_the_forces),
        cmocka_unit_test(float32_follows_float64),
        cmocka_unit_test(bad_velocities_are_refused_and_an_empty_domain_needs_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

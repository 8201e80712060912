/* The time and memory of some steps of dynamics in silicon, through the public API with its defaults.
 *
 *     bench_dynamics MODEL CELLS STEPS [THREADS]
 *
 * The crystal is a cube of CELLS^3 cells of 8 atoms. LS_DEVICE chooses the device. The atoms follow a given
 * path and not their forces, so that an untrained model will do. */
#include "lockstep/potential.h"
#include "probe.h"

/* The first step allocates. The second searches again, this time with the skin, and allocates for that. */
enum { UNTIMED_STEPS = 2 };

/* Each step moves the whole crystal so far, in Å, which uses up the skin in about 50 steps. */
static const double drift = 0.005;

/* Uniform in [-size, size], and the same in every run. */
static double jitter(double size) {
    static uint64_t state;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return size * ((double)(state >> 11) / 0x1p52 - 1);
}

/* Its atoms are about as far from their sites as at 600 K. */
static ls_atoms make_silicon(size_t cells) {
    static const double sites[4][3] = {{0, 0, 0}, {0, 2, 2}, {2, 0, 2}, {2, 2, 0}}, lattice = 5.43;
    ls_atoms atoms = LS_ATOMS_DEFAULTS;
    atoms.atom_count = 8 * cells * cells * cells;
    int32_t *elements = zeros(atoms.atom_count, sizeof *elements);
    double *positions = zeros(3 * atoms.atom_count, sizeof *positions);
    for (size_t atom = 0; atom < atoms.atom_count; atom++) {
        elements[atom] = 14;
        for (size_t d = 0, cell = atom / 8; d < 3; d++, cell /= cells)
            positions[3 * atom + d] =
                lattice * ((double)(cell % cells) + (sites[atom % 8 / 2][d] + (double)(atom % 2)) / 4) +
                jitter(0.17);
    }

    for (size_t d = 0; d < 3; d++) {
        atoms.periodic[d] = true;
        atoms.cell[d][d] = lattice * (double)cells;
    }
    atoms.atomic_numbers = elements;
    atoms.positions = positions;
    return atoms;
}

typedef struct {
    double seconds, mean_seconds; /* of the timed steps: their median, and their mean */
    uint64_t bits;                /* a hash of the last forces */
} outcome;

static outcome run_steps(ls_workspace *workspace, size_t cells, size_t steps) {
    const ls_atoms atoms = make_silicon(cells);
    double *positions = (double *)atoms.positions, *seconds = zeros(steps, sizeof *seconds), total = 0;
    ls_results results = LS_RESULTS_DEFAULTS;
    results.forces = zeros(3 * atoms.atom_count, sizeof *results.forces);
    for (size_t step = 0; step < steps; step++) {
        for (size_t k = 0; k < 3 * atoms.atom_count; k++)
            positions[k] += (k % 3 ? 0 : drift) + jitter(0.001);
        const double began = now();
        check(ls_workspace_evaluate(workspace, &atoms, &results));
        seconds[step] = now() - began;
        if (step >= UNTIMED_STEPS) total += seconds[step];
    }

    const size_t timed = steps - UNTIMED_STEPS;
    outcome found = {median(seconds + UNTIMED_STEPS, timed), total / (double)timed, 0};
    for (size_t k = 0; k < 3 * atoms.atom_count * sizeof(double); k++)
        found.bits = (found.bits ^ ((const unsigned char *)results.forces)[k]) * 1099511628211u;
    free(seconds);
    free(results.forces);
    free(positions);
    free((void *)atoms.atomic_numbers);
    return found;
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5) give_up("usage: bench_dynamics MODEL CELLS STEPS [THREADS]");
    const size_t cells = strtoul(argv[2], NULL, 10), steps = strtoul(argv[3], NULL, 10);
    if (steps <= UNTIMED_STEPS) give_up("STEPS must be 3 or more");
    ls_workspace_options options = LS_WORKSPACE_DEFAULTS;
    if (argc == 5) options.threads = strtoul(argv[4], NULL, 10);
    ls_potential *potential;
    ls_workspace *workspace;
    check(ls_potential_load(argv[1], &potential));
    check(ls_workspace_create(potential, &options, &workspace));

    run_steps(workspace, 1,
              UNTIMED_STEPS + 1); /* so that `before` has all that does not grow with the atoms */
    const double before = bytes_in("/proc/self/status", "VmRSS:");
    const outcome found = run_steps(workspace, cells, steps);
    printf("{\"seconds\": %g, \"mean_seconds\": %g, \"bytes_before\": %.0f, \"peak_bytes\": %.0f, "
           "\"bits\": \"%llx\", \"device\": \"%s\"}\n",
           found.seconds, found.mean_seconds, before, bytes_in("/proc/self/status", "VmHWM:"),
           (unsigned long long)found.bits, ls_workspace_device(workspace));

    ls_workspace_destroy(workspace);
    ls_potential_destroy(potential);
    return EXIT_SUCCESS;
}

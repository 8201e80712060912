/* Times energy and forces of one frame through the public API, with a new neighbour search every time.
 *
 *     bench_infer MODEL THREADS SECONDS REPEATS < FRAME
 *
 * It goes on until it has taken both so long and so many evaluations.
 * FRAME is numbers: the atom count, 1 if it is periodic, the cell, and each atom's element and position. */
#include "lockstep/potential.h"
#include "probe.h"

enum { MOST_REPEATS = 10000 };

static double read_number(void) {
    char word[64];
    if (scanf("%63s", word) != 1) give_up("the frame ends too soon");
    return strtod(word, NULL);
}

static ls_atoms read_frame(void) {
    ls_atoms atoms = LS_ATOMS_DEFAULTS;
    atoms.atom_count = (size_t)read_number();
    atoms.periodic[0] = atoms.periodic[1] = atoms.periodic[2] = read_number() != 0;
    for (size_t i = 0; i < 9; i++)
        atoms.cell[i / 3][i % 3] = read_number();

    int32_t *elements = zeros(atoms.atom_count, sizeof *elements);
    double *positions = zeros(3 * atoms.atom_count, sizeof *positions);
    for (size_t i = 0; i < atoms.atom_count; i++) {
        elements[i] = (int32_t)read_number();
        for (size_t k = 0; k < 3; k++)
            positions[3 * i + k] = read_number();
    }

    atoms.atomic_numbers = elements;
    atoms.positions = positions;
    return atoms;
}

/* The first evaluation allocates, and is not timed. */
static double time_evaluation(ls_workspace *workspace, const ls_atoms *atoms, ls_results *results,
                              double budget, size_t repeats) {
    static double seconds[MOST_REPEATS];
    size_t count = 0;
    check(ls_workspace_evaluate(workspace, atoms, results));
    const double end = now() + budget;
    do {
        const double began = now();
        check(ls_workspace_evaluate(workspace, atoms, results));
        seconds[count++] = now() - began;
    } while (count < MOST_REPEATS && (count < repeats || now() < end));
    return median(seconds, count);
}

int main(int argc, char **argv) {
    if (argc != 5) give_up("usage: bench_infer MODEL THREADS SECONDS REPEATS < FRAME");
    ls_workspace_options options = LS_WORKSPACE_DEFAULTS;
    options.threads = strtoul(argv[2], NULL, 10);
    options.skin = 0;
    ls_potential *potential;
    ls_workspace *workspace;
    check(ls_potential_load(argv[1], &potential));
    check(ls_workspace_create(potential, &options, &workspace));
    const ls_atoms atoms = read_frame();
    ls_results results = LS_RESULTS_DEFAULTS;
    results.forces = zeros(3 * atoms.atom_count, sizeof *results.forces);

    const double seconds =
        time_evaluation(workspace, &atoms, &results, strtod(argv[3], NULL), strtoul(argv[4], NULL, 10));
    printf("{\"seconds\": %g, \"peak_mb\": %.3f, \"energy\": %.17g, \"forces\": [", seconds,
           bytes_in("/proc/self/status", "VmHWM:") / (1 << 20), results.energy);
    for (size_t i = 0; i < 3 * atoms.atom_count; i++)
        printf("%s%.17g", i ? ", " : "", results.forces[i]);
    printf("]}\n");

    free(results.forces);
    free((void *)atoms.positions);
    free((void *)atoms.atomic_numbers);
    ls_workspace_destroy(workspace);
    ls_potential_destroy(potential);
    return EXIT_SUCCESS;
}

/* Relaxes a water molecule by steepest descent, with a model of hydrogen and oxygen:
 *
 *     inference runs/demo/model.safetensors */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <lockstep/potential.h>

static void check(ls_status status) {
    if (status == LS_OK) return;
    fprintf(stderr, "%s\n", ls_last_error());
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    ls_potential *potential; /* threads may share it, each with a workspace of its own */
    ls_workspace *workspace;
    check(ls_potential_load(argc > 1 ? argv[1] : "model.safetensors", &potential));
    check(ls_workspace_create(potential, NULL, &workspace));
    printf("%zu species, cutoff %g, %s, energies in %s\n", ls_potential_species_count(potential),
           ls_potential_cutoff(potential), ls_dtype_name(ls_potential_precision(potential)),
           ls_potential_energy_unit(potential));

    const int32_t elements[] = {8, 1, 1};
    double positions[] = {0, 0, 0, 1.05, 0, 0, -0.3, 0.9, 0}, forces[9];
    ls_atoms atoms = LS_ATOMS_DEFAULTS; /* a crystal also sets .cell and .periodic */
    atoms.atom_count = 3;
    atoms.atomic_numbers = elements;
    atoms.positions = positions;
    ls_results results = LS_RESULTS_DEFAULTS;
    results.forces = forces;

    for (int step = 0; step <= 20; step++) {
        check(ls_workspace_evaluate(workspace, &atoms, &results));
        double largest = 0;
        for (int i = 0; i < 9; i++) {
            largest = fmax(largest, fabs(forces[i]));
            positions[i] += 0.002 * forces[i];
        }
        if (step % 5 == 0)
            printf("step %2d: energy %.6f, largest force %.4f\n", step, results.energy, largest);
    }

    ls_workspace_destroy(workspace);
    ls_potential_destroy(potential);
    return EXIT_SUCCESS;
}

#include "potential/device/results.h"

ls_status ls_device_results_expect(ls_device_results *results, const ls_frame_record *const *records,
                                   size_t count) {
    size_t atoms = 0;
    LS_CHECK(LS_RESERVE(results->first_atoms, results->capacities[0], count));
    for (size_t k = 0; k < count; atoms += records[k++]->rows[LS_ATOM_ROWS])
        results->first_atoms[k] = atoms;

    results->frame_count = results->atom_count = 0;
    LS_CHECK(LS_RESERVE(results->sums, results->capacities[1], count * LS_FRAME_NUMBERS));
    LS_CHECK(LS_RESERVE(results->atom_energies, results->capacities[2], atoms + 1));
    return LS_RESERVE(results->forces, results->capacities[3], 3 * atoms + 1);
}

void ls_device_results_release(ls_device_results *results) {
    free(results->first_atoms);
    free(results->sums);
    free(results->atom_energies);
    free(results->forces);
    *results = (ls_device_results){0};
}

void ls_device_results_fetch(ls_device_results *results, const ls_wave *wave) {
    const size_t atom_bytes = wave->atom_count * sizeof(double);
    ls_buffer_download(results->sums + results->frame_count * LS_FRAME_NUMBERS, wave->buffer, wave->sums,
                       wave->frame_count * LS_FRAME_NUMBERS * sizeof(double));
    ls_buffer_download(results->atom_energies + results->atom_count, wave->buffer, wave->atom_energies,
                       atom_bytes);
    ls_buffer_download(results->forces + 3 * results->atom_count, wave->buffer, wave->forces, 3 * atom_bytes);
    results->frame_count += wave->frame_count;
    results->atom_count += wave->atom_count;
}

ls_prediction ls_device_prediction(const ls_device_results *results, size_t frame, double volume) {
    const double *sums = results->sums + frame * LS_FRAME_NUMBERS;
    const size_t first = results->first_atoms[frame];
    ls_prediction prediction = {sums[0], results->atom_energies + first,
                                .forces = results->forces + 3 * first};
    ls_find_stress(sums + 1, volume, (double *)prediction.virial, (double *)prediction.stress);
    return prediction;
}

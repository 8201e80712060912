#include "potential/device/results.h"

#include "potential/device/job.h"
#include "potential/geometry/geometry.h"

ls_status ls_device_results_expect(ls_device_results *results, size_t atom_count) {
    const size_t frames = results->expected + 1;
    LS_CHECK(LS_RESERVE(results->first_atoms, results->capacities[0], frames + 1));
    results->first_atoms[0] = 0;
    const size_t atoms = results->first_atoms[frames] = results->first_atoms[frames - 1] + atom_count;

    LS_CHECK(LS_RESERVE(results->sums, results->capacities[1], frames * LS_FRAME_NUMBERS));
    LS_CHECK(LS_RESERVE(results->atom_energies, results->capacities[2], atoms + 1));
    LS_CHECK(LS_RESERVE(results->forces, results->capacities[3], 3 * atoms + 1));
    results->expected = frames;
    return LS_OK;
}

void ls_device_results_release(ls_device_results *results) {
    free(results->first_atoms);
    free(results->sums);
    free(results->atom_energies);
    free(results->forces);
    free(results->atom_fluxes);
    *results = (ls_device_results){0};
}

void ls_device_results_fetch(ls_device_results *results, const ls_wave *wave) {
    const size_t first = results->first_atoms[results->fetched],
                 atom_bytes = wave->atom_count * sizeof(double);
    ls_buffer_download(results->sums + results->fetched * LS_FRAME_NUMBERS, wave->buffer, wave->sums,
                       wave->frame_count * LS_FRAME_NUMBERS * sizeof(double));
    ls_buffer_download(results->atom_energies + first, wave->buffer, wave->atom_energies, atom_bytes);
    ls_buffer_download(results->forces + 3 * first, wave->buffer, wave->forces, 3 * atom_bytes);
    results->fetched += wave->frame_count;
}

ls_status ls_device_results_expect_flux(ls_device_results *results) {
    results->has_flux = true;
    return LS_RESERVE(results->atom_fluxes, results->capacities[4],
                      3 * results->first_atoms[results->expected] + 1);
}

void ls_device_results_fetch_flux(ls_device_results *results, const ls_buffer *work, size_t atom_fluxes) {
    ls_buffer_download(results->atom_fluxes, work, atom_fluxes,
                       results->first_atoms[results->expected] * sizeof(double[3]));
}

ls_prediction ls_device_prediction(const ls_device_results *results, size_t frame, double volume) {
    const double *sums = results->sums + frame * LS_FRAME_NUMBERS;
    const size_t first = results->first_atoms[frame];
    ls_prediction prediction = {sums[0], results->atom_energies + first,
                                .forces = results->forces + 3 * first};
    ls_find_stress(sums + 1, volume, (double *)prediction.virial, (double *)prediction.stress);
    for (size_t d = 0; d < 3 && results->has_flux; d++)
        prediction.heat_flux[d] =
            ls_sum_atoms(results->atom_fluxes + 3 * first + d, results->first_atoms[frame + 1] - first, 3);
    return prediction;
}

static ls_status agree(const ls_device_results *of_members, const ls_model *model, size_t index,
                       const ls_system *system, double volume, ls_consensus *consensus,
                       ls_prediction *prediction) {
    const size_t members = ls_model_member_count(model);
    if (members == 1) {
        *prediction = ls_device_prediction(of_members, index, volume);
        return LS_OK;
    }

    LS_CHECK(ls_consensus_begin(consensus, members, system));
    for (size_t member = 0; member < members; member++) {
        const ls_prediction own = ls_device_prediction(&of_members[member], index, volume);
        ls_consensus_add(consensus, member, &own);
    }
    *prediction = ls_consensus_finish(consensus, ls_model_calibration(model));
    return LS_OK;
}

ls_status ls_device_consensus(const ls_device_results *of_members, const ls_model *model, size_t index,
                              const ls_frame *frame, ls_consensus *consensus, ls_prediction *prediction) {
    const ls_system whole = {.atom_count = frame->atom_count, .owned_count = frame->atom_count};
    return agree(of_members, model, index, &whole, ls_frame_volume(frame), consensus, prediction);
}

ls_status ls_device_domain_consensus(const ls_device_results *of_members, const ls_model *model,
                                     const ls_system *domain, ls_consensus *consensus,
                                     ls_prediction *prediction) {
    return agree(of_members, model, 0, domain, 0, consensus, prediction);
}

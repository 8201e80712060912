#include "potential/consensus.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

ls_status ls_consensus_begin(ls_consensus *self, size_t members, const ls_system *system) {
    const size_t atoms = system->atom_count;
    LS_CHECK(LS_RESERVE(self->numbers, self->capacity, (4 * members + 5) * atoms + 1));
    self->members = members;
    self->system = *system;

    self->member_forces = self->numbers;
    self->member_energies = self->member_forces + 3 * members * atoms;
    self->forces = self->member_energies + members * atoms;
    self->atom_energies = self->forces + 3 * atoms;
    self->forces_std = self->atom_energies + atoms;
    return LS_OK;
}

void ls_consensus_add(ls_consensus *self, size_t member, const ls_prediction *prediction) {
    self->of_members[member] = *prediction;
    for (size_t atom = 0; atom < self->system.atom_count; atom++)
        memcpy(self->member_forces + 3 * (atom * self->members + member), prediction->forces + 3 * atom,
               sizeof(double[3]));
    for (size_t atom = 0; atom < self->system.owned_count; atom++)
        self->member_energies[atom * self->members + member] = prediction->atom_energies[atom];
}

static double mean_of(const double *values, size_t count, size_t stride) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += values[k * stride];
    return sum / (double)count;
}

/* The sample variance: the sum of squares divided by count - 1. */
static double variance_of(const double *values, size_t count, size_t stride) {
    const double mean = mean_of(values, count, stride);
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += (values[k * stride] - mean) * (values[k * stride] - mean);
    return sum / (double)(count - 1);
}

static double factor_or_one(double factor) {
    return factor > 0 ? factor : 1;
}

static void combine_frames(const ls_consensus *self, double factor, ls_prediction *mean) {
    const size_t members = self->members;
    double energies[LS_MAX_MEMBERS];
    for (size_t k = 0; k < members; k++)
        energies[k] = self->of_members[k].energy;
    mean->energy = mean_of(energies, members, 1);
    mean->energy_std = factor * sqrt(variance_of(energies, members, 1));

    for (size_t d = 0; d < 3; d++) {
        double fluxes[LS_MAX_MEMBERS];
        for (size_t k = 0; k < members; k++)
            fluxes[k] = self->of_members[k].heat_flux[d];
        mean->heat_flux[d] = mean_of(fluxes, members, 1);
    }

    for (size_t d = 0; d < 3; d++)
        for (size_t e = 0; e < 3; e++) {
            double virials[LS_MAX_MEMBERS], stresses[LS_MAX_MEMBERS];
            for (size_t k = 0; k < members; k++) {
                virials[k] = self->of_members[k].virial[d][e];
                stresses[k] = self->of_members[k].stress[d][e];
            }
            mean->virial[d][e] = mean_of(virials, members, 1);
            mean->stress[d][e] = mean_of(stresses, members, 1);
        }
}

/* A part of an atom's force lands on its ghosts, so each member's is made whole before they are compared.
 * Returns the largest spread, or NaN if any is. */
static double spread_forces(const ls_consensus *self, double factor) {
    const ls_system *system = &self->system;
    const size_t members = self->members;
    if (system->exchange)
        system->exchange(system->exchange_context, true, LS_F64, self->member_forces, 3 * members);

    double largest = 0;
    memset(self->forces_std, 0, system->atom_count * sizeof *self->forces_std);
    for (size_t atom = 0; atom < system->owned_count; atom++) {
        double variance = 0;
        for (size_t d = 0; d < 3; d++)
            variance += variance_of(self->member_forces + 3 * members * atom + d, members, 3);
        const double spread = self->forces_std[atom] = factor * sqrt(variance);
        if (spread > largest || isnan(spread)) largest = spread;
    }
    return largest;
}

ls_prediction ls_consensus_finish(ls_consensus *self, ls_calibration calibration) {
    const size_t members = self->members;
    for (size_t atom = 0; atom < self->system.owned_count; atom++)
        self->atom_energies[atom] = mean_of(self->member_energies + members * atom, members, 1);
    for (size_t atom = 0; atom < self->system.atom_count; atom++)
        for (size_t d = 0; d < 3; d++)
            self->forces[3 * atom + d] = mean_of(self->member_forces + 3 * members * atom + d, members, 3);

    ls_prediction mean = {
        .atom_energies = self->atom_energies, .forces = self->forces, .forces_std = self->forces_std};
    combine_frames(self, factor_or_one(calibration.energy), &mean);
    mean.max_forces_std = spread_forces(self, factor_or_one(calibration.forces));
    return mean;
}

void ls_consensus_release(ls_consensus *self) {
    free(self->numbers);
    self->numbers = NULL;
    self->capacity = 0;
}

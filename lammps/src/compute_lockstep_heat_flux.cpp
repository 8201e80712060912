#include "compute_lockstep_heat_flux.h"

#include "atom.h"
#include "comm.h"
#include "error.h"
#include "force.h"
#include "pair_lockstep.h"
#include "update.h"

#include <algorithm>
#include <cstring>

using namespace LAMMPS_NS;

namespace {

std::string message(const std::string &text) {
    return "Compute lockstep/heat/flux: " + text;
}

} // namespace

ComputeLockstepHeatFlux::ComputeLockstepHeatFlux(LAMMPS *lmp, int narg, char **arg)
    : Compute(lmp, narg, arg) {
    if (narg != 3 || igroup != 0)
        error->all(FLERR,
                   message("expected \"compute ID all lockstep/heat/flux\": a part of the atoms has no "
                           "flux of its own"));
    vector_flag = extvector = 1;
    size_vector = 9;
    vector = parts;
    comm_forward = 3;
}

// Any other interaction would carry heat that is not counted.
void ComputeLockstepHeatFlux::init() {
    pair = dynamic_cast<PairLockstep *>(force->pair);
    if (!pair) error->all(FLERR, message("it needs pair_style lockstep alone, and not under a hybrid style"));
    for (const char *style : {force->bond_style, force->angle_style, force->dihedral_style,
                              force->improper_style, force->kspace_style})
        if (strcmp(style, "none") != 0 && strcmp(style, "zero") != 0)
            error->all(FLERR,
                       message(std::string("it has the model's flux alone, and would leave out that of "
                                           "the bonded or kspace style ") +
                               style));
}

// A fix may have moved the atoms since the forces were found, and LAMMPS gives ghosts no velocities.
void ComputeLockstepHeatFlux::update_ghosts() {
    comm->forward_comm();
    velocities.resize(3 * static_cast<size_t>(atom->nlocal + atom->nghost));
    for (size_t i = 0; i < static_cast<size_t>(atom->nlocal); i++)
        std::copy_n(atom->v[i], 3, &velocities[3 * i]);
#ifdef LOCKSTEP_LAMMPS_2021
    comm->forward_comm_compute(this);
#else
    comm->forward_comm(this);
#endif
}

int ComputeLockstepHeatFlux::pack_forward_comm(int n, int *atoms, double *buffer, int, int *) {
    for (size_t k = 0; k < static_cast<size_t>(n); k++)
        std::copy_n(&velocities[3 * static_cast<size_t>(atoms[k])], 3, buffer + 3 * k);
    return 3 * n;
}

void ComputeLockstepHeatFlux::unpack_forward_comm(int n, int first, double *buffer) {
    std::copy_n(buffer, 3 * n, velocities.data() + 3 * static_cast<size_t>(first));
}

void ComputeLockstepHeatFlux::compute_vector() {
    // Between runs, commands may change the atoms under the neighbour list. The last step's flux then stands.
    if (!update->whichflag && invoked_vector == update->ntimestep) return;
    if (!update->whichflag || !pair->has_current_list())
        error->all(FLERR, message("it is computed only during a run: put it in thermo_style, and \"run 0\""));
    invoked_vector = update->ntimestep;

    double *convective = parts + 3, *potential = parts + 6;
    update_ghosts();
    pair->find_heat_flux(velocities, energies, potential);

    std::fill_n(convective, 3, 0);
    for (int i = 0; i < atom->nlocal; i++) {
        const double *v = atom->v[i], mass = atom->rmass ? atom->rmass[i] : atom->mass[atom->type[i]];
        const double kinetic = 0.5 * force->mvv2e * mass * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        for (int c = 0; c < 3; c++)
            convective[c] += (energies[i] + kinetic) * v[c];
    }

    MPI_Allreduce(MPI_IN_PLACE, convective, 6, MPI_DOUBLE, MPI_SUM, world);
    for (int c = 0; c < 3; c++)
        parts[c] = convective[c] + potential[c];
}

double ComputeLockstepHeatFlux::memory_usage() {
    return static_cast<double>((velocities.capacity() + energies.capacity()) * sizeof(double));
}

#include "compute_lockstep_std.h"

#include "atom.h"
#include "error.h"
#include "force.h"
#include "pair_lockstep.h"
#include "update.h"

#include <algorithm>

using namespace LAMMPS_NS;

namespace {

std::string message(const std::string &text) {
    return "Compute lockstep/std: " + text;
}

} // namespace

ComputeLockstepStd::ComputeLockstepStd(LAMMPS *lmp, int narg, char **arg) : Compute(lmp, narg, arg) {
    if (narg != 3) error->all(FLERR, message("expected \"compute ID GROUP lockstep/std\""));
    scalar_flag = peratom_flag = dynamic_group_allow = 1;
    extscalar = size_peratom_cols = 0;
}

// It is looked up each time, since a pair_style command between runs replaces it.
const PairLockstep &ComputeLockstepStd::find_pair() const {
    const auto *pair = dynamic_cast<const PairLockstep *>(force->pair_match("lockstep", 1));
    if (!pair) error->all(FLERR, message("it needs pair_style lockstep, and only one under a hybrid style"));
    if (!pair->has_committee())
        error->all(FLERR,
                   message("the model is not a committee: train one with `lockstep train --committee 4`"));
    return *pair;
}

void ComputeLockstepStd::init() {
    find_pair();
}

void ComputeLockstepStd::compute_peratom() {
    invoked_peratom = update->ntimestep;
    const std::vector<double> &found = find_pair().forces_std();
    if (found.size() != static_cast<size_t>(atom->nlocal))
        error->one(FLERR, message("the forces have not been computed for these atoms: use \"run 0\" first"));

    spreads.resize(atom->nmax);
    vector_atom = spreads.data();
    for (int i = 0; i < atom->nlocal; i++)
        spreads[i] = atom->mask[i] & groupbit ? found[i] : 0;
}

double ComputeLockstepStd::compute_scalar() {
    invoked_scalar = update->ntimestep;
    compute_peratom();
    scalar = atom->nlocal ? *std::max_element(vector_atom, vector_atom + atom->nlocal) : 0;
    MPI_Allreduce(MPI_IN_PLACE, &scalar, 1, MPI_DOUBLE, MPI_MAX, world);
    return scalar;
}

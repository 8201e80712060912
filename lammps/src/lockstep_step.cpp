// One step of pair_style lockstep: from the neighbour list to a domain, and from the results to LAMMPS.
#include "pair_lockstep.h"

#include "atom.h"
#include "comm.h"
#include "error.h"
#include "neigh_list.h"
#include "neighbor.h"

#include <algorithm>
#include <cmath>

using namespace LAMMPS_NS;

namespace {

// xx, yy, zz, xy, xz and yz in a 3 x 3 matrix.
constexpr int VOIGT[6][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};

ls_status exchange(void *context, bool reverse, ls_dtype dtype, void *features, size_t width) {
    static_cast<LockstepRows *>(context)->exchange(reverse, dtype, features, width);
    return LS_OK;
}

// Never shrinks, so that a step does not pay to clear what it will overwrite.
template <typename T> T *room_for(std::vector<T> &array, size_t count) {
    if (array.size() < count) array.resize(count);
    return array.data();
}

} // namespace

// A hybrid style leaves NULL types out of the list, and fix atom/swap may change types without a new one.
void PairLockstep::stop_if_list_is_outdated() {
    if (!list->iskip) return;
    const int *type = atom->type, count = neighbor->includegroup ? atom->nfirst : atom->nlocal;
    const auto is_listed = [&](int its_type) { return !list->iskip[its_type]; };
    const auto has_listed_type = [&](int i) { return is_listed(type[i]); };
    if (std::count_if(type, type + count, is_listed) != list->inum ||
        !std::all_of(rows.atoms().begin(), rows.atoms().end(), has_listed_type))
        error->one(FLERR, std::string("Pair style lockstep: an atom changed to or from a NULL type without a "
                                      "new neighbour list, as under fix atom/swap"));
}

void PairLockstep::list_pairs() {
    rows.assign(*list, ls_potential_exchange_size(potential.get()) > 0);
    pairs.clear();
    places.clear();
    for (int32_t row = 0; row < list->inum; row++) {
        const int i = rows.atoms()[row];
        for (int n = 0; n < list->numneigh[i]; n++) {
            const int j = list->firstneigh[i][n] & NEIGHMASK;
            if (rows.row_of(j) < row) continue; // of a pair's two mentions, the library takes the other
            pairs.insert(pairs.end(), {row, rows.row_of(j)});
            places.insert(places.end(), {i, j});
        }
    }
    listed_at = neighbor->lastcall;
}

ls_domain PairLockstep::describe_domain() {
    const std::vector<int> &atoms = rows.atoms();
    species.resize(atoms.size());
    for (size_t row = 0; row < atoms.size(); row++) // fix atom/swap changes types under a standing list
        species[row] = species_of_type[atom->type[atoms[row]]];

    ls_domain domain = LS_DOMAIN_DEFAULTS;
    domain.owned_count = list->inum;
    domain.ghost_count = atoms.size() - domain.owned_count;
    domain.species = species.data();
    domain.inner_count = rows.inner_count();
    domain.pair_count = pairs.size() / 2;
    domain.pairs = pairs.data();
    domain.places = places.data();
    domain.position_count = atom->nlocal + atom->nghost;
    domain.positions = domain.position_count ? atom->x[0] : nullptr;
    domain.full = true;
    domain.exchange = comm->nprocs > 1 ? exchange : nullptr; // a lone rank's ghosts are all its own atoms
    domain.exchange_context = &rows;
    return domain;
}

// The library counts rows, but a user knows atom IDs. Of bad input or a result that is not finite, the
// closest pair is nearly always the cause.
void PairLockstep::stop_at_failed_step(ls_status status) {
    std::string text = std::string("Pair style lockstep: ") + ls_last_error();
    const int32_t *closest = nullptr;
    double least = INFINITY;
    for (size_t k = 0; k < places.size() && !std::isnan(least); k += 2) {
        const double *from = atom->x[places[k]], *to = atom->x[places[k + 1]];
        const double length = std::hypot(std::hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
        if (!(length >= least)) closest = &places[k], least = length;
    }

    if (closest && (status == LS_ERR_INPUT || status == LS_ERR_NUMERIC))
        text += " (atom IDs " + std::to_string(atom->tag[closest[0]]) + " and " +
                std::to_string(atom->tag[closest[1]]) + " are " + std::to_string(least) + " apart)";
    error->one(FLERR, text); // ends the job, since other ranks may be waiting in an exchange
}

// LAMMPS itself takes what lands on ghosts to their owners.
void PairLockstep::tally(const ls_results &results) {
    if (eflag_global) eng_vdwl += energy_scale * results.energy;
    for (int k = 0; k < 6 && vflag_global; k++)
        virial[k] += energy_scale * results.virial[VOIGT[k][0]][VOIGT[k][1]];
    for (size_t row = 0; row < rows.atoms().size(); row++) {
        const int i = rows.atoms()[row];
        for (int c = 0; c < 3; c++)
            atom->f[i][c] += energy_scale * results.forces[3 * row + c];
        if (eflag_atom) eatom[i] += energy_scale * results.atom_energies[row];
        for (int k = 0; k < 6 && vflag_atom; k++)
            vatom[i][k] += energy_scale * results.atom_virials[9 * row + 3 * VOIGT[k][0] + VOIGT[k][1]];
    }

    std_of_atom.assign(results.forces_std ? atom->nlocal : 0, 0);
    for (int row = 0; results.forces_std && row < list->inum; row++)
        std_of_atom[rows.atoms()[row]] = energy_scale * results.forces_std[row];
}

bool PairLockstep::has_current_list() const {
    return listed_at >= 0 && listed_at == neighbor->lastcall;
}

void PairLockstep::compute(int eflag, int vflag) {
    ev_init(eflag, vflag);
    // The second test catches a list that was built on a step when this style was not called.
    const bool is_new_list = neighbor->ago == 0 || !has_current_list();
    if (is_new_list) list_pairs();
    stop_if_list_is_outdated();
    ls_domain domain = describe_domain();
    domain.same_pairs = !is_new_list;

    const size_t count = rows.atoms().size();
    ls_results results = LS_RESULTS_DEFAULTS;
    results.forces = room_for(forces, 3 * count);
    if (eflag_atom) results.atom_energies = room_for(atom_energies, count);
    if (vflag_atom) results.atom_virials = room_for(atom_virials, 9 * count);
    if (has_committee()) results.forces_std = room_for(std_of_row, count + 1); // never null
    const ls_status status = ls_workspace_evaluate_domain(workspace.get(), &domain, &results);
    if (status != LS_OK) stop_at_failed_step(status);
    tally(results);
}

void PairLockstep::find_heat_flux(const std::vector<double> &velocities, std::vector<double> &energies,
                                  double flux[3]) {
    ls_domain domain = describe_domain();
    domain.same_pairs = true;

    const std::vector<int> &atoms = rows.atoms();
    double *moving = room_for(velocity_of_row, 3 * atoms.size());
    for (size_t row = 0; row < atoms.size(); row++)
        std::copy_n(&velocities[3 * static_cast<size_t>(atoms[row])], 3, moving + 3 * row);

    ls_results results = LS_RESULTS_DEFAULTS;
    results.atom_energies = room_for(atom_energies, atoms.size());
    const ls_status status = ls_workspace_domain_heat_flux(workspace.get(), &domain, moving, &results, flux);
    if (status != LS_OK) stop_at_failed_step(status);

    energies.assign(atom->nlocal, 0);
    for (size_t row = 0; row < domain.owned_count; row++)
        energies[atoms[row]] = energy_scale * results.atom_energies[row];
    for (int c = 0; c < 3; c++)
        flux[c] *= energy_scale;
}

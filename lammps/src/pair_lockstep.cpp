// The pair style's commands and checks. lockstep_step.cpp has the step.
#include "pair_lockstep.h"

#include "atom.h"
#include "comm.h"
#include "compute.h"
#include "error.h"
#include "force.h"
#include "memory.h"
#include "modify.h"
#include "neighbor.h"
#include "update.h"

#ifdef LOCKSTEP_LAMMPS_2021
#include "neigh_request.h"
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>

using namespace LAMMPS_NS;

namespace {

constexpr double KCAL_PER_MOL_IN_EV = 4184 / (6.02214076e23 * 1.602176634e-19);
constexpr double MASS_TOLERANCE = 0.5; // so a mass may be rounded to a whole number

std::string message(const std::string &text) {
    return "Pair style lockstep: " + text;
}

std::string number(double value) {
    char text[32];
    snprintf(text, sizeof text, "%g", value);
    return text;
}

} // namespace

PairLockstep::PairLockstep(LAMMPS *lmp) : Pair(lmp), rows(lmp, this) {
    single_enable = 0;
    restartinfo = 0;
    one_coeff = 1;
    manybody_flag = 1;
    no_virial_fdotr_compute = 1; // the force on a periodic image goes straight to its atom
    centroidstressflag = CENTROID_NOTAVAIL;
}

PairLockstep::~PairLockstep() {
    if (!allocated) return;
    memory->destroy(setflag);
    memory->destroy(cutsq);
}

void PairLockstep::settings(int narg, char **arg) {
    const std::string earlier_head = head;
    threads = 0;
    head.clear();
    device.clear();

    for (int i = 0; i < narg; i += 2) {
        const std::string keyword = arg[i];
        if (i + 1 == narg || (keyword != "device" && keyword != "threads" && keyword != "head"))
            error->all(FLERR,
                       message("expected no arguments, \"device NAME\", \"threads N\" or \"head NAME\"; "
                               "the model goes in pair_coeff"));
        if (keyword != "threads") {
            (keyword == "head" ? head : device) = arg[i + 1];
            continue;
        }
        threads = utils::inumeric(FLERR, arg[i + 1], false, lmp);
        if (threads < 1) error->all(FLERR, message("threads must be at least 1"));
    }

    // LAMMPS keeps a style's coefficients when its pair_style is given again.
    if (head == earlier_head) return;
    workspace.reset();
    potential.reset();
}

// A file may be missing on one node alone. Every rank stops, with the reason of the first that failed.
void PairLockstep::stop_if_any_rank_failed(ls_status status) {
    int first = status == LS_OK ? comm->nprocs : comm->me;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, world);
    if (first == comm->nprocs) return;

    char reason[1024];
    snprintf(reason, sizeof reason, "%s", ls_last_error());
    MPI_Bcast(reason, sizeof reason, MPI_CHAR, first, world);
    error->all(FLERR, message((first ? "on rank " + std::to_string(first) + ": " : "") + reason));
}

void PairLockstep::load(const std::string &path) {
    const std::string units = update->unit_style;
    if (units != "metal" && units != "real")
        error->all(FLERR, message("units " + units + " is not supported: use metal or real"));

    std::string found = utils::get_potential_file_path(path + "/model.safetensors"); // in a run's folder
    if (found.empty()) found = utils::get_potential_file_path(path);
    ls_potential *loaded = nullptr;
    ls_status status = ls_potential_load_head((found.empty() ? path : found).c_str(),
                                              head.empty() ? nullptr : head.c_str(), &loaded);
    workspace.reset();
    potential.reset(loaded);
    if (status == LS_OK) status = ls_potential_energy_in_ev(loaded, &energy_scale);
    stop_if_any_rank_failed(status);
    if (units == "real") energy_scale /= KCAL_PER_MOL_IN_EV;

    if (comm->me == 0)
        utils::logmesg(lmp, "Lockstep model " + path + ": cutoff " + number(ls_potential_cutoff(loaded)) +
                                ", " + ls_dtype_name(ls_potential_precision(loaded)) + ", energies in " +
                                ls_potential_energy_unit(loaded) + ", times " + number(energy_scale) +
                                " for units " + units + "\n");
}

void PairLockstep::map_types(char **names) {
    const int count = atom->ntypes;
    species_of_type.assign(count + 1, -1);
    checked_masses.assign(count + 1, 0);
    ls_status status = LS_OK;
    for (int type = 1; type <= count && status == LS_OK; type++)
        if (strcmp(names[type - 1], "NULL") != 0)
            status = ls_potential_find_species(potential.get(), names[type - 1], &species_of_type[type]);
    stop_if_any_rank_failed(status);
    if (*std::max_element(species_of_type.begin(), species_of_type.end()) < 0)
        error->all(FLERR, message("every atom type is NULL"));
}

void PairLockstep::coeff(int narg, char **arg) {
    const int count = atom->ntypes;
    if (narg != 3 + count || strcmp(arg[0], "*") != 0 || strcmp(arg[1], "*") != 0)
        error->all(FLERR,
                   message("expected \"pair_coeff * * MODEL\" and then a species or NULL for each of the " +
                           std::to_string(count) + " atom types"));
    if (!allocated) {
        memory->create(setflag, count + 1, count + 1, "pair:setflag");
        memory->create(cutsq, count + 1, count + 1, "pair:cutsq");
        allocated = 1;
    }

    // A program that catches an error below must not be able to run with half of the settings.
    std::fill_n(&setflag[0][0], (count + 1) * (count + 1), 0);
    load(arg[2]);
    map_types(arg + 3);

    for (int i = 1; i <= count; i++)
        for (int j = i; j <= count; j++)
            setflag[i][j] = species_of_type[i] >= 0 && species_of_type[j] >= 0;
}

// Names in the wrong order would run and give nonsense. The masses are the only witness.
void PairLockstep::warn_of_masses() {
    const ls_potential *model = potential.get();
    for (int type = 1; type <= atom->ntypes && atom->mass; type++) {
        const double mass = atom->mass[type];
        if (species_of_type[type] < 0 || !atom->mass_setflag[type] || mass == checked_masses[type]) continue;
        checked_masses[type] = mass;

        const size_t named = species_of_type[type];
        const double expected = ls_potential_species_mass(model, named);
        size_t closest = named;
        double least = std::min(std::fabs(mass - expected), MASS_TOLERANCE);
        for (size_t other = 0; other < ls_potential_species_count(model); other++) {
            const double off = std::fabs(mass - ls_potential_species_mass(model, other));
            if (off < least) closest = other, least = off;
        }

        if (expected == 0 || (closest == named && std::fabs(mass - expected) <= MASS_TOLERANCE)) continue;
        std::string text = "atom type " + std::to_string(type) + " is " +
                           ls_potential_species_name(model, named) + ", whose mass is " + number(expected) +
                           ", but has the mass " + number(mass);
        if (closest != named)
            text += std::string(", which fits ") + ls_potential_species_name(model, closest);
        error->warning(FLERR, message(text + ". Are the names in pair_coeff in the order of the types?"));
    }
}

// LAMMPS's own compute would run, and give a wrong conductivity. It stays right for atoms of NULL types.
void PairLockstep::refuse_flux_from_stress() {
    int groups = 0, is_misled = 0;
    for (int k = 0; k < modify->ncompute; k++)
        if (strcmp(modify->compute[k]->style, "heat/flux") == 0) groups |= modify->compute[k]->groupbit;
    if (!groups) return;

    for (int i = 0; i < atom->nlocal; i++)
        is_misled |= atom->mask[i] & groups && species_of_type[atom->type[i]] >= 0;
    MPI_Allreduce(MPI_IN_PLACE, &is_misled, 1, MPI_INT, MPI_MAX, world);
    if (is_misled)
        error->all(FLERR,
                   message("compute heat/flux works from per-atom stress, which gives a wrong flux for "
                           "this model: use \"compute ID all lockstep/heat/flux\""));
}

void PairLockstep::init_style() {
    if (!potential) error->all(FLERR, message("no pair_coeff has named a model"));
    if (!force->newton_pair) error->all(FLERR, message("it needs \"newton on\""));
    if (comm->me == 0) warn_of_masses();
    refuse_flux_from_stress();
    make_workspace();

    // A hybrid style took its sub-styles' sizes before the model was known.
    comm_forward = comm_reverse =
        LockstepRows::doubles_for(std::max<size_t>(ls_potential_exchange_size(potential.get()), 1));
    force->pair->comm_forward = std::max(force->pair->comm_forward, comm_forward);
    force->pair->comm_reverse = std::max(force->pair->comm_reverse, comm_reverse);

#ifdef LOCKSTEP_LAMMPS_2021
    const int request = neighbor->request(this, instance_me);
    neighbor->requests[request]->half = 0;
    neighbor->requests[request]->full = 1;
#else
    neighbor->add_request(this, NeighConst::REQ_FULL);
#endif
    listed_at = -1;
}

double PairLockstep::init_one(int i, int j) {
    if (!setflag[i][j])
        error->all(FLERR, message("a NULL type needs another style, under pair_style hybrid"));
    return ls_potential_cutoff(potential.get());
}

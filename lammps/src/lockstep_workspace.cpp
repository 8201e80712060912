// Gives each rank of pair_style lockstep its workspace, on its share of the node's GPUs.
#include "pair_lockstep.h"

#include "comm.h"
#include "universe.h"

#include <cstdio>
#include <map>
#include <set>

using namespace LAMMPS_NS;

namespace {

// Ranks share GPUs if this is the same for them: they are on one node, and see the same ones. LAMMPS's
// stand-in for MPI cannot split a communicator by node, so the node's name tells.
uint64_t view_of_gpus() {
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    MPI_Get_processor_name(name, &length);
    return std::hash<std::string>()(std::string(name, length)) ^ ls_workspace_device_visibility();
}

} // namespace

void PairLockstep::find_seat(ls_workspace_options &options) const {
    uint64_t mine = view_of_gpus();
    std::vector<uint64_t> all(comm->nprocs);
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, world);

    size_t before = 0, sharers = 0;
    for (int rank = 0; rank < comm->nprocs; rank++) {
        sharers += all[rank] == mine;
        before += all[rank] == mine && rank < comm->me;
    }

    // Partitions cannot be asked, since each runs its own script. They are taken to be alike.
    options.node_rank = universe->iworld * sharers + before;
    options.node_ranks = universe->nworlds * sharers;
}

// Each view has a cuda:0 of its own, so ranks with one title may be on many devices.
void PairLockstep::log_devices() const {
    struct Place {
        uint64_t view;
        char title[192];
    } mine = {view_of_gpus(), ""};
    snprintf(mine.title, sizeof mine.title, "%s", ls_workspace_device(workspace.get()));
    std::vector<Place> all(comm->me == 0 ? comm->nprocs : 0);
    MPI_Gather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, 0, world);

    std::map<std::string, std::vector<uint64_t>> views_by_title;
    for (const Place &place : all)
        views_by_title[place.title].push_back(place.view);

    for (const auto &each : views_by_title) {
        const size_t ranks = each.second.size();
        const size_t devices = std::set<uint64_t>(each.second.begin(), each.second.end()).size();
        std::string line =
            "Lockstep runs " + std::to_string(ranks) + (ranks == 1 ? " rank on " : " ranks on ");
        line += each.first;
        if (devices > 1 && each.first != "cpu") line += " (" + std::to_string(devices) + " such devices)";
        utils::logmesg(lmp, line + "\n");
    }
}

// Collective. A workspace serves many runs, since a device takes long to open.
void PairLockstep::make_workspace() {
    ls_workspace_options options = LS_WORKSPACE_DEFAULTS;
    options.threads = threads ? threads : comm->nthreads;
    options.device = device.empty() ? nullptr : device.c_str();
    if (workspace && options.threads == workspace_threads && device == workspace_device) return;

    workspace.reset();
    find_seat(options);
    ls_workspace *created = nullptr;
    const ls_status status = ls_workspace_create(potential.get(), &options, &created);
    decltype(workspace) made(created, ls_workspace_destroy);
    stop_if_any_rank_failed(status);

    workspace = std::move(made);
    workspace_threads = options.threads;
    workspace_device = device;
    log_devices();
}

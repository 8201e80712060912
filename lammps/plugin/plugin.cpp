#include "plugin.h"

#include "compute_lockstep_heat_flux.h"
#include "compute_lockstep_std.h"
#include "library.h"
#include "pair_lockstep.h"

#include <cstdio>

static void *create_pair(void *lammps) {
    return new LAMMPS_NS::PairLockstep(static_cast<LAMMPS_NS::LAMMPS *>(lammps));
}

template <typename Compute> static void *create_compute(void *lammps, int count, char **words) {
    return new Compute(static_cast<LAMMPS_NS::LAMMPS *>(lammps), count, words);
}

void lammpsplugin_init(void *lammps, void *handle, void *register_style) {
    // LAMMPS's classes change between releases, and it would only note the difference before it crashed.
    // A build of its develop branch has the date of the last release in its headers, and reports one more.
    const int version = lammps_version(lammps);
    if (version != LOCKSTEP_LAMMPS_VERSION && version != LOCKSTEP_LAMMPS_VERSION + 1) {
        fprintf(stderr, "The lockstep plug-in was built for LAMMPS %d and cannot be used in LAMMPS %d\n",
                LOCKSTEP_LAMMPS_VERSION, version);
        return;
    }
    PluginStyle style = {nullptr,    "pair",        "lockstep", "Lockstep's trained models",
                         "Lockstep", {create_pair}, handle};
    reinterpret_cast<RegisterStyle>(register_style)(&style, lammps);

    style = {nullptr,    "compute", "lockstep/std", "The force error that a committee expects",
             "Lockstep", {},        handle};
    style.create.compute = create_compute<LAMMPS_NS::ComputeLockstepStd>;
    reinterpret_cast<RegisterStyle>(register_style)(&style, lammps);

    style = {nullptr, "compute", "lockstep/heat/flux", "The heat flux of a trained model", "Lockstep",
             {},      handle};
    style.create.compute = create_compute<LAMMPS_NS::ComputeLockstepHeatFlux>;
    reinterpret_cast<RegisterStyle>(register_style)(&style, lammps);
}

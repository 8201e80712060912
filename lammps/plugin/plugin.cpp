#include "plugin.h"

#include "library.h"
#include "pair_lockstep.h"

#include <cstdio>

static void *create(void *lammps) {
    return new LAMMPS_NS::PairLockstep(static_cast<LAMMPS_NS::LAMMPS *>(lammps));
}

void lammpsplugin_init(void *lammps, void *handle, void *register_style) {
    // LAMMPS's classes change between releases, and it would only note the difference before it crashed.
    if (lammps_version(lammps) != LOCKSTEP_LAMMPS_VERSION) {
        fprintf(stderr, "The lockstep plug-in was built for LAMMPS %d and cannot be used in LAMMPS %d\n",
                LOCKSTEP_LAMMPS_VERSION, lammps_version(lammps));
        return;
    }
    PluginStyle style = {nullptr,    "pair", "lockstep", "NequIP and Allegro models",
                         "Lockstep", create, handle};
    reinterpret_cast<RegisterStyle>(register_style)(&style, lammps);
}

// lmp_lockstep: LAMMPS's own shared library with the plug-in loaded, for builds without the PLUGIN package.
#include "plugin.h"

#include "force.h"
#include "input.h"
#include "lammps.h"
#include "modify.h"

#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <exception>
#include <map>
#include <string>

using namespace LAMMPS_NS;

static void add_pair_style(PluginStyle *style, void *lammps) {
    static void *(*create)(void *);
    create = style->create.pair;
    (*static_cast<LAMMPS *>(lammps)->force->pair_map)[style->name] = [](LAMMPS *lmp) {
        return static_cast<Pair *>(create(lmp));
    };
}

// LAMMPS takes a function with no state, so that one finds its style in "compute ID GROUP STYLE".
static void add_compute_style(PluginStyle *style, void *lammps) {
    static std::map<std::string, void *(*)(void *, int, char **)> creators;
    creators[style->name] = style->create.compute;
    (*static_cast<LAMMPS *>(lammps)->modify->compute_map)[style->name] = [](LAMMPS *lmp, int count,
                                                                            char **words) {
        return static_cast<Compute *>(creators.at(words[2])(lmp, count, words));
    };
}

static void add_style(PluginStyle *style, void *lammps) {
    (strcmp(style->kind, "pair") == 0 ? add_pair_style : add_compute_style)(style, lammps);
}

static void load_plugin(LAMMPS *lammps) {
    lammpsplugin_init(lammps, nullptr, reinterpret_cast<void *>(add_style));
}

// The `clear` command forgets added styles and then calls this, which stands in front of the library's own.
void LAMMPS::post_create() {
    reinterpret_cast<void (*)(LAMMPS *)>(dlsym(RTLD_NEXT, "_ZN9LAMMPS_NS6LAMMPS11post_createEv"))(this);
    load_plugin(this);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    try {
        LAMMPS lammps(argc, argv, MPI_COMM_WORLD);
        load_plugin(&lammps); // a library linked with -Bsymbolic does not call the function above
        lammps.input->file();
    } catch (const std::exception &failure) {
        fprintf(stderr, "%s\n", failure.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}

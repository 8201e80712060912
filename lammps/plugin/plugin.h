// The C interface by which LAMMPS loads a plug-in. An installed LAMMPS has no header for it.
#ifndef LOCKSTEP_LAMMPS_PLUGIN_H
#define LOCKSTEP_LAMMPS_PLUGIN_H

extern "C" {

struct PluginStyle {
    const char *version, *kind, *name, *description, *author;
    union {
        void *(*pair)(void *lammps);
        void *(*compute)(void *lammps, int count, char **words);
    } create;
    void *handle;
};

using RegisterStyle = void (*)(PluginStyle *style, void *lammps);

void lammpsplugin_init(void *lammps, void *handle, void *register_style);
}

#endif

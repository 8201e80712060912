/* An installation of MPI is known by one of its programs: that program's name may tell the family, and its
 * folder leads to the library. */
#include "engine/world/transport/mpi_search.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/device/library.h"
#include "base/installed.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/variable.h"

/* Sets of families. */
enum { OPEN_MPI = 1, MPICH = 2, EITHER = OPEN_MPI | MPICH };

typedef struct {
    const char *name;
    unsigned family;
} member;

static const member libraries[] = {
    {"libmpi.so.40", OPEN_MPI},
    {"libmpi.so.12", MPICH},
    {"libmpich.so.12", MPICH}, /* Debian's name */
    {"libmpi_cray.so.12", MPICH},
};

/* The launchers, and the daemons that start their ranks. */
static const member programs[] = {
    {"mpiexec.openmpi", OPEN_MPI},
    {"mpirun.openmpi", OPEN_MPI},
    {"orterun", OPEN_MPI},
    {"orted", OPEN_MPI},
    {"prterun", OPEN_MPI},
    {"prted", OPEN_MPI},
    {"prte", OPEN_MPI},
    {"mpiexec.hydra", MPICH},
    {"hydra_pmi_proxy", MPICH},
};

typedef struct {
    ls_mpi_installation *found;
    unsigned families;   /* those that will do */
    char complaint[512]; /* about the first library that is there, but would not load */
} search;

static bool join_path(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool is_program_in(const char *folder, const char *name, char path[PATH_MAX]) {
    if (join_path(path, folder, name) && access(path, X_OK) == 0) return true;
    *path = '\0';
    return false;
}

/* Finds a program as a shell would. */
static bool find_program(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/')) return access(name, X_OK) == 0 && snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;

    for (const char *rest = ls_variable("PATH"); rest;) {
        const int length = (int)strcspn(rest, ":");
        char folder[PATH_MAX] = ".";
        if (length) snprintf(folder, sizeof folder, "%.*s", length, rest);
        if (is_program_in(folder, name, path)) return true;
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    return false;
}

/* EITHER for a name that tells nothing. */
static unsigned family_of(const char *program) {
    for (size_t i = 0; i < LS_COUNT(programs); i++)
        if (strcmp(strrchr(program, '/') + 1, programs[i].name) == 0) return programs[i].family;
    return EITHER;
}

/* UCX, which many an MPI links, takes over HUP and the signals of a crash as it is loaded. */
static bool open_library(const search *s, const char *file) {
    ls_host_state host;
    ls_host_save(&host);
    s->found->library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    ls_host_restore(&host);
    return s->found->library;
}

/* Loads a library of these families from a folder, or from wherever the loader finds it if `folder` is
 * NULL. Returns its family, or 0 if none was loaded. */
static unsigned load_from(search *s, const char *folder, unsigned families) {
    for (size_t i = 0; i < LS_COUNT(libraries); i++) {
        char path[PATH_MAX];
        if (!(libraries[i].family & families & s->families)) continue;
        if (folder && !(join_path(path, folder, libraries[i].name) && access(path, F_OK) == 0)) continue;
        if (open_library(s, folder ? path : libraries[i].name)) return libraries[i].family;
        if (folder && !*s->complaint) snprintf(s->complaint, sizeof s->complaint, "%s", dlerror());
    }
    return 0;
}

static bool has_library(const char *folder) {
    char path[PATH_MAX];
    for (size_t i = 0; i < LS_COUNT(libraries); i++)
        if (join_path(path, folder, libraries[i].name) && access(path, F_OK) == 0) return true;
    return false;
}

/* Debian keeps its libraries apart from their programs, where the loader finds them. But if one lies beside
 * the program and will not do, what the loader finds belongs to another installation. */
static unsigned load_beside(search *s, const char *bin, unsigned families) {
    static const char *const folders[] = {"../lib", "../lib64", "../lib/release"};
    bool has_own = false;
    for (size_t i = 0; i < LS_COUNT(folders); i++) {
        char folder[PATH_MAX];
        if (!join_path(folder, bin, folders[i]) || !has_library(folder)) continue;

        const unsigned family = load_from(s, folder, families);
        if (family) return family;
        has_own = true;
    }
    return has_own ? 0 : load_from(s, NULL, families);
}

/* Loads the library of the installation that `program` is a part of, and notes its launcher. */
static bool load_for(search *s, const char *program, bool is_launcher) {
    char real[PATH_MAX], *launcher = s->found->launcher;
    if (!realpath(program, real)) return false;

    const unsigned named = family_of(real);
    const char *bin = dirname(real);
    const unsigned family = load_beside(s, bin, named);
    if (!family) return false;

    /* Where both families share a folder, plain mpiexec may be the other's. */
    if (is_program_in(bin, family == MPICH ? "mpiexec.hydra" : "mpiexec.openmpi", launcher)) return true;
    if (is_launcher)
        snprintf(launcher, PATH_MAX, "%s", program);
    else
        is_program_in(bin, "mpiexec", launcher);
    return true;
}

/* The launcher that started this process need not be on the PATH, nor the first there. */
static bool load_for_ancestor(search *s) {
    for (pid_t id = getppid(); id > 0; id = ls_process_look(id).parent) {
        char link[64], program[PATH_MAX];
        snprintf(link, sizeof link, "/proc/%d/exe", (int)id);
        if (realpath(link, program) && family_of(program) != EITHER) return load_for(s, program, false);
    }
    return false;
}

static bool load_for_launcher(search *s, const char *name) {
    char program[PATH_MAX];
    return find_program(name, program) && load_for(s, program, true);
}

/* pip puts programs into PREFIX/bin for PREFIX/lib/pythonX.Y/site-packages, or under a --target itself. */
static bool load_for_extra(search *s) {
    const char *site = ls_site_packages();
    char program[PATH_MAX];
    return site &&
           (is_program_in(site, "bin/mpiexec", program) ||
            is_program_in(site, "../../../bin/mpiexec", program)) &&
           load_for(s, program, true);
}

static bool load_any(search *s) {
    return load_for_launcher(s, "mpiexec") || load_for_extra(s) || load_from(s, NULL, EITHER);
}

/* The families that the environment allows. That is all there is to go by if the launcher is Slurm's, or
 * is out of sight, as from a container. PMIx alone serves both families. */
static unsigned families_announced(void) {
    if (getenv("OMPI_COMM_WORLD_SIZE")) return OPEN_MPI;
    return getenv("PMI_SIZE") && !getenv("PMIX_RANK") ? MPICH : EITHER;
}

static int note_if_mpi(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/'), *name = slash ? slash + 1 : object->dlpi_name;
    for (size_t i = 0; i < LS_COUNT(libraries); i++)
        if (strcmp(name, libraries[i].name) == 0) return snprintf(path, PATH_MAX, "%s", object->dlpi_name);
    return 0;
}

/* The program's own MPI may have any file name, so it is looked for by symbol. One that a Python module
 * has loaded may be hidden from dlsym(), so that is looked for by name. */
void *ls_mpi_in_process(void) {
    if (dlsym(RTLD_DEFAULT, "MPI_Comm_idup")) return dlopen(NULL, RTLD_LAZY);
    char path[PATH_MAX];
    return dl_iterate_phdr(note_if_mpi, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static ls_status fail_to_find(const search *s, const char *what) {
    if (*s->complaint) return ls_fail(LS_ERR_INPUT, "MPI's library cannot be loaded: %s", s->complaint);
    return ls_fail(LS_ERR_INPUT, "%s", what);
}

ls_status ls_mpi_search(ls_mpi_installation *found) {
    const char *library = ls_variable("LS_MPI_LIBRARY"), *launcher = ls_variable("LS_MPIEXEC");
    search s = {found, EITHER, ""};
    *found = (ls_mpi_installation){ls_mpi_in_process(), ""};

    const bool is_misnamed = launcher && !find_program(launcher, found->launcher);
    if (found->library) return LS_OK;
    if (is_misnamed) return ls_fail(LS_ERR_INPUT, "LS_MPIEXEC=%s is not a program that can be run", launcher);

    if (library)
        return open_library(&s, library) ? LS_OK : ls_fail(LS_ERR_INPUT, "LS_MPI_LIBRARY: %s", dlerror());
    if (load_for_ancestor(&s)) return LS_OK;
    if (launcher)
        return load_for_launcher(&s, launcher)
                   ? LS_OK
                   : fail_to_find(&s, "no library was found for LS_MPIEXEC: name it with LS_MPI_LIBRARY");

    s.families = families_announced();
    if (s.families != EITHER && load_any(&s)) return LS_OK;
    s.families = EITHER;
    if (load_any(&s)) return LS_OK;
    return fail_to_find(&s,
                        "no MPI was found: put the mpiexec of Open MPI or MPICH on the PATH, or pip install "
                        "mpich");
}

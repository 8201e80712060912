#include "engine/world/transport/mpi_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "engine/world/transport/mpi_search.h"
#include "lockstep/world.h"

ls_mpi_calls ls_mpi;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_loaded;
static ls_mpi_installation installation;
static char version[LS_MPI_LONGEST_TEXT];

/* Looks in the program first, as the library's own references do. The program may hold a profiler's
 * wrappers, and if it is linked with Open MPI it holds the only live copy of MPI_COMM_WORLD. */
static void *look_up(const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    return address ? address : dlsym(installation.library, name);
}

static ls_status bind_functions(void) {
    static const char *const names[] = {LS_MPI_FUNCTIONS(LS_FUNCTION_NAME)};
    for (size_t i = 0; i < LS_COUNT(names); i++) {
        void *function = look_up(names[i]);
        if (!function) return ls_fail(LS_ERR_INPUT, "the MPI library lacks %s", names[i]);
        memcpy((char *)&ls_mpi + i * sizeof function, &function, sizeof function);
    }

    ls_mpi.MPI_Get_library_version(version, &(int){0});
    return LS_OK;
}

#define SET_HANDLE(name, standard, symbol, value)                                                            \
    ls_mpi.name = ls_mpi.is_open_mpi ? (ls_mpi_handle)look_up(#symbol) : (value);
#define SET_VALUE(name, standard, type, open_mpi, mpich)                                                     \
    ls_mpi.name = ls_mpi.is_open_mpi ? (type)(open_mpi) : (type)(mpich);

/* Each family's mpi.h names a symbol that no other MPI has. */
static ls_status bind_constants(void) {
    ls_mpi.is_open_mpi = look_up("ompi_mpi_comm_world");
    if (!ls_mpi.is_open_mpi && !look_up("MPIR_Dup_fn"))
        return ls_fail(LS_ERR_INPUT, "the MPI library, %.*s, has neither Open MPI's interface nor MPICH's",
                       (int)strcspn(version, ",\n"), version);

    LS_MPI_HANDLES(SET_HANDLE)
    LS_MPI_VALUES(SET_VALUE) // NOLINT(performance-no-int-to-ptr): MPICH's MPI_STATUS_IGNORE is 1
    return LS_OK;
}

static ls_status load(void) {
    LS_CHECK(ls_mpi_search(&installation));
    LS_CHECK(bind_functions());
    LS_CHECK(bind_constants());
    is_loaded = true;
    return LS_OK;
}

ls_status ls_mpi_load(void) {
    pthread_mutex_lock(&loading);
    const ls_status status = is_loaded ? LS_OK : load();
    pthread_mutex_unlock(&loading);
    return status;
}

bool ls_mpi_is_loaded(void) {
    return is_loaded || (ls_mpi_in_process() && ls_mpi_load() == LS_OK);
}

const char *ls_mpi_library(void) {
    return ls_mpi_load() == LS_OK ? version : NULL;
}

const char *ls_mpi_launcher(void) {
    if (ls_mpi_load() != LS_OK) return NULL;
    if (*installation.launcher) return installation.launcher;
    ls_set_error("no mpiexec was found for MPI's library: name it with LS_MPIEXEC");
    return NULL;
}

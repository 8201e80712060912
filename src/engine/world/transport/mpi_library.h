/* The MPI library, which is loaded only once something needs it. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_MPI_LIBRARY_H
#define LS_ENGINE_WORLD_TRANSPORT_MPI_LIBRARY_H

#include <stdbool.h>

#include "base/device/library.h"
#include "engine/world/transport/mpi_api.h"

enum { LS_MPI_CONSTANTS(LS_CONSTANT) };

#define LS_MPI_HANDLE_FIELD(name, standard, symbol, value) ls_mpi_handle name;
#define LS_MPI_VALUE_FIELD(name, standard, type, open_mpi, mpich) type name;

typedef struct {
    LS_MPI_FUNCTIONS(LS_FUNCTION_POINTER)
    LS_MPI_HANDLES(LS_MPI_HANDLE_FIELD)
    LS_MPI_VALUES(LS_MPI_VALUE_FIELD)
    bool is_open_mpi;
} ls_mpi_calls;

/* Valid once ls_mpi_load() has succeeded, or ls_mpi_is_loaded() has been true. */
extern ls_mpi_calls ls_mpi;

/* Starts no MPI. LS_ERR_INPUT if there is no library that we can use. */
ls_status ls_mpi_load(void);

/* Whether we or the host program have loaded one. It looks for no other. */
bool ls_mpi_is_loaded(void);

#endif

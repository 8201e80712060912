/* Finding and loading the MPI that this process should use. docs/install.md gives the order. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_MPI_SEARCH_H
#define LS_ENGINE_WORLD_TRANSPORT_MPI_SEARCH_H

#include <limits.h>

#include "base/status.h"

typedef struct {
    void *library;           /* from dlopen(), and never closed */
    char launcher[PATH_MAX]; /* the mpiexec that belongs to it, or empty if none is known */
} ls_mpi_installation;

/* The MPI library that is in the process already, or NULL. */
void *ls_mpi_in_process(void);

/* LS_ERR_INPUT if there is none. */
ls_status ls_mpi_search(ls_mpi_installation *found);

#endif

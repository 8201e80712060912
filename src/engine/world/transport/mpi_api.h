/* The parts of MPI that we use, for both of its binary interfaces: Open MPI's, and the one that MPICH shares
 * with Intel MPI, MVAPICH and Cray MPICH. A test compares them with the mpi.h of each. */
#ifndef LS_ENGINE_WORLD_TRANSPORT_MPI_API_H
#define LS_ENGINE_WORLD_TRANSPORT_MPI_API_H

#include <stdint.h>

/* A handle is a pointer in Open MPI and an int in MPICH. On x86-64 and Arm either travels in one register,
 * and either is the low end of this type, which must therefore be zero before MPI writes to it. */
typedef uintptr_t ls_mpi_handle;
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an int must be the low end of a handle");

typedef ls_mpi_handle ls_mpi_comm, ls_mpi_datatype, ls_mpi_errhandler, ls_mpi_request;
typedef struct ls_mpi_status ls_mpi_status;

// clang-format off
#define LS_MPI_FUNCTIONS(X) \
    X(int, MPI_Get_library_version, (char *, int *)) \
    X(int, MPI_Error_string, (int, char *, int *)) \
    X(int, MPI_Init_thread, (int *, char ***, int, int *)) \
    X(int, MPI_Initialized, (int *)) \
    X(int, MPI_Query_thread, (int *)) \
    X(int, MPI_Finalize, (void)) \
    X(int, MPI_Finalized, (int *)) \
    X(int, MPI_Comm_idup, (ls_mpi_comm, ls_mpi_comm *, ls_mpi_request *)) \
    X(int, MPI_Comm_free, (ls_mpi_comm *)) \
    X(int, MPI_Comm_rank, (ls_mpi_comm, int *)) \
    X(int, MPI_Comm_size, (ls_mpi_comm, int *)) \
    X(int, MPI_Comm_set_errhandler, (ls_mpi_comm, ls_mpi_errhandler)) \
    X(int, MPI_Comm_create_keyval, (int (*)(ls_mpi_comm, int, void *, void *, void *, int *), \
                                    int (*)(ls_mpi_comm, int, void *, void *), int *, void *)) \
    X(int, MPI_Comm_set_attr, (ls_mpi_comm, int, void *)) \
    X(int, MPI_Isend, (const void *, int, ls_mpi_datatype, int, int, ls_mpi_comm, ls_mpi_request *)) \
    X(int, MPI_Irecv, (void *, int, ls_mpi_datatype, int, int, ls_mpi_comm, ls_mpi_request *)) \
    X(int, MPI_Iprobe, (int, int, ls_mpi_comm, int *, ls_mpi_status *)) \
    X(int, MPI_Test, (ls_mpi_request *, int *, ls_mpi_status *)) \
    X(int, MPI_Cancel, (ls_mpi_request *)) \
    X(int, MPI_Request_free, (ls_mpi_request *))

/* Those that are the same in both. */
#define LS_MPI_CONSTANTS(X) \
    X(MPI_SUCCESS, 0) \
    X(MPI_THREAD_SINGLE, 0) \
    X(MPI_THREAD_SERIALIZED, 2) \
    X(MPI_THREAD_MULTIPLE, 3)

/* X(our name, the standard's, the symbol whose address it is in Open MPI, its value in MPICH) */
#define LS_MPI_HANDLES(X) \
    X(world, MPI_COMM_WORLD, ompi_mpi_comm_world, 0x44000000) \
    X(self, MPI_COMM_SELF, ompi_mpi_comm_self, 0x44000001) \
    X(byte, MPI_BYTE, ompi_mpi_byte, 0x4c00010d) \
    X(errors_return, MPI_ERRORS_RETURN, ompi_mpi_errors_return, 0x54000001)

/* X(our name, the standard's, its type, its value in Open MPI, its value in MPICH) */
#define LS_MPI_VALUES(X) \
    X(any_source, MPI_ANY_SOURCE, int, -1, -2) \
    X(status_ignore, MPI_STATUS_IGNORE, ls_mpi_status *, 0, 1)
// clang-format on

enum { LS_MPI_LONGEST_TEXT = 8192 }; /* of an error or of the library's version, in either */

#endif

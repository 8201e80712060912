/* The MPI transport, and the only file that knows MPI. */
#include "engine/world/transport.h"

#include <mpi.h>

#include "base/memory.h"

_Static_assert(sizeof(MPI_Request) <= sizeof(uint64_t), "a request must fit in a collective's handle");

typedef struct {
    ls_wire transport;
    MPI_Comm communicator; /* our own, so that a host program's messages never meet ours */
} mpi_transport;

static ls_status checked(int code) {
    if (code == MPI_SUCCESS) return LS_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return ls_fail(LS_ERR_COMM, "MPI failed: %s", text);
}

static int issue(const ls_collective *collective, MPI_Comm communicator, MPI_Request *request) {
    void *data = collective->data;
    const int count = (int)collective->count;
    switch (collective->kind) {
    case LS_BARRIER: return MPI_Ibarrier(communicator, request);
    case LS_BROADCAST: return MPI_Ibcast(data, count, MPI_BYTE, (int)collective->root, communicator, request);
    case LS_ALL_GATHER:
        return MPI_Iallgather(MPI_IN_PLACE, count, MPI_BYTE, data, count, MPI_BYTE, communicator, request);
    case LS_MAX_I8:
        return MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT8_T, MPI_MAX, communicator, request);
    case LS_MAX_I64:
        return MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT64_T, MPI_MAX, communicator, request);
    case LS_SUM_I64:
        return MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_INT64_T, MPI_SUM, communicator, request);
    }
    return MPI_ERR_OP;
}

static MPI_Request *request_of(ls_collective *collective) {
    return (MPI_Request *)&collective->handle;
}

static ls_status start(ls_wire *transport, ls_collective *collective) {
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): poll_request() completes it */
    return checked(issue(collective, ((mpi_transport *)transport)->communicator, request_of(collective)));
}

static ls_status poll_request(ls_wire *transport, ls_collective *collective, bool *done) {
    (void)transport;
    int flag = 0;
    const int code = MPI_Test(request_of(collective), &flag, MPI_STATUS_IGNORE);
    *done = flag;
    return checked(code);
}

bool ls_mpi_is_running(void) {
    int initialised = 0, finalised = 0;
    MPI_Initialized(&initialised);
    MPI_Finalized(&finalised);
    return initialised && !finalised;
}

static void close_transport(ls_wire *transport) {
    if (ls_mpi_is_running()) MPI_Comm_free(&((mpi_transport *)transport)->communicator);
    free(transport);
}

static void finalise(void) {
    if (ls_mpi_is_running()) MPI_Finalize();
}

/* MPI cannot start twice, so it stays up until exit for the process's later worlds. */
static ls_status initialise(void) {
    int finalised = 0, provided;
    MPI_Finalized(&finalised);
    if (finalised) return ls_fail(LS_ERR_ARG, "cannot join the other ranks: MPI has been finalised");
    LS_CHECK(checked(MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided)));
    return atexit(finalise) == 0 ? LS_OK : ls_fail(LS_ERR_MEMORY, "cannot arrange to finalise MPI at exit");
}

ls_status ls_mpi_transport_open(ls_wire **out) {
    static const ls_transport_ops ops = {.start = start, .poll = poll_request, .close = close_transport};
    *out = NULL;
    if (!ls_mpi_is_running()) LS_CHECK(initialise());

    mpi_transport *mpi;
    LS_CHECK(LS_ALLOC(mpi, 1));
    const ls_status status = checked(MPI_Comm_dup(MPI_COMM_WORLD, &mpi->communicator));
    if (status != LS_OK) {
        free(mpi);
        return status;
    }
    int rank = 0, size = 1;
    MPI_Comm_set_errhandler(mpi->communicator, MPI_ERRORS_RETURN);
    MPI_Comm_rank(mpi->communicator, &rank);
    MPI_Comm_size(mpi->communicator, &size);
    mpi->transport = (ls_wire){.ops = &ops, .rank = (size_t)rank, .size = (size_t)size};
    *out = &mpi->transport;
    return LS_OK;
}

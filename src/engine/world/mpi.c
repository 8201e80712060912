/* The MPI transport, and the only file that knows MPI. */
#include "engine/world/carrier.h"

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "base/memory.h"

_Static_assert(sizeof(MPI_Request) <= sizeof(uint64_t), "a request must fit in a handle");

/* Each world has its own progress thread, and MPI takes one call at a time. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static bool started_here;

static ls_status checked(int code) {
    if (code == MPI_SUCCESS) return LS_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return ls_fail(LS_ERR_COMM, "MPI failed: %s", text);
}

static void begin_turn(void) {
    pthread_mutex_lock(&turn);
}

static ls_status end_turn(int code) {
    const ls_status status = checked(code);
    pthread_mutex_unlock(&turn);
    return status;
}

/* The context is a communicator of our own, so that a host program's messages never meet ours. */
static MPI_Comm communicator_of(void *context) {
    return *(MPI_Comm *)context;
}

static ls_status start_send(void *context, size_t peer, int tag, const void *bytes, size_t size,
                            uint64_t *handle) {
    begin_turn();
    return end_turn(MPI_Isend(bytes, (int)size, MPI_BYTE, (int)peer, tag, communicator_of(context),
                              (MPI_Request *)handle));
}

static ls_status start_receive(void *context, size_t peer, int tag, void *bytes, size_t size,
                               uint64_t *handle) {
    begin_turn();
    return end_turn(MPI_Irecv(bytes, (int)size, MPI_BYTE, (int)peer, tag, communicator_of(context),
                              (MPI_Request *)handle));
}

static ls_status test(void *context, uint64_t handle, bool *done) {
    (void)context;
    MPI_Request request;
    memcpy(&request, &handle, sizeof(MPI_Request));
    int flag = 0;
    begin_turn();
    const ls_status status = end_turn(MPI_Test(&request, &flag, MPI_STATUS_IGNORE));
    *done = flag;
    return status;
}

/* It looks for a tag that is never sent, since MPI does no other work once it has found a message. */
static void nudge(void *context) {
    enum { UNUSED_TAG = 32767 };
    int found;
    begin_turn();
    (void)end_turn(
        MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, communicator_of(context), &found, MPI_STATUS_IGNORE));
}

bool ls_mpi_is_running(void) {
    int initialised = 0, finalised = 0;
    MPI_Initialized(&initialised);
    MPI_Finalized(&finalised);
    return initialised && !finalised;
}

/* Open MPI does not fall back to a world of one in a Slurm step that offers it no PMI. */
bool ls_mpi_would_abort(void) {
#ifdef OPEN_MPI
    return getenv("SLURM_STEP_NUM_TASKS") && !getenv("PMIX_RANK") && !getenv("PMI_FD");
#else
    return false;
#endif
}

static void close_communicator(void *context) {
    begin_turn();
    (void)end_turn(ls_mpi_is_running() ? MPI_Comm_free(context) : MPI_SUCCESS);
    free(context);
}

static void finalise(void) {
    begin_turn();
    (void)end_turn(ls_mpi_is_running() ? MPI_Finalize() : MPI_SUCCESS);
}

/* MPI cannot start twice, so it stays up until exit for the process's later worlds. */
static ls_status initialise(void) {
    int finalised = 0, provided;
    MPI_Finalized(&finalised);
    if (finalised) return ls_fail(LS_ERR_ARG, "cannot join the other ranks: MPI has been finalised");
    LS_CHECK(checked(MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided)));
    started_here = true;
    return atexit(finalise) == 0 ? LS_OK : ls_fail(LS_ERR_MEMORY, "cannot arrange to finalise MPI at exit");
}

/* Without blocking, so that other worlds keep moving, and so do ranks that share this core. */
static ls_status duplicate_world(MPI_Comm *communicator) {
    uint64_t handle = 0;
    begin_turn();
    LS_CHECK(end_turn(MPI_Comm_idup(MPI_COMM_WORLD, communicator, (MPI_Request *)&handle)));
    for (bool done = false; !done; sched_yield())
        LS_CHECK(test(NULL, handle, &done));
    return LS_OK;
}

ls_status ls_mpi_open(ls_carrier *carrier) {
    if (!ls_mpi_is_running()) LS_CHECK(initialise());
    MPI_Comm *communicator = ls_alloc(1, sizeof(MPI_Comm));
    const ls_status status = communicator ? duplicate_world(communicator) : LS_ERR_MEMORY;
    if (status != LS_OK) {
        free(communicator);
        return status;
    }
    int rank = 0, size = 1, level = MPI_THREAD_SINGLE;
    begin_turn();
    MPI_Comm_set_errhandler(*communicator, MPI_ERRORS_RETURN);
    MPI_Comm_rank(*communicator, &rank);
    MPI_Comm_size(*communicator, &size);
    (void)end_turn(MPI_Query_thread(&level));
    *carrier =
        (ls_carrier){.transport = {sizeof(ls_transport), (size_t)rank, (size_t)size, communicator, start_send,
                                   start_receive, test},
                     /* A host that started MPI may be calling it at any time that it is not calling us. */
                     .foreground_only = level < (started_here ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE),
                     .nudge = nudge,
                     .close = close_communicator};
    return LS_OK;
}

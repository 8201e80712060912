/* The MPI transport, and the only file that sends by MPI. */
#include "engine/world/transport/carrier.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>

#include "base/background.h"
#include "base/memory.h"
#include "base/process.h"
#include "engine/world/transport/bell.h"
#include "engine/world/transport/mpi_library.h"

/* Each world's pump has a thread of its own, and MPI takes one call at a time. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static bool started_here, host_has_finalised;

enum { FINALISED = -1 }; /* MPI's own codes are not negative */

static ls_status checked(int code) {
    if (code == LS_MPI_SUCCESS) return LS_OK;
    if (code == FINALISED) return ls_fail(LS_ERR_COMM, "MPI has been finalised");
    char text[LS_MPI_LONGEST_TEXT] = "";
    int length;
    ls_mpi.MPI_Error_string(code, text, &length);
    return ls_fail(LS_ERR_COMM, "MPI failed: %s", text);
}

/* Returns whether MPI may still be called. */
static bool begin_turn(void) {
    pthread_mutex_lock(&turn);
    return !host_has_finalised && ls_mpi_is_running();
}

static ls_status end_turn(int code) {
    const ls_status status = checked(code);
    pthread_mutex_unlock(&turn);
    return status;
}

#define IN_TURN(call) end_turn(begin_turn() ? (call) : FINALISED)

/* The context is a communicator of our own, so that a host program's messages never meet ours. */
static ls_mpi_comm communicator_of(void *context) {
    return *(ls_mpi_comm *)context;
}

static ls_status start_send(void *context, size_t peer, int tag, const void *bytes, size_t size,
                            uint64_t *handle) {
    *handle = 0;
    return IN_TURN(
        ls_mpi.MPI_Isend(bytes, (int)size, ls_mpi.byte, (int)peer, tag, communicator_of(context), handle));
}

static ls_status start_receive(void *context, size_t peer, int tag, void *bytes, size_t size,
                               uint64_t *handle) {
    *handle = 0;
    return IN_TURN(
        ls_mpi.MPI_Irecv(bytes, (int)size, ls_mpi.byte, (int)peer, tag, communicator_of(context), handle));
}

static ls_status test(void *context, uint64_t handle, bool *done) {
    (void)context;
    int flag = 0;
    const ls_status status = IN_TURN(ls_mpi.MPI_Test(&handle, &flag, ls_mpi.status_ignore));
    *done = flag;
    return status;
}

static void cancel(void *context, uint64_t handle) {
    (void)context;
    if (begin_turn() && ls_mpi.MPI_Cancel(&handle) == LS_MPI_SUCCESS) ls_mpi.MPI_Request_free(&handle);
    (void)end_turn(LS_MPI_SUCCESS);
}

/* Lets MPI make progress. It probes for a tag that is never sent, since MPI does no other work once it has
 * found a message. */
static void nudge(void *context) {
    enum { UNUSED_TAG = 32767 };
    int found;
    (void)IN_TURN(ls_mpi.MPI_Iprobe(ls_mpi.any_source, UNUSED_TAG, communicator_of(context), &found,
                                    ls_mpi.status_ignore));
}

bool ls_mpi_is_running(void) {
    if (!ls_mpi_is_loaded()) return false;
    int initialised = 0, finalised = 0;
    ls_mpi.MPI_Initialized(&initialised);
    ls_mpi.MPI_Finalized(&finalised);
    return initialised && !finalised;
}

/* Open MPI does not fall back to a world of one in a Slurm step that offers it no PMI. */
bool ls_mpi_would_abort(void) {
    return getenv("SLURM_STEP_NUM_TASKS") && !getenv("PMIX_RANK") && !getenv("PMI_FD") &&
           ls_mpi_load() == LS_OK && ls_mpi.is_open_mpi;
}

static void close_communicator(void *context) {
    (void)end_turn(begin_turn() ? ls_mpi.MPI_Comm_free(context) : LS_MPI_SUCCESS);
    free(context);
}

/* MPI's start and end both block, and must be called by the same thread. So a thread of ours calls them,
 * and whoever waits for that thread can give up. */
static struct {
    bool exists;
    sem_t must_end;
    ls_bell bell; /* rings once after the start, and once after the end */
    int start_code;
} owner;

/* MPICH takes USR1 for news of a dead rank, and an OpenCL driver that MPI opens through hwloc may take a
 * dozen signals. The program gets back those that it handles or ignores. */
static int start_mpi(void) {
    struct sigaction programs[NSIG] = {0};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &programs[number]);

    const int code = ls_mpi.MPI_Init_thread(NULL, NULL, LS_MPI_THREAD_SERIALIZED, &(int){0});

    for (int number = 1; number < NSIG; number++)
        if (programs[number].sa_handler != SIG_DFL) sigaction(number, &programs[number], NULL);
    return code;
}

static void *own_mpi(void *unused) {
    owner.start_code = start_mpi();
    ls_bell_ring(&owner.bell);

    while (sem_wait(&owner.must_end) != 0)
        continue;
    (void)end_turn(begin_turn() ? ls_mpi.MPI_Finalize() : LS_MPI_SUCCESS);
    ls_bell_ring(&owner.bell);
    return unused;
}

static bool await_owner(unsigned rings, double seconds) {
    for (ls_awake_clock clock = {0}; ls_awake_seconds(&clock) < seconds;)
        if (ls_bell_sleep(&owner.bell, rings, LS_AWAKE_TICK)) return true;
    return false;
}

void ls_mpi_end(double seconds) {
    sem_post(&owner.must_end);
    await_owner(1, seconds);
}

static ls_status fail_to_gather(const char *step, double seconds) {
    return ls_fail(LS_ERR_COMM, "not every rank reached %s within %g s: one is frozen, dead or cut off", step,
                   seconds);
}

/* MPI cannot start twice, so it stays up until exit for the process's later worlds. */
static ls_status initialise(double seconds) {
    int finalised = 0;
    ls_mpi.MPI_Finalized(&finalised);
    if (finalised) return ls_fail(LS_ERR_ARG, "cannot join the other ranks: MPI has been finalised");

    pthread_t thread;
    sem_init(&owner.must_end, 0, 0);
    LS_CHECK(ls_thread_start(&thread, own_mpi, NULL));
    pthread_detach(thread);
    owner.exists = true;

    if (!await_owner(0, seconds)) return fail_to_gather("MPI_Init", seconds);
    LS_CHECK(checked(owner.start_code));
    started_here = true;
    return LS_OK;
}

static int note_hosts_end(ls_mpi_comm self, int key, void *value, void *state) {
    (void)self, (void)key, (void)value, (void)state;
    pthread_mutex_lock(&turn);
    host_has_finalised = true;
    pthread_mutex_unlock(&turn);
    return LS_MPI_SUCCESS;
}

/* MPI_COMM_NULL_COPY_FN, which the families spell differently. */
static int copy_nothing(ls_mpi_comm from, int key, void *state, void *value, void *copy, int *is_copied) {
    (void)from, (void)key, (void)state, (void)value, (void)copy;
    *is_copied = 0;
    return LS_MPI_SUCCESS;
}

/* A host may finalise MPI before it destroys a world, whose heartbeats must then stop. MPI_Finalize() begins
 * by deleting the attributes of MPI_COMM_SELF. */
static void follow_hosts_end(void) {
    static bool follows;
    if (follows) return;
    follows = true;

    int key = 0;
    ls_mpi.MPI_Comm_create_keyval(copy_nothing, note_hosts_end, &key, NULL);
    ls_mpi.MPI_Comm_set_attr(ls_mpi.self, key, NULL);
}

/* It polls, so that other worlds keep moving, and so do ranks that share this core. */
static ls_status duplicate_world(ls_mpi_comm *communicator, double seconds) {
    static const double BRIEF = 0.05;
    uint64_t handle = 0;
    LS_CHECK(IN_TURN(ls_mpi.MPI_Comm_idup(ls_mpi.world, communicator, &handle)));

    for (ls_awake_clock clock = {0}; ls_awake_seconds(&clock) < seconds;) {
        bool done = false;
        LS_CHECK(test(NULL, handle, &done));
        if (done) return LS_OK;
        if (clock.seconds < BRIEF)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    return fail_to_gather("the making of a world", seconds);
}

ls_status ls_mpi_open(ls_carrier *carrier, double timeout) {
    if (ls_mpi_load() != LS_OK)
        return ls_fail(LS_ERR_INPUT, "cannot join the other ranks: %s", ls_last_error());
    if (owner.exists && !started_here)
        return ls_fail(LS_ERR_COMM, "cannot join the other ranks: MPI did not start");

    const bool starts = !ls_mpi_is_running();
    if (starts) LS_CHECK(initialise(ls_mpi_patience(timeout)));

    ls_mpi_comm *communicator = ls_alloc(1, sizeof(ls_mpi_comm));
    if (!communicator) return LS_ERR_MEMORY;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): MPI may yet write to it
    LS_CHECK(duplicate_world(communicator, ls_mpi_patience(timeout)));

    int rank = 0, size = 1, level = LS_MPI_THREAD_SINGLE;
    begin_turn();
    if (!started_here) follow_hosts_end();
    ls_mpi.MPI_Comm_set_errhandler(*communicator, ls_mpi.errors_return);
    ls_mpi.MPI_Comm_rank(*communicator, &rank);
    ls_mpi.MPI_Comm_size(*communicator, &size);
    (void)end_turn(ls_mpi.MPI_Query_thread(&level));

    *carrier = (ls_carrier){
        .transport = {sizeof(ls_transport), (size_t)rank, (size_t)size, communicator, start_send,
                      start_receive, test, cancel},
        /* A host that started MPI may be calling it at any time that it is not calling us. */
        .foreground_only = level < (started_here ? LS_MPI_THREAD_SERIALIZED : LS_MPI_THREAD_MULTIPLE),
        .is_own_mpi = started_here,
        .started_mpi = starts,
        .nudge = nudge,
        .close = close_communicator};
    return LS_OK;
}

/* Each part is a file in memory with no name. The node's other ranks open it through its owner's entry in
 * /proc, which works whatever the transport, and is not bound by a container's small /dev/shm. */
#include "engine/world/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/variable.h"

typedef struct {
    void *bytes; /* NULL where not mapped */
    size_t size;
    pid_t process;
} mapping;

struct ls_shared {
    size_t ranks;
    mapping parts[];
};

typedef struct {
    int64_t process, descriptor; /* the latter is -1 for a private part */
    uint64_t token;              /* shows that a descriptor is the one meant, even across PID namespaces */
    uint64_t size;
} offer;

enum { LABEL_CAPACITY = 64 };

static void write_label(char label[LABEL_CAPACITY], const char *prefix, uint64_t token) {
    snprintf(label, LABEL_CAPACITY, "%slockstep-%016" PRIx64, prefix, token);
}

static ls_status read_setting(bool *allowed) {
    const char *text = ls_variable("LS_SHARED_MEMORY");
    *allowed = !text || strcmp(text, "1") == 0;
    if (*allowed || strcmp(text, "0") == 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "LS_SHARED_MEMORY=%s is unknown; expected 0 or 1", text);
}

/* Makes the file in memory, or returns -1 if it cannot. The limit on file sizes is checked first, since
 * going past it would raise a signal. */
static int create_file(offer *mine) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || mine->size > limit.rlim_cur) return -1;
    if (getrandom(&mine->token, sizeof mine->token, 0) != sizeof mine->token) return -1;

    char label[LABEL_CAPACITY];
    write_label(label, "", mine->token);
    const int descriptor = memfd_create(label, MFD_CLOEXEC);
    if (descriptor < 0 || ftruncate(descriptor, (off_t)mine->size) == 0) return descriptor;
    close(descriptor);
    return -1;
}

static bool map(mapping *part, int descriptor, size_t size) {
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor, 0);
    if (bytes != MAP_FAILED) *part = (mapping){.bytes = bytes, .size = size};
    return bytes != MAP_FAILED;
}

static void unmap(mapping *part) {
    if (part->bytes) munmap(part->bytes, part->size);
    *part = (mapping){0};
}

static bool map_offer(mapping *part, const offer *theirs) {
    char path[LABEL_CAPACITY], expected[LABEL_CAPACITY], target[LABEL_CAPACITY] = "";
    snprintf(path, sizeof path, "/proc/%" PRId64 "/fd/%" PRId64, theirs->process, theirs->descriptor);
    write_label(expected, "/memfd:", theirs->token);
    if (readlink(path, target, sizeof target - 1) < 0 || strncmp(target, expected, strlen(expected)) != 0)
        return false;

    const int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) return false;
    const bool mapped = map(part, descriptor, theirs->size);
    if (mapped) part->process = (pid_t)theirs->process;
    close(descriptor);
    return mapped;
}

static ls_status make_own_part(const ls_world *world, offer *mine, ls_shared **out) {
    bool allowed;
    LS_CHECK(read_setting(&allowed));

    *out = ls_alloc(1, sizeof **out + ls_world_size(world) * sizeof(mapping));
    if (!*out) return LS_ERR_MEMORY;
    (*out)->ranks = ls_world_size(world);

    if (allowed && ls_world_local_size(world) > 1) mine->descriptor = create_file(mine);
    if (map(&(*out)->parts[ls_world_rank(world)], (int)mine->descriptor, mine->size)) return LS_OK;
    return ls_fail(LS_ERR_MEMORY, "cannot map %" PRIu64 " bytes: %s", mine->size, strerror(errno));
}

static ls_status map_neighbours(ls_world *world, const offer *offers, ls_shared *shared) {
    const size_t me = ls_world_rank(world);
    bool mapped = true;
    for (size_t rank = 0; mapped && rank < shared->ranks; rank++)
        if (rank != me && ls_world_node_of(world, rank) == ls_world_node_rank(world))
            mapped = map_offer(&shared->parts[rank], &offers[rank]);

    /* Either all nodes share memory or none does. */
    LS_CHECK(ls_world_all(world, mapped, &mapped));
    for (size_t rank = 0; !mapped && rank < shared->ranks; rank++)
        if (rank != me) unmap(&shared->parts[rank]);
    return LS_OK;
}

ls_status ls_shared_create(ls_world *world, size_t size, ls_shared **out) {
    *out = NULL;
    offer mine = {.process = getpid(), .descriptor = -1, .size = ls_max_size(size, 1)}, *offers = NULL;
    ls_shared *shared = NULL;

    ls_status status = make_own_part(world, &mine, &shared);
    if (status == LS_OK) status = LS_ALLOC(offers, ls_world_size(world));
    LS_TRY(LS_MEET(world, status, "the making of shared memory"));
    LS_TRY(ls_world_all_gather(world, &mine, sizeof mine, offers));
    LS_TRY(map_neighbours(world, offers, shared));

    *out = shared;
    shared = NULL;
done:
    if (mine.descriptor >= 0) close((int)mine.descriptor);
    ls_shared_destroy(shared);
    free(offers);
    return status;
}

void ls_shared_destroy(ls_shared *shared) {
    for (size_t rank = 0; shared && rank < shared->ranks; rank++)
        unmap(&shared->parts[rank]);
    free(shared);
}

void *ls_shared_part(const ls_shared *shared, size_t rank) {
    return shared->parts[rank].bytes;
}

bool ls_shared_is_common(const ls_shared *shared) {
    for (size_t rank = 0; rank < shared->ranks; rank++)
        if (!shared->parts[rank].bytes) return false;
    return true;
}

pid_t ls_shared_process(const ls_shared *shared, size_t rank) {
    return shared->parts[rank].process;
}

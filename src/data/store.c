#include "data/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/variable.h"
#include "data/collection/list.h"
#include "data/meter.h"
#include "data/store_format.h"

enum { STORE_LIFE_SECONDS = 7 * 24 * 3600, DRAFT_LIFE_SECONDS = 3600, COARSE_TICK_SECONDS = 2 };

/* After this many seconds without a sign of life from the process that builds a store, the wait is shown,
 * and then given up. */
static const double UNTIL_NOTED = 1, UNTIL_GIVEN_UP = 10;

typedef struct {
    ls_format_reader read;
    const char *source;
    const ls_read_options *options;
    ls_pool pool;
    const char *folder, *path, *lock_path;
    uint64_t name, stamp;
    ls_mapping *mapping;
    ls_contents *contents;
} request;

static ls_status system_failure(const char *path) {
    return ls_fail(LS_ERR_IO, "%s: %s", path, strerror(errno));
}

/* The default folder lies where everyone may write, so it is used only if it is this user's alone. */
static ls_status find_folder(request *r) {
    r->folder = ls_variable("LS_STORE_DIR");
    if (r->folder) return ls_make_folders(r->folder);

    const char *temporary = ls_variable("TMPDIR");
    r->folder = ls_pool_format(&r->pool, "%s/lockstep-%ld", temporary ? temporary : "/tmp", (long)geteuid());
    if (!r->folder) return LS_ERR_MEMORY;

    struct stat info;
    if ((mkdir(r->folder, 0700) != 0 && errno != EEXIST) || lstat(r->folder, &info) != 0)
        return system_failure(r->folder);
    if (S_ISDIR(info.st_mode) && info.st_uid == geteuid() && !(info.st_mode & (S_IWGRP | S_IWOTH)))
        return LS_OK;
    return ls_fail(LS_ERR_IO, "%s is not a folder of yours alone", r->folder);
}

static uint64_t hash_text(const char *text, uint64_t seed) {
    return XXH3_64bits_withSeed(text, strlen(text) + 1, seed);
}

/* Each user has stores of their own: who else may read the source depends on every folder above it. */
static ls_status name_store(request *r) {
    char absolute[PATH_MAX];
    const ls_collection *collection = r->options->collection;
    if (!realpath(collection ? collection->files.at[0] : r->source, absolute))
        return system_failure(r->source);

    r->name = hash_text(LOCKSTEP_VERSION, LS_STORE_VERSION);
    r->name = ls_read_options_hash(r->options, hash_text(absolute, r->name));
    r->name = XXH3_64bits_withSeed(&(uid_t){geteuid()}, sizeof(uid_t), r->name);

    r->path = ls_pool_format(&r->pool, "%s/lockstep-%016" PRIx64 ".store", r->folder, r->name);
    r->lock_path = r->path ? ls_pool_format(&r->pool, "%s.lock", r->path) : NULL;
    return r->lock_path ? LS_OK : LS_ERR_MEMORY;
}

/* No program can set the time of the last change of status, so every edit shows in it. */
static uint64_t stamp_of(const request *r, const struct stat *info) {
    const int64_t facts[] = {info->st_size,         (int64_t)info->st_ino, info->st_mtim.tv_sec,
                             info->st_mtim.tv_nsec, info->st_ctim.tv_sec,  info->st_ctim.tv_nsec};
    return XXH3_64bits_withSeed(facts, sizeof facts, r->name);
}

void ls_store_close(ls_mapping *mapping) {
    if (mapping->bytes) munmap(mapping->bytes, mapping->size);
    *mapping = (ls_mapping){0};
}

static bool try_to_map(const request *r) {
    const int file = open(r->path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;

    struct stat info;
    void *bytes = fstat(file, &info) == 0 ? mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_SHARED, file, 0)
                                          : MAP_FAILED;
    futimens(file, NULL); /* its last use */
    close(file);
    if (bytes == MAP_FAILED) return false;

    *r->mapping = (ls_mapping){bytes, (size_t)info.st_size};
    if (ls_store_decode(bytes, r->mapping->size, r->stamp, r->contents)) return true;
    ls_store_close(r->mapping);
    return false;
}

/* Removes stores that nobody uses any more, and the drafts of killed jobs. */
static void sweep(const char *path) {
    ls_remove_unused(path, "lockstep-????????????????.store*.part", DRAFT_LIFE_SECONDS);
    ls_remove_unused(path, "lockstep-????????????????.store*", STORE_LIFE_SECONDS);
}

/* As stat(), for all the files that reading `path` opens. */
static bool look_at(const char *path, const ls_read_options *options, struct stat *info) {
    if (options->collection) return ls_collection_stat(options->collection, info);
    ls_collection sources;
    const bool is_seen = ls_collection_of_sources(path, &sources) == LS_OK &&
                         (sources.inputs.count ? ls_collection_stat(&sources, info) : stat(path, info) == 0);
    ls_collection_release(&sources);
    return is_seen;
}

static ls_status check_unchanged(const request *r) {
    struct stat info;
    if (look_at(r->source, r->options, &info) && stamp_of(r, &info) == r->stamp) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s changed while it was being read", r->source);
}

static ls_status build(const request *r) {
    sweep(r->folder);
    ls_draft draft;
    LS_CHECK(ls_draft_open_private(r->path, &draft));
    draft.is_disposable = true;

    ls_status status = ls_store_encode(r->read, r->source, r->options, r->stamp, draft.stream);
    if (status == LS_ERR_IO) ls_prefix_error("writing to %s", r->folder);
    if (status == LS_OK) status = check_unchanged(r);

    LS_CHECK(ls_draft_close(&draft, status));
    return try_to_map(r) ? LS_OK : ls_fail(LS_ERR_IO, "%s cannot be mapped", r->path);
}

/* Does not block, so that the builder's progress shows and a signal can end the wait. The builder writes to
 * the lock as it reads. */
static ls_status wait_for_builder(const request *r, int lock, bool *is_stuck) {
    const struct timespec moment = {.tv_nsec = 20000000};
    ls_awake_clock silence = {0};
    struct stat last = {0}, info;
    while (flock(lock, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (fstat(lock, &info) == 0 && memcmp(&info.st_mtim, &last.st_mtim, sizeof info.st_mtim) != 0) {
            last = info;
            silence = (ls_awake_clock){0};
        }

        const double seconds = ls_awake_seconds(&silence);
        *is_stuck = seconds >= UNTIL_GIVEN_UP;
        if (*is_stuck) break;

        const char *doing = seconds < UNTIL_NOTED ? "reading" : "waiting for another process to read";
        LS_CHECK(ls_meter_follow(lock, doing, r->source));
        nanosleep(&moment, NULL);
    }
    return LS_OK;
}

/* Removes the lock file, unless another process has put a new one in its place. */
static void remove_lock(const request *r, int lock) {
    struct stat held, named;
    if (fstat(lock, &held) == 0 && stat(r->lock_path, &named) == 0 && held.st_ino == named.st_ino)
        unlink(r->lock_path);
}

/* Whoever gets the lock builds the store, and the others wait for it. If that leaves no store, they all
 * try at once, so that a bad file is not refused by one rank after another. The lock of a builder that is
 * stuck is removed. */
static ls_status take_turn(const request *r, bool *is_stuck) {
    const int lock = open(r->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0) return system_failure(r->lock_path);

    ls_status status = LS_OK;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        ls_meter_share(lock);
    else
        LS_TRY(wait_for_builder(r, lock, is_stuck));
    if (!*is_stuck) status = try_to_map(r) ? LS_OK : build(r);

    ls_meter_share(-1);
    remove_lock(r, lock);
done:
    close(lock);
    return status;
}

/* Those who gave up take a second turn, so that only one of them reads the file. */
static ls_status build_or_wait(const request *r) {
    bool is_stuck = false;
    LS_CHECK(take_turn(r, &is_stuck));
    if (!is_stuck) return LS_OK;
    ls_log(LS_LOG_NOTICE,
           "another process was reading %s, but has made no progress for %g s: going on without it",
           r->source, UNTIL_GIVEN_UP);
    is_stuck = false;
    LS_CHECK(take_turn(r, &is_stuck));
    return is_stuck ? build(r) : LS_OK;
}

static ls_status obtain(request *r, const struct stat *source) {
    LS_CHECK(find_folder(r));
    LS_CHECK(name_store(r));
    r->stamp = stamp_of(r, source);
    if (try_to_map(r)) return LS_OK;

    /* Where times are whole seconds, an edit in the same one would not show. */
    if (source->st_ctim.tv_nsec == 0 && time(NULL) - source->st_ctime < COARSE_TICK_SECONDS)
        sleep(COARSE_TICK_SECONDS);
    return build_or_wait(r);
}

ls_status ls_store_open(ls_format_reader read, const char *path, const ls_read_options *options,
                        ls_mapping *mapping, ls_contents *contents) {
    *mapping = (ls_mapping){0};
    struct stat info;
    if (!look_at(path, options, &info) || !S_ISREG(info.st_mode) || info.st_size < LS_STORE_FROM_BYTES)
        return LS_OK;

    request r = {.read = read, .source = path, .options = options, .mapping = mapping, .contents = contents};
    const ls_status status = obtain(&r, &info);
    ls_pool_release(&r.pool);
    if (status != LS_ERR_IO) return status;

    ls_log(LS_LOG_WARNING,
           "%s: each rank holds its own copy, as no shared store can be made (%s): set LS_STORE_DIR to a "
           "folder with room",
           path, ls_last_error());
    return LS_OK;
}

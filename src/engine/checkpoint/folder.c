#include "engine/checkpoint/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "engine/checkpoint/listing.h"
#include "engine/checkpoint/reader.h"

static ls_status remove_file(const char *path) {
    if (unlink(path) == 0 || errno == ENOENT) return LS_OK;
    return ls_fail(LS_ERR_IO, "cannot remove %s: %s", path, strerror(errno));
}

/* Removes the oldest first, so that a kill leaves the newest. */
static ls_status remove_where(const char *folder, bool (*chosen)(const ls_listed_file *file)) {
    ls_listing listing = {0};
    ls_status status = ls_listing_read(&listing, folder);
    for (size_t i = 0; i < listing.count && status == LS_OK; i++)
        if (chosen(&listing.files[i])) status = remove_file(listing.files[i].path);
    ls_listing_release(&listing);
    return status;
}

static bool is_draft(const ls_listed_file *file) {
    return fnmatch("*.ckpt.lockstep-[0-9]*.part", file->name, 0) == 0 ||
           fnmatch(LS_STEP_NAME_START "*.ckpt.[0-9]*.part", file->name, 0) == 0 /* of release 0.1.0 */;
}

static bool is_ours(const ls_listed_file *file) {
    return file->steps != SIZE_MAX || fnmatch(LS_STEP_NAME_START "*.ckpt.unused", file->name, 0) == 0 ||
           (fnmatch("*.ckpt", file->name, 0) == 0 && ls_is_checkpoint(file->path, NULL));
}

ls_status ls_checkpoint_remove_all(const char *folder) {
    return access(folder, F_OK) != 0 && errno == ENOENT ? LS_OK : remove_where(folder, is_ours);
}

/* Locks the folder through a file in it, since NFS locks only a file that is open for writing. */
static ls_status lock(ls_checkpoint_folder *folder) {
    const char *path = ls_pool_format(&folder->pool, "%s/.lock", folder->path);
    if (!path) return LS_ERR_MEMORY;
    if (ls_make_writable_folder(folder->path) != LS_OK) return LS_ERR_INPUT;

    folder->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (folder->lock < 0) return ls_fail(LS_ERR_INPUT, "cannot write %s: %s", path, strerror(errno));
    if (flock(folder->lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK) return ls_fail(LS_ERR_INPUT, "another run is using %s", folder->path);
        ls_log(LS_LOG_WARNING, "cannot lock %s (%s): make sure that no other run uses it", folder->path,
               strerror(errno));
    }

    return remove_where(folder->path, is_draft);
}

static ls_status set_up(ls_checkpoint_folder *folder, const char *path, size_t keep) {
    *folder = (ls_checkpoint_folder){.keep = keep, .lock = -1};
    if (!path || !*path) return ls_fail(LS_ERR_ARG, "the folder of checkpoints has no path");
    if (keep == 0)
        return ls_fail(LS_ERR_INPUT, "the number of checkpoints to keep is 0, but must be at least 1");

    folder->path = ls_pool_format(&folder->pool, "%s", path);
    return folder->path ? LS_POOL_ALLOC(&folder->pool, folder->file, strlen(path) + LS_STEP_NAME_CAPACITY)
                        : LS_ERR_MEMORY;
}

ls_status ls_checkpoint_folder_open(ls_world *world, const char *path, size_t keep,
                                    ls_checkpoint_folder **out) {
    ls_status status = LS_ALLOC(*out, 1);
    if (status == LS_OK) status = set_up(*out, path, keep);
    if (status == LS_OK && ls_world_is_rank_zero(world)) status = lock(*out);

    status = ls_world_agree(world, status);
    if (status != LS_OK) {
        ls_checkpoint_folder_close(*out);
        *out = NULL;
    }
    return status;
}

void ls_checkpoint_folder_close(ls_checkpoint_folder *folder) {
    if (!folder) return;
    if (folder->lock >= 0) close(folder->lock);
    ls_pool_release(&folder->pool);
    free(folder);
}

const char *ls_checkpoint_folder_name(ls_checkpoint_folder *folder, size_t steps) {
    ls_step_path(folder->file, folder->path, steps);
    return folder->file;
}

ls_status ls_checkpoint_folder_check_empty(const ls_checkpoint_folder *folder) {
    ls_listing listing = {0};
    ls_status status = ls_listing_read(&listing, folder->path);
    if (status == LS_OK && listing.numbered > 0)
        status = ls_fail(LS_ERR_INPUT, "%s has checkpoints of an earlier run: resume that, or remove them",
                         folder->path);
    ls_listing_release(&listing);
    return status;
}

ls_status ls_checkpoint_folder_inherit_run(const ls_checkpoint_folder *folder, char *run) {
    char earlier[LS_RUN_NAME_CAPACITY + 1] = "";
    const size_t length = strlen(run);
    if (pread(folder->lock, earlier, sizeof earlier - 1, 0) > 0 &&
        strspn(earlier, "0123456789abcdef") == length)
        memcpy(run, earlier, length);

    if (pwrite(folder->lock, run, length, 0) == (ssize_t)length) return LS_OK;
    return ls_fail(LS_ERR_IO, "cannot write %s/.lock: %s", folder->path, strerror(errno));
}

static ls_status set_aside(ls_pool *pool, const char *path) {
    const char *aside = ls_pool_format(pool, "%s.unused", path);
    if (!aside) return LS_ERR_MEMORY;
    if (rename(path, aside) != 0) return ls_fail(LS_ERR_IO, "cannot rename %s: %s", path, strerror(errno));
    ls_log(LS_LOG_NOTICE, "the run goes on from an earlier step than %s, which now ends in .unused", path);
    return LS_OK;
}

/* While this process was suspended, the folder may have been removed, and made again by another run. */
static ls_status check_still_ours(const ls_checkpoint_folder *folder) {
    ls_text path = {0};
    ls_text_printf(&path, "%s/.lock", folder->path);
    struct stat held, named;
    const bool is_replaced = fstat(folder->lock, &held) == 0 && stat(ls_text_string(&path), &named) == 0 &&
                             held.st_ino != named.st_ino;
    ls_text_release(&path);
    return is_replaced ? ls_fail(LS_ERR_IO, "another run has taken the place of %s", folder->path) : LS_OK;
}

ls_status ls_checkpoint_folder_tidy(const ls_checkpoint_folder *folder, size_t steps, size_t keep) {
    LS_CHECK(check_still_ours(folder));
    ls_listing listing = {0};
    ls_status status = ls_listing_read(&listing, folder->path);

    /* Once there is a checkpoint, it has the run's name, and the lock file needs it no longer. */
    if (listing.numbered > 0 && ftruncate(folder->lock, 0) != 0)
        status = ls_fail(LS_ERR_IO, "cannot write %s/.lock: %s", folder->path, strerror(errno));

    for (size_t i = listing.numbered, kept = 0; status == LS_OK && i-- > 0;) {
        if (listing.files[i].steps > steps)
            status = set_aside(&listing.pool, listing.files[i].path);
        else if (kept++ >= keep)
            status = remove_file(listing.files[i].path);
    }
    ls_listing_release(&listing);
    return status;
}

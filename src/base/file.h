/* Whole-file reads, and writes that leave either the old file or the new one. */
#ifndef LS_BASE_FILE_H
#define LS_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/status.h"

/* Reads a file, or a pipe, into memory for free(), with a NUL after its *size bytes.
 * One that is missing, unreadable or larger than `limit` bytes is LS_ERR_INPUT. */
ls_status ls_file_read(const char *path, size_t limit, char **bytes, size_t *size);

/* Whether it stands for an open descriptor of this process, as /dev/stdout does. */
bool ls_names_descriptor(const char *path);

/* A file being written beside its target, whose permissions it takes. A target that is not a regular file,
 * or that stands for an open descriptor, as /dev/stdout does, is written directly. */
typedef struct {
    FILE *stream;
    char *path, *draft_path; /* the latter is NULL if it is written directly */
    bool is_disposable;      /* set it to spare the wait for the disk, if a power cut may spoil the file */
} ls_draft;

/* Also removes the drafts of `path` that killed processes left. */
ls_status ls_draft_open(const char *path, ls_draft *draft);

/* The same, for a file that only its owner may read. */
ls_status ls_draft_open_private(const char *path, ls_draft *draft);

/* From now on, nobody whom the permissions of `source` keep from reading it gets access to a file that this
 * process writes. A path that is NULL, or no regular file, changes nothing. */
void ls_keep_as_private_as(const char *source);

/* A condition on every draft that this process opens. A zeroed one allows all. */
typedef struct {
    ls_status (*check)(const void *context);
    const void *context;
} ls_draft_guard;

void ls_guard_drafts(ls_draft_guard next);

/* Waits until all that has been written is on the disk. */
ls_status ls_draft_sync(ls_draft *draft);

/* Makes a draft that has been synced the file at `path` too, whose folder it creates: by a hard link if it
 * can, else by a copy. The file there stays until the new one is whole. */
ls_status ls_draft_duplicate(const ls_draft *draft, const char *path);

/* Ends the draft. If `status` is LS_OK and every write succeeded, syncs it and renames it over the target;
 * otherwise removes it. Returns the first failure. Accepts a zeroed draft. */
ls_status ls_draft_close(ls_draft *draft, ls_status status);

/* Removes the drafts of `path` that killed processes left. */
void ls_remove_drafts_of(const char *path);

/* Removes the files of a folder that match a shell's pattern, and have not been touched for `seconds`. */
void ls_remove_unused(const char *folder, const char *pattern, double seconds);

ls_status ls_file_write(const char *path, const void *bytes, size_t size);

/* If `path` is a symbolic link to a file, or one of its several hard links, it becomes a copy. Writing there
 * then leaves the other names alone. */
ls_status ls_file_detach(const char *path);

/* Copies the rest of `source`. On failure errno says why. */
bool ls_copy_stream(FILE *source, FILE *target);

/* Creates a folder and any missing parents. */
ls_status ls_make_folders(const char *path);

/* The same, and checks that files can be made in it, without making one. */
ls_status ls_make_writable_folder(const char *path);

#endif

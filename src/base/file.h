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

/* A file being written beside its target, whose permissions it takes. A target that is not a regular file,
 * or that stands for an open descriptor, as /dev/stdout does, is written directly. */
typedef struct {
    FILE *stream;
    char *path, *draft_path; /* the latter is NULL if it is written directly */
    bool is_disposable;      /* set it to spare the wait for the disk, if a power cut may spoil the file */
} ls_draft;

ls_status ls_draft_open(const char *path, ls_draft *draft);

/* Waits until all that has been written is on the disk. */
ls_status ls_draft_sync(ls_draft *draft);

/* Makes a draft that has been synced the file at `path` too, whose folder it creates: by a hard link if it
 * can, else by a copy. The file there stays until the new one is whole. */
ls_status ls_draft_duplicate(const ls_draft *draft, const char *path);

/* Ends the draft. If `status` is LS_OK and every write succeeded, syncs it and renames it over the target;
 * otherwise removes it. Returns the first failure. Accepts a zeroed draft. */
ls_status ls_draft_close(ls_draft *draft, ls_status status);

/* Removes the drafts of `path` that killed processes left. No living one may be writing it. */
void ls_remove_drafts_of(const char *path);

ls_status ls_file_write(const char *path, const void *bytes, size_t size);

/* Creates a folder and any missing parents. */
ls_status ls_make_folders(const char *path);

/* The same, and checks that files can be made in it, without making one. */
ls_status ls_make_writable_folder(const char *path);

#endif

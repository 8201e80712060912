/* The extended XYZ file of a command's -o, compressed if its name says so. */
#ifndef LS_CLI_FRAMES_FILE_H
#define LS_CLI_FRAMES_FILE_H

#include "base/file.h"
#include "run/folder/replacing.h"

typedef struct {
    ls_output_kind kind;
    ls_draft draft;
    FILE *stream; /* to write to */
    bool is_file; /* otherwise it may be standard output itself */
} ls_frames_file;

/* Call ls_prepare_output() first. The file must be closed even if this fails. */
ls_status ls_frames_file_open(const char *path, ls_output_kind kind, ls_frames_file *file);

/* Ends the file as ls_draft_close() does. It accepts a zeroed one. */
ls_status ls_frames_file_close(ls_frames_file *file, ls_status status);

#endif

#include "cli/frames_file.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "data/xyz/compress.h"

ls_status ls_frames_file_open(const char *path, ls_output_kind kind, ls_frames_file *file) {
    *file = (ls_frames_file){.kind = kind};
    const char *dot = strrchr(path, '.');
    if (dot && ls_is_among(dot, " .npz .traj .db .aselmdb .lmdb .h5 .zip "))
        ls_log(LS_LOG_WARNING, "%s will be extended XYZ text, whatever its name", path);
    if (ls_draft_open(path, &file->draft) != LS_OK) return LS_ERR_INPUT;

    file->is_file = file->draft.draft_path != NULL;
    if (ls_names_compression(path)) return ls_compress_into(file->draft.stream, path, &file->stream);
    file->stream = file->draft.stream;
    return LS_OK;
}

/* A failure of the file below the compressor is left to the draft, which knows its cause. */
ls_status ls_frames_file_close(ls_frames_file *file, ls_status status) {
    ls_draft *draft = &file->draft;
    if (file->stream && file->stream != draft->stream) {
        const bool has_failed = ferror(file->stream);
        if ((fclose(file->stream) != 0 || has_failed) && status == LS_OK && !ferror(draft->stream))
            status = ls_fail(LS_ERR_IO, "cannot compress %s", draft->path);
    }

    if (status == LS_OK && file->is_file)
        status = ls_check_replaceable(draft->path, file->kind, "choose another file with -o");
    return ls_draft_close(draft, status);
}

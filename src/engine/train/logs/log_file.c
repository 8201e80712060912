#include "engine/train/logs/log_file.h"

#include <errno.h>
#include <string.h>

ls_status ls_log_file_write(ls_log_file *file) {
    LS_CHECK(ls_text_status(&file->entry));
    if (!file->stream) file->stream = fopen(file->path, "we");
    const size_t length = file->entry.length;
    if (!file->stream || fwrite(ls_text_string(&file->entry), 1, length, file->stream) != length ||
        fflush(file->stream) != 0)
        return ls_fail(LS_ERR_IO, "cannot write %s: %s", file->path, strerror(errno));
    ls_text_clear(&file->entry);
    return LS_OK;
}

void ls_log_file_release(ls_log_file *file) {
    if (file->stream) fclose(file->stream);
    ls_text_release(&file->entry);
}

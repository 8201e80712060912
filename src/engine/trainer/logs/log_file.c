#include "engine/trainer/logs/log_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"

/* FNV-1a, offset so that a zeroed mark is that of an empty file. */
static void advance(ls_log_mark *mark, char byte) {
    static const uint64_t basis = 0xcbf29ce484222325U, prime = 0x100000001b3U;
    mark->hash = ((mark->hash ^ basis ^ (uint8_t)byte) * prime) ^ basis;
    mark->length++;
}

static ls_status write_failure(const ls_log_file *file) {
    return ls_fail(LS_ERR_IO, "cannot write %s: %s", file->path, strerror(errno));
}

ls_status ls_log_file_write(ls_log_file *file) {
    LS_CHECK(ls_text_status(&file->entry));
    if (!file->stream)
        file->stream =
            file->is_held ? open_memstream(&file->held, &file->held_size) : fopen(file->path, "we");

    const size_t length = file->entry.length;
    if (!file->stream || fwrite(ls_text_string(&file->entry), 1, length, file->stream) != length ||
        fflush(file->stream) != 0)
        return write_failure(file);

    for (size_t i = 0; i < length; i++)
        advance(&file->end, file->entry.bytes[i]);
    ls_text_clear(&file->entry);
    return LS_OK;
}

/* Finds where a log that starts with `heading` should go on. The length is 0 if it matches none of the
 * marks. */
static ls_log_mark find_sequel(FILE *stream, const ls_text *heading, const ls_log_marks *marks) {
    ls_log_mark at = {0}, found = {0};
    for (int byte = getc_unlocked(stream); byte != EOF; byte = getc_unlocked(stream)) {
        if (at.length < heading->length && (char)byte != heading->bytes[at.length]) break;
        advance(&at, (char)byte);
        if (byte != '\n' || at.length < heading->length) continue;

        if (found.length > 0 && marks->keeps_later_rows) found = at;
        for (size_t m = 0; m < marks->count; m++)
            if (marks->list[m].length == at.length && marks->list[m].hash == at.hash) found = at;
    }
    return found;
}

static ls_status set_aside(const ls_log_file *file) {
    ls_text aside = {0};
    for (size_t number = 1; number == 1 || (!aside.out_of_memory && access(aside.bytes, F_OK) == 0);
         number++) {
        ls_text_clear(&aside);
        ls_text_printf(&aside, "%s.%zu", file->path, number);
    }

    ls_status status = ls_text_status(&aside);
    if (status == LS_OK && rename(file->path, aside.bytes) != 0) status = write_failure(file);
    if (status == LS_OK)
        ls_log(LS_LOG_WARNING,
               "%s has other columns or rows than at the checkpoint, so it is now %s, and a new log starts",
               file->path, aside.bytes);
    ls_text_release(&aside);
    return status;
}

ls_status ls_log_file_begin(ls_log_file *file, const ls_log_marks *marks) {
    struct stat info;
    file->end = (ls_log_mark){0};
    if (!marks || file->is_held || stat(file->path, &info) != 0 || !S_ISREG(info.st_mode) ||
        info.st_size == 0)
        return ls_log_file_write(file);

    LS_CHECK(ls_text_status(&file->entry));
    file->stream = fopen(file->path, "r+e");
    if (!file->stream) return write_failure(file);
    file->end = find_sequel(file->stream, &file->entry, marks);

    if (file->end.length == 0) {
        ls_log_file_close(file);
        LS_CHECK(set_aside(file));
        return ls_log_file_write(file);
    }

    ls_text_clear(&file->entry);
    const off_t length = (off_t)file->end.length;
    if ((length < info.st_size && ftruncate(fileno(file->stream), length) != 0) ||
        fseeko(file->stream, length, SEEK_SET) != 0)
        return write_failure(file);
    return LS_OK;
}

ls_status ls_log_file_stop_holding(ls_log_file *file) {
    const bool has_begun = file->is_held && file->stream;
    file->is_held = false;
    if (!has_begun) return LS_OK;

    ls_log_file_close(file);
    file->end = (ls_log_mark){0};
    ls_text_append(&file->entry, file->held, file->held_size);
    return ls_log_file_write(file);
}

ls_status ls_log_file_mark(ls_log_file *file, ls_log_mark *mark) {
    *mark = file->end;
    if (file->is_held) return LS_OK;
    /* A pipe or a terminal cannot be synced. */
    return fsync(fileno(file->stream)) == 0 || errno == EINVAL || errno == EROFS ? LS_OK
                                                                                 : write_failure(file);
}

void ls_log_file_close(ls_log_file *file) {
    if (file->stream) fclose(file->stream);
    file->stream = NULL;
}

void ls_log_file_release(ls_log_file *file) {
    ls_log_file_close(file);
    ls_text_release(&file->entry);
    free(file->held);
}

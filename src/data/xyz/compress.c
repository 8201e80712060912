#include "data/xyz/compress.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

static int filter_of(const char *path) {
    static const struct {
        const char *ending;
        int filter;
    } kinds[] = {{".gz", ARCHIVE_FILTER_GZIP},
                 {".bz2", ARCHIVE_FILTER_BZIP2},
                 {".xz", ARCHIVE_FILTER_XZ},
                 {".zst", ARCHIVE_FILTER_ZSTD}};
    const char *dot = strrchr(path, '.');
    for (size_t k = 0; dot && k < LS_COUNT(kinds); k++)
        if (strcasecmp(dot, kinds[k].ending) == 0) return kinds[k].filter;
    return ARCHIVE_FILTER_NONE;
}

bool ls_names_compression(const char *path) {
    return filter_of(path) != ARCHIVE_FILTER_NONE;
}

static ssize_t write_text(void *archive, const char *bytes, size_t size) {
    const la_ssize_t written = archive_write_data(archive, bytes, size);
    return written < 0 ? 0 : written;
}

static int close_text(void *archive) {
    const int outcome = archive_write_close(archive);
    archive_write_free(archive);
    return outcome == ARCHIVE_OK ? 0 : EOF;
}

static bool start(struct archive *archive, struct archive_entry *entry, int filter, FILE *target) {
    archive_entry_set_filetype(entry, AE_IFREG);
    /* Without the time of day, equal text gives equal files. */
    return archive_write_add_filter(archive, filter) >= ARCHIVE_WARN &&
           (filter != ARCHIVE_FILTER_GZIP ||
            archive_write_set_filter_option(archive, "gzip", "timestamp", NULL) == ARCHIVE_OK) &&
           archive_write_set_format_raw(archive) == ARCHIVE_OK &&
           archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
           archive_write_open_FILE(archive, target) == ARCHIVE_OK &&
           archive_write_header(archive, entry) == ARCHIVE_OK;
}

ls_status ls_compress_into(FILE *target, const char *path, FILE **stream) {
    *stream = NULL;
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();

    if (archive && entry && start(archive, entry, filter_of(path), target))
        *stream =
            fopencookie(archive, "w", (cookie_io_functions_t){.write = write_text, .close = close_text});
    archive_entry_free(entry);
    if (*stream) return LS_OK;

    const char *cause = archive ? archive_error_string(archive) : NULL;
    ls_set_error("cannot compress %s: %s", path, cause ? cause : "out of memory");
    archive_write_free(archive);
    return LS_ERR_IO;
}

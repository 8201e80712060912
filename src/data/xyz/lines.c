#include "data/xyz/lines.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "data/expansion.h"
#include "data/meter.h"

enum { BLOCK_BYTES = 1 << 15 };

static ls_status archive_failure(const ls_lines *lines) {
    const char *cause = lines->file.fault ? lines->file.fault : archive_error_string(lines->archive);
    return ls_fail(LS_ERR_INPUT, "the file is cut off or damaged (%s)",
                   cause ? cause : "cannot decompress it");
}

/* UTF-16 is known by its byte order mark. */
static ls_status choose_decoder(ls_lines *lines, const char *start, size_t size) {
    const bool is_little = size >= 2 && memcmp(start, "\xff\xfe", 2) == 0;
    const bool is_big = size >= 2 && memcmp(start, "\xfe\xff", 2) == 0;
    if (!is_little && !is_big) return LS_OK;

    iconv_t decoder = iconv_open("UTF-8", is_little ? "UTF-16LE" : "UTF-16BE");
    if ((intptr_t)decoder == -1)
        return ls_fail(LS_ERR_INPUT,
                       "it is in UTF-16, which this system cannot decode (%s): save it as UTF-8",
                       strerror(errno));
    lines->decoder = decoder;
    return LS_OK;
}

/* Half of a surrogate pair becomes a question mark. It is no fault, since a binary file that lies among data
 * may start as UTF-16 does, and must be seen to be no data. */
static void append_utf16(ls_lines *lines, char *bytes, size_t size) {
    char decoded[BLOCK_BYTES / 2 * 3], *end = decoded;
    size_t room = sizeof decoded;
    while (iconv(lines->decoder, &bytes, &size, &end, &room) == (size_t)-1 && errno == EILSEQ) {
        *end++ = '?';
        room--;
        bytes += 2;
        size -= 2;
    }
    ls_text_append(&lines->text, decoded, (size_t)(end - decoded));

    memcpy(lines->undecoded, bytes, size);
    lines->undecoded_bytes = size;
}

/* libarchive's bzip2 stops silently at anything that is not another bzip2 stream, so this looks at what
 * follows. Zeros are padding. */
static ls_status check_nothing_follows(const ls_lines *lines) {
    static const char zeros[512];
    char rest[sizeof zeros];
    const off_t used = archive_filter_bytes(lines->archive, -1);
    const ssize_t size = pread(lines->file.descriptor, rest, sizeof rest, used);
    if (size <= 0 || archive_filter_count(lines->archive) < 2 || memcmp(rest, zeros, (size_t)size) == 0)
        return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "the file is cut off, or joins unlike files: what follows byte %lld is not compressed as the "
        "start is",
        (long long)used);
}

static ls_status check_block(const ls_lines *lines) {
    if (lines->file.fault) return archive_failure(lines);
    LS_CHECK(ls_check_expansion(lines->file.bytes_read, archive_filter_bytes(lines->archive, 0)));
    return lines->at_end && !lines->file.is_gzip ? check_nothing_follows(lines) : LS_OK;
}

/* Drops the lines already handed out, and adds a block. Only the last block is short. */
static ls_status read_block(ls_lines *lines, bool is_first) {
    ls_text *text = &lines->text;
    if (lines->next > 0) memmove(text->bytes, text->bytes + lines->next, text->length - lines->next);
    text->length -= lines->next;
    lines->next = 0;

    char block[BLOCK_BYTES];
    size_t size = lines->undecoded_bytes;
    memcpy(block, lines->undecoded, size);
    while (size < sizeof block && !lines->at_end) {
        const la_ssize_t got = archive_read_data(lines->archive, block + size, sizeof block - size);
        if (got < 0) return archive_failure(lines);
        size += (size_t)got;
        lines->at_end = got == 0;
    }

    LS_CHECK(check_block(lines));
    const size_t used = (size_t)lines->file.bytes_read;
    LS_CHECK(ls_meter_report((ls_meter){"reading", lines->path, used, lines->file_bytes, .in_bytes = true}));

    if (is_first) LS_CHECK(choose_decoder(lines, block, size));
    if (lines->decoder)
        append_utf16(lines, block, size);
    else
        ls_text_append(text, block, size);
    return ls_text_status(text);
}

static la_ssize_t feed_archive(struct archive *archive, void *file, const void **block) {
    (void)archive;
    return ls_gunzip_next(file, block);
}

static ls_status open_archive(ls_lines *lines) {
    lines->archive = archive_read_new();
    if (!lines->archive) return ls_fail(LS_ERR_MEMORY, "out of memory");
    archive_read_support_filter_bzip2(lines->archive);
    archive_read_support_filter_xz(lines->archive);
    archive_read_support_filter_zstd(lines->archive);
    archive_read_support_format_raw(lines->archive);
    archive_read_support_format_empty(lines->archive);

    if (archive_read_open(lines->archive, &lines->file, NULL, feed_archive, NULL) != ARCHIVE_OK)
        return archive_failure(lines);

    struct archive_entry *entry;
    const int outcome = archive_read_next_header(lines->archive, &entry);
    if (outcome == ARCHIVE_EOF && !lines->file.fault) return ls_fail(LS_ERR_INPUT, "the file is empty");
    return outcome == ARCHIVE_OK ? LS_OK : archive_failure(lines);
}

ls_status ls_lines_open(ls_lines *lines, const char *path) {
    *lines = (ls_lines){.path = path, .file.descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    if (lines->file.descriptor < 0) return ls_fail(LS_ERR_INPUT, "cannot open it: %s", strerror(errno));
    struct stat info = {0};
    if (fstat(lines->file.descriptor, &info) == 0 && S_ISDIR(info.st_mode))
        return ls_fail(LS_ERR_INPUT, "this is a folder, expected an extended XYZ or npz file");
    if (S_ISREG(info.st_mode)) lines->file_bytes = (size_t)info.st_size;

    LS_CHECK(open_archive(lines));
    LS_CHECK(read_block(lines, true));

    const ls_text *start = &lines->text;
    const bool only_returns =
        !memchr(start->bytes, '\n', start->length) && memchr(start->bytes, '\r', start->length);
    lines->line_end = only_returns ? '\r' : '\n';
    return LS_OK;
}

ls_span ls_lines_start(const ls_lines *lines) {
    const char *start = ls_text_string(&lines->text);
    return (ls_span){start, start + lines->text.length};
}

bool ls_lines_are_plain(const ls_lines *lines) {
    return lines->file_bytes > 0 && !lines->file.is_gzip && archive_filter_count(lines->archive) < 2;
}

ls_status ls_lines_next_block(ls_lines *lines, ls_span *block) {
    if (lines->next > 0) LS_CHECK(read_block(lines, false));
    *block = ls_lines_start(lines);
    lines->next = lines->text.length;
    return LS_OK;
}

void ls_lines_close(ls_lines *lines) {
    if (lines->decoder) iconv_close(lines->decoder);
    if (lines->archive) archive_read_free(lines->archive);
    ls_gunzip_release(&lines->file);
    if (lines->file.descriptor >= 0) close(lines->file.descriptor);
    ls_text_release(&lines->text);
}

ls_status ls_lines_next(ls_lines *lines, ls_span *line) {
    lines->number++;
    for (size_t searched = 0;;) {
        const char *start = lines->text.bytes + lines->next;
        const size_t available = lines->text.length - lines->next;
        const char *end = memchr(start + searched, lines->line_end, available - searched);

        const size_t length = end ? (size_t)(end - start) : available;
        if (length > LS_MAX_LINE_BYTES)
            return ls_fail(LS_ERR_INPUT, "the line is longer than the limit of %d bytes", LS_MAX_LINE_BYTES);

        if (end || lines->at_end) {
            *line = available ? (ls_span){start, start + length} : (ls_span){0};
            lines->is_unended = !end;
            lines->next += length + (end != NULL);
            return LS_OK;
        }
        searched = available;
        LS_CHECK(read_block(lines, false));
    }
}

#include "exchange/torch/zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

enum { BLOCK_BYTES = 1 << 16, LONGEST_NAME = 1024 };

typedef struct {
    ls_pool *pool;
    struct archive *archive;
    size_t room; /* bytes that may still be unpacked */
    ls_zip_member *members;
    size_t count, capacity, unpacked_size;
} reader;

static ls_status damaged(struct archive *archive) {
    const char *cause = archive_error_string(archive);
    if (!cause) cause = "it ends too soon";
    return ls_fail(LS_ERR_INPUT, "the zip archive is cut off or damaged (%.*s)", (int)strcspn(cause, "\n"),
                   cause);
}

static ls_status read_member(reader *r, struct archive_entry *entry) {
    const char *name = archive_entry_pathname(entry);
    const la_int64_t size = archive_entry_size(entry);
    if (r->count == LS_ZIP_MAX_MEMBERS)
        return ls_fail(LS_ERR_INPUT, "it has more than the limit of %d members", LS_ZIP_MAX_MEMBERS);
    if (size < 0 || (uint64_t)size > r->room - r->unpacked_size)
        return ls_fail(LS_ERR_INPUT, "it unpacks to more than the limit of %d times its size and %d MiB",
                       LS_ZIP_MAX_EXPANSION, LS_ZIP_FREE_MIB);

    const ls_zip_member member = {ls_pool_format(r->pool, "%.*s", LONGEST_NAME, name ? name : ""),
                                  ls_pool_alloc(r->pool, (size_t)size + 1, 1), (size_t)size};
    if (!member.name || !member.bytes) return LS_ERR_MEMORY;

    /* Asking for one byte more reaches the checksum, and shows a member that is longer than it claims. */
    if (archive_read_data(r->archive, member.bytes, member.size + 1) != size) return damaged(r->archive);

    LS_CHECK(LS_RESERVE(r->members, r->capacity, r->count + 1));
    r->members[r->count++] = member;
    r->unpacked_size += member.size;
    return LS_OK;
}

static ls_status read_members(reader *r, const char *path) {
    archive_read_support_format_zip_seekable(r->archive);
    if (archive_read_open_filename(r->archive, path, BLOCK_BYTES) != ARCHIVE_OK)
        return ls_fail(LS_ERR_INPUT,
                       "the zip archive is cut off or damaged (it has no directory at its end)");

    for (;;) {
        struct archive_entry *entry;
        const int outcome = archive_read_next_header(r->archive, &entry);
        if (outcome == ARCHIVE_EOF) return LS_OK;
        if (outcome < ARCHIVE_WARN) return damaged(r->archive);
        LS_CHECK(read_member(r, entry));
    }
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const ls_zip_member *)a)->name, ((const ls_zip_member *)b)->name);
}

ls_status ls_zip_read(ls_pool *pool, const char *path, ls_zip *zip) {
    struct stat info;
    if (stat(path, &info) != 0) return ls_fail(LS_ERR_INPUT, "%s", strerror(errno));
    reader r = {pool, archive_read_new(),
                .room = (size_t)info.st_size * LS_ZIP_MAX_EXPANSION + ((size_t)LS_ZIP_FREE_MIB << 20)};
    if (!r.archive) return ls_fail(LS_ERR_MEMORY, "out of memory");

    /* torch names the members after the file, and libarchive drops a name that the locale cannot spell. */
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(unicode);
    ls_status status;
    LS_TRY(read_members(&r, path));

    *zip = (ls_zip){.count = r.count, .unpacked_size = r.unpacked_size};
    LS_TRY(LS_POOL_ALLOC(pool, zip->members, r.count));
    for (size_t i = 0; i < r.count; i++)
        zip->members[i] = r.members[i];
    qsort(zip->members, zip->count, sizeof *zip->members, by_name);
done:
    archive_read_free(r.archive);
    uselocale(before);
    if (unicode) freelocale(unicode);
    free(r.members);
    return status;
}

const ls_zip_member *ls_zip_find(const ls_zip *zip, const char *name) {
    const ls_zip_member key = {.name = name};
    return bsearch(&key, zip->members, zip->count, sizeof key, by_name);
}

static bool write_members(struct archive *archive, FILE *stream, const ls_zip_member *members, size_t count) {
    struct archive_entry *entry = archive_entry_new();
    bool good = entry && archive_write_set_format_zip(archive) == ARCHIVE_OK &&
                archive_write_zip_set_compression_store(archive) == ARCHIVE_OK &&
                archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
                archive_write_open_FILE(archive, stream) == ARCHIVE_OK;

    for (const ls_zip_member *member = members; good && member < members + count; member++) {
        archive_entry_set_pathname(entry, member->name);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, (la_int64_t)member->size);
        good = archive_write_header(archive, entry) == ARCHIVE_OK &&
               archive_write_data(archive, member->bytes, member->size) == (la_ssize_t)member->size;
    }

    archive_entry_free(entry);
    return good && archive_write_close(archive) == ARCHIVE_OK;
}

ls_status ls_zip_write(const char *path, const ls_zip_member *members, size_t count) {
    ls_draft draft;
    LS_CHECK(ls_draft_open(path, &draft));
    struct archive *archive = archive_write_new();
    ls_status status = LS_OK;
    if (!archive || !write_members(archive, draft.stream, members, count))
        status = ls_fail(LS_ERR_IO, "cannot write %s: %s", path,
                         strerror(archive ? archive_errno(archive) : ENOMEM));
    archive_write_free(archive);
    return ls_draft_close(&draft, status);
}

/* npz files. Few changes to one pass the zip's checksums, so an input that is no zip archive is taken as
 * members: each a name, a NUL and its bytes up to the next SEPARATOR. */
#include <archive.h>
#include <archive_entry.h>

#include "data/span.h"
#include "fuzz.h"

#define SEPARATOR "--member--"

static void add_member(struct archive *zip, ls_span member) {
    const ls_shown name = ls_show(ls_span_take_until(&member, '\0'));
    if (!*name.text) return; /* libarchive's writer would fail, and leak */
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.text);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, (la_int64_t)ls_span_length(member));
    if (archive_write_header(zip, entry) == ARCHIVE_OK)
        archive_write_data(zip, member.at, ls_span_length(member));
    archive_entry_free(entry);
}

static const char *zip_of(ls_span rest) {
    static char bytes[1 << 20];
    size_t size = 0;
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_zip_set_compression_store(zip);
    archive_write_set_bytes_per_block(zip, 0);
    archive_write_open_memory(zip, bytes, sizeof bytes, &size);
    while (rest.at < rest.end) {
        const char *end = memmem(rest.at, ls_span_length(rest), SEPARATOR, strlen(SEPARATOR));
        add_member(zip, (ls_span){rest.at, end ? end : rest.end});
        rest.at = end ? end + strlen(SEPARATOR) : rest.end;
    }
    archive_write_close(zip);
    archive_write_free(zip);
    return file_of(bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const ls_span input = {(const char *)bytes, (const char *)bytes + size};
    const bool is_zip = size >= 2 && memcmp(bytes, "PK", 2) == 0;
    ls_dataset *dataset;
    if (accepted(ls_dataset_read(is_zip ? file_of(bytes, size) : zip_of(input), NULL, &dataset)))
        visit_frames(dataset);
    ls_dataset_destroy(dataset);
    return 0;
}

/* nequip's checkpoints and packages, whole. An input that starts with PK is the file. Few changes to one
 * would get past its checksums, so any other input is a list of edits to a fixture, which is then zipped
 * anew: fixture, member, and then any number of: offset (3 bytes), count dropped, count put in, those bytes.
 */
#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "base/text.h"
#include "exchange/torch/zip.h"
#include "fuzz.h"
#include "run/import.h"

static const char *const fixtures[] = {
    FIXTURES "nequip_full.ckpt",          FIXTURES "nequip_plain.nequip.zip",
    FIXTURES "nequip_plain.ckpt",         FIXTURES "allegro_spline.ckpt",
    FIXTURES "allegro_spline.nequip.zip", FIXTURES "allegro_bessel.nequip.zip",
    FIXTURES "older_nequip.ckpt",         FIXTURES "older_nequip.nequip.zip",
    FIXTURES "older_allegro.nequip.zip",
};

static const ls_zip *fixture(size_t index) {
    static ls_pool pool;
    static ls_zip zips[LS_COUNT(fixtures)];
    if (!zips[index].count) require(ls_zip_read(&pool, fixtures[index], &zips[index]) == LS_OK);
    require(zips[index].count > 0);
    return &zips[index];
}

/* Half of the choices are the pickle. */
static const ls_zip_member *choose_member(const ls_zip *zip, size_t choice) {
    for (size_t i = 0; choice < 128 && i < zip->count; i++)
        if (strstr(zip->members[i].name, ".pkl")) return &zip->members[i];
    return &zip->members[zip->count - 1 - choice % 128 % zip->count];
}

static ls_text edited(const ls_zip_member *member, const uint8_t *edit, const uint8_t *end) {
    ls_text text = {0};
    ls_text_append(&text, member->bytes, member->size);
    while (end - edit >= 5) {
        const size_t at = (edit[0] | (size_t)edit[1] << 8 | (size_t)edit[2] << 16) % (text.length + 1);
        const size_t after = ls_min_size(at + edit[3] % 8, text.length),
                     added = ls_min_size(edit[4] % 8, (size_t)(end - edit) - 5);
        ls_text next = {0};
        ls_text_append(&next, ls_text_string(&text), at);
        ls_text_append(&next, (const char *)edit + 5, added);
        ls_text_append(&next, ls_text_string(&text) + after, text.length - after);
        ls_text_release(&text);
        text = next;
        edit += 5 + added;
    }
    return text;
}

static const char *edited_fixture(const uint8_t *bytes, size_t size) {
    static char buffer[1 << 20];
    const ls_zip *zip = fixture(bytes[0] % LS_COUNT(fixtures));
    const ls_zip_member *chosen = choose_member(zip, bytes[1]);
    ls_text content = edited(chosen, bytes + 2, bytes + ls_min_size(size, 256));
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    size_t used = 0;
    archive_write_set_format_zip(archive);
    archive_write_zip_set_compression_store(archive);
    archive_write_set_bytes_in_last_block(archive, 1);
    require(archive_write_open_memory(archive, buffer, sizeof buffer, &used) == ARCHIVE_OK);
    for (const ls_zip_member *member = zip->members; member < zip->members + zip->count; member++) {
        const size_t length = member == chosen ? content.length : member->size;
        archive_entry_set_pathname(entry, member->name);
        archive_entry_set_mode(entry, AE_IFREG);
        archive_entry_set_size(entry, (la_int64_t)length);
        archive_write_header(archive, entry);
        archive_write_data(archive, member == chosen ? ls_text_string(&content) : member->bytes, length);
    }
    archive_entry_free(entry);
    require(archive_write_free(archive) == ARCHIVE_OK);
    ls_text_release(&content);
    return file_of(buffer, used);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const bool is_file = size < 2 || memcmp(bytes, "PK", 2) == 0;
    ls_model *model;
    const bool is_model =
        accepted(ls_import_model(is_file ? file_of(bytes, size) : edited_fixture(bytes, size), NULL, &model));
    require(is_model || is_file || size > 2); /* a fixture with no edits */
    ls_model_destroy(model);
    return 0;
}

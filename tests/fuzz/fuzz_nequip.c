/* nequip's checkpoints and packages, whole. An input that starts with PK is the file. Few changes to one
 * would get past its checksums, so any other input is a list of edits to a member of a fixture: fixture,
 * member, and then any number of: offset (3 bytes), count dropped, count put in, those bytes.
 *
 * The edited members are handed over in place of the file's, by the linker's --wrap. Zipping and unzipping
 * them would take longer than all the rest, and only ever show the zip reader a sound archive. */
#include <string.h>

#include "exchange/torch/zip.h"
#include "fuzz.h"
#include "run/open_model.h"

enum { MOST_EDIT_BYTES = 256 };

static const char *const fixtures[] = {
    FIXTURES "nequip_full.ckpt",          FIXTURES "nequip_plain.nequip.zip",
    FIXTURES "nequip_plain.ckpt",         FIXTURES "allegro_spline.ckpt",
    FIXTURES "allegro_spline.nequip.zip", FIXTURES "allegro_bessel.nequip.zip",
    FIXTURES "older_nequip.ckpt",         FIXTURES "older_nequip.nequip.zip",
    FIXTURES "older_allegro.nequip.zip",
};

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
ls_status __real_ls_zip_read(ls_pool *pool, const char *path, ls_zip *zip);
ls_status __wrap_ls_zip_read(ls_pool *pool, const char *path, ls_zip *zip);

static ls_zip stand_in; /* for the next archive that is read, if it has members */

ls_status __wrap_ls_zip_read(ls_pool *pool, const char *path, ls_zip *zip) {
    if (!stand_in.count) return __real_ls_zip_read(pool, path, zip);
    *zip = stand_in;
    stand_in.count = 0;
    return LS_OK;
}
// NOLINTEND(bugprone-reserved-identifier)

static const ls_zip *fixture(size_t index) {
    static ls_pool pool;
    static ls_zip zips[LS_COUNT(fixtures)];
    if (!zips[index].count) require(__real_ls_zip_read(&pool, fixtures[index], &zips[index]) == LS_OK);
    require(zips[index].count > 0);
    return &zips[index];
}

/* Half of the choices are the pickle. */
static ls_zip_member *choose_member(const ls_zip *zip, size_t choice) {
    for (size_t i = 0; choice < 128 && i < zip->count; i++)
        if (strstr(zip->members[i].name, ".pkl")) return &zip->members[i];
    return &zip->members[zip->count - 1 - choice % 128 % zip->count];
}

/* The copy has no room to spare, so that reading past its end shows. It is for free(). */
static ls_zip_member edited(const ls_zip_member *member, const uint8_t *edit, const uint8_t *end) {
    size_t size = member->size;
    char *bytes = malloc(size + MOST_EDIT_BYTES);
    require(bytes);
    memcpy(bytes, member->bytes, size + 1);
    while (end - edit >= 5) {
        const size_t at = (edit[0] | (size_t)edit[1] << 8 | (size_t)edit[2] << 16) % (size + 1);
        const size_t after = ls_min_size(at + edit[3] % 8, size),
                     added = ls_min_size(edit[4] % 8, (size_t)(end - edit) - 5);
        memmove(bytes + at + added, bytes + after, size + 1 - after);
        memcpy(bytes + at, edit + 5, added);
        size = at + added + size - after;
        edit += 5 + added;
    }
    void *fitted = realloc(bytes, size + 1);
    require(fitted);
    return (ls_zip_member){member->name, fitted, size};
}

static bool imports(const char *path) {
    ls_model *model;
    const bool is_model = accepted(ls_import_model(path, (ls_opening){0}, &model));
    ls_model_destroy(model);
    return is_model;
}

static void import_edited_fixture(const uint8_t *bytes, size_t size) {
    const size_t index = bytes[0] % LS_COUNT(fixtures);
    const ls_zip *zip = fixture(index);
    ls_zip_member *chosen = choose_member(zip, bytes[1]);
    const ls_zip_member original = *chosen;
    *chosen = edited(&original, bytes + 2, bytes + ls_min_size(size, MOST_EDIT_BYTES));
    stand_in = (ls_zip){zip->members, zip->count, zip->unpacked_size - original.size + chosen->size};
    require(imports(fixtures[index]) || size > 2); /* a fixture with no edits */
    require(!stand_in.count);
    free(chosen->bytes);
    *chosen = original;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < 2 || memcmp(bytes, "PK", 2) == 0)
        imports(file_of(bytes, size));
    else
        import_edited_fixture(bytes, size);
    return 0;
}

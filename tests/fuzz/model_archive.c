#include "model_archive.h"

#include <string.h>

#include "exchange/torch/zip.h"
#include "import/importers.h"

enum { MOST_EDIT_BYTES = 256, MOST_FIXTURES = 16 };

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names
ls_status __real_ls_zip_read(ls_pool *pool, const char *path, ls_zip *zip);
ls_status __wrap_ls_zip_read(ls_pool *pool, const char *path, ls_zip *zip);

static ls_zip stand_in; /* for the next archive that is read, if it has members */

ls_status __wrap_ls_zip_read(ls_pool *pool, const char *path, ls_zip *zip) {
    if (!stand_in.count) return __real_ls_zip_read(pool, path, zip);
    *zip = stand_in;
    stand_in.count = 0;
    return LS_OK;
}
// NOLINTEND(clang-diagnostic-reserved-identifier)

/* Half of the choices are the pickle. */
static ls_zip_member *choose_member(const ls_zip *zip, size_t choice) {
    for (size_t i = 0; choice < 128 && i < zip->count; i++)
        if (strstr(zip->members[i].name, ".pkl")) return &zip->members[i];
    return &zip->members[zip->count - 1 - choice % 128 % zip->count];
}

/* Most of a MACE file's pickle is e3nn's compiled code, as texts that hold a zip archive. Nothing reads
 * those, so edits there would be wasted. */
static void empty_inner_archives(ls_zip_member *pickle) {
    char *bytes = pickle->bytes, *text = bytes;
    while ((text = memmem(text, pickle->size - (size_t)(text - bytes), "PK\3\4", 4))) {
        uint32_t length;
        require(text - bytes > 5 && text[-5] == 'X');
        memcpy(&length, text - sizeof length, sizeof length);
        memset(text - sizeof length, 0, sizeof length);
        pickle->size -= length;
        memmove(text, text + length, pickle->size + 1 - (size_t)(text - bytes));
    }
}

static const ls_zip *fixture(const char *const *fixtures, size_t index) {
    static ls_pool pool;
    static ls_zip zips[MOST_FIXTURES];
    require(index < MOST_FIXTURES);
    if (zips[index].count) return &zips[index];

    require(__real_ls_zip_read(&pool, fixtures[index], &zips[index]) == LS_OK && zips[index].count > 0);
    if (strstr(fixtures[index], ".model")) empty_inner_archives(choose_member(&zips[index], 0));
    return &zips[index];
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
    const bool is_model = accepted(ls_import_model(path, (ls_opening){.takes_any_head = true}, &model));
    ls_model_destroy(model);
    return is_model;
}

static void import_edited_fixture(const char *const *fixtures, size_t count, const uint8_t *bytes,
                                  size_t size) {
    const size_t index = bytes[0] % count;
    const ls_zip *zip = fixture(fixtures, index);
    ls_zip_member *chosen = choose_member(zip, bytes[1]);
    const ls_zip_member original = *chosen;
    *chosen = edited(&original, bytes + 2, bytes + ls_min_size(size, MOST_EDIT_BYTES));
    stand_in = (ls_zip){zip->members, zip->count, zip->unpacked_size - original.size + chosen->size};
    require(imports(fixtures[index]) || size > 2); /* a fixture with no edits */
    require(!stand_in.count);
    free(chosen->bytes);
    *chosen = original;
}

void import_input(const char *const *fixtures, size_t count, const uint8_t *bytes, size_t size) {
    if (size < 2 || memcmp(bytes, "PK", 2) == 0)
        imports(file_of(bytes, size));
    else
        import_edited_fixture(fixtures, count, bytes, size);
}

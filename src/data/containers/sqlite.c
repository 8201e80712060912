/* Each row of the table `systems` is a frame, with its arrays as blobs. */
#include "data/containers/sqlite.h"

#include <sqlite3.h>
#include <sys/stat.h>

#include "data/containers/ase_json.h"
#include "data/containers/plain_file.h"
#include "data/npz/npy.h"

enum { NUMBERS, POSITIONS, CELL, PBC, ENERGY, FREE_ENERGY, FORCES, STRESS, PAIRS, DATA, CALCULATOR };
static const char QUERY[] = "SELECT numbers, positions, cell, pbc, energy, free_energy, forces, stress, "
                            "key_value_pairs, data, calculator FROM systems NOT INDEXED ORDER BY rowid";

/* A sound file takes about twenty of SQLite's instructions for a row. */
enum { INSTRUCTIONS_PER_CALL = 1000, FREE_CALLS = 100 };

bool ls_sqlite_starts(ls_span start) {
    static const char table[] = "CREATE TABLE systems";
    return ls_span_take_prefix(&start, "SQLite format 3") &&
           memmem(start.at, ls_span_length(start), table, strlen(table));
}

static ls_status failure(sqlite3 *database) {
    return ls_fail(LS_ERR_INPUT, "the file is cut off or damaged (SQLite: %s)",
                   ls_show(ls_span_of(sqlite3_errmsg(database))).text);
}

static ls_span bytes_of(sqlite3_stmt *row, int column) {
    const char *bytes = sqlite3_column_blob(row, column);
    return bytes ? (ls_span){bytes, bytes + sqlite3_column_bytes(row, column)} : (ls_span){0};
}

static ls_status take_blob(ls_keyed *keyed, sqlite3_stmt *row, int column, ls_numbers *out) {
    const ls_npy_type type =
        column == NUMBERS ? (ls_npy_type){'i', .bytes = 4} : (ls_npy_type){'f', .bytes = 8};
    const ls_span blob = bytes_of(row, column);
    *out = (ls_numbers){.count = ls_span_length(blob) / type.bytes, .last_axis = column == FORCES ? 3 : 1};
    if (!blob.at) return LS_OK;

    double *values;
    LS_CHECK(ls_keyed_alloc(keyed, out->count, &values));
    for (size_t k = 0; k < out->count; k++)
        values[k] = ls_npy_decode(type, blob.at + k * type.bytes);
    out->values = values;
    return LS_OK;
}

/* Since version 9 of ASE's format, `data` is a blob that holds the offset of its JSON, its arrays' bytes,
 * and then the JSON. */
static ls_status put_map(ls_keyed *keyed, sqlite3_stmt *row, int column) {
    const bool is_binary = sqlite3_column_type(row, column) == SQLITE_BLOB;
    ls_ase_map map = {.binary = bytes_of(row, column)};
    ls_span text = map.binary;
    if (!text.at) return LS_OK;
    if (is_binary) {
        const size_t size = ls_span_length(text);
        if (size < 8 || ls_integer_at(text.at, 8) > size)
            return ls_fail(LS_ERR_INPUT, "its data are damaged");
        text.at += ls_integer_at(text.at, 8);
    }

    LS_CHECK(ls_ase_parse(keyed, text, &map.map));
    const ls_status status = ls_ase_put_all(keyed, map);
    json_decref(map.map);
    return status;
}

static ls_status put_row(ls_keyed *keyed, sqlite3_stmt *row) {
    ls_numbers geometry[PBC];
    for (int column = 0; column < PBC; column++)
        LS_CHECK(take_blob(keyed, row, column, &geometry[column]));

    const int bits = sqlite3_column_int(row, PBC);
    const double pbc[3] = {bits & 1, bits & 2, bits & 4};
    LS_CHECK(ls_keyed_begin(keyed, geometry[NUMBERS], geometry[POSITIONS], geometry[CELL],
                            (ls_numbers){pbc, 3, 3}));

    ls_ase_note_calculator(keyed, (const char *)sqlite3_column_text(row, CALCULATOR));
    static const char *const names[] = {"energy", "free_energy", "forces", "stress"};
    for (int column = ENERGY; column <= STRESS; column++) {
        if (sqlite3_column_type(row, column) == SQLITE_NULL) continue;
        const double energy = column < FORCES ? sqlite3_column_double(row, column) : 0;
        ls_numbers numbers = {&energy, 1, 1};
        if (column >= FORCES) LS_CHECK(take_blob(keyed, row, column, &numbers));
        LS_CHECK(ls_keyed_put_numbers(keyed, names[column - ENERGY], numbers));
    }

    LS_CHECK(put_map(keyed, row, PAIRS));
    LS_CHECK(put_map(keyed, row, DATA));
    return ls_keyed_add(keyed);
}

static ls_status put_rows(ls_keyed *keyed, sqlite3 *database) {
    sqlite3_stmt *row;
    if (sqlite3_prepare_v2(database, QUERY, -1, &row, NULL) != SQLITE_OK) return failure(database);

    ls_status status = LS_OK;
    for (int outcome; status == LS_OK && (outcome = sqlite3_step(row)) != SQLITE_DONE;)
        status = outcome == SQLITE_ROW ? put_row(keyed, row) : failure(database);
    sqlite3_finalize(row);
    return ls_keyed_blame(keyed, status);
}

/* SQLite's progress handler. It ends a query that a damaged file keeps going for ever. */
static int count_down(void *calls_left) {
    return --*(int64_t *)calls_left < 0;
}

/* Allows only plain reads. The schema is the file's own, and could otherwise make the query run a view or
 * a function. */
static int authorise(void *context, int action, const char *a, const char *b, const char *schema,
                     const char *view) {
    (void)context, (void)a, (void)b, (void)schema;
    return !view && (action == SQLITE_SELECT || action == SQLITE_READ) ? SQLITE_OK : SQLITE_DENY;
}

/* An immutable database takes no lock and makes no file beside itself. It does not see a journal either,
 * so a file that has one is refused. */
static ls_status open_immutable(const char *path, sqlite3 **database) {
    static const char *const journals[] = {"-wal", "-journal"};
    ls_text name = {0};
    ls_status status = LS_OK;
    for (size_t k = 0; k < LS_COUNT(journals); k++) {
        ls_text_printf(&name, "%s%s", path, journals[k]);
        struct stat info;
        if (stat(ls_text_string(&name), &info) == 0 && info.st_size > 0)
            LS_TRY(ls_fail(LS_ERR_INPUT,
                           "%s shows that a program is writing to it, or was killed as it did: once that has "
                           "ended, open it with `ase db`, which settles the changes",
                           ls_text_string(&name)));
        ls_text_clear(&name);
    }

    /* Every byte of the path is escaped, so that none has a meaning in the URI. */
    ls_text_printf(&name, "file:%s", *path == '/' ? "" : "./");
    for (const char *at = path; *at; at++)
        ls_text_printf(&name, "%%%02x", (unsigned char)*at);
    ls_text_printf(&name, "?immutable=1");
    LS_TRY(ls_text_status(&name));
    if (sqlite3_open_v2(name.bytes, database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) != SQLITE_OK)
        status = failure(*database);
done:
    ls_text_release(&name);
    return status;
}

static ls_status read_rows(const ls_plain_file *file, ls_keyed *keyed) {
    const size_t size = ls_span_length(file->bytes);
    int64_t calls_left = FREE_CALLS + (int64_t)(size / INSTRUCTIONS_PER_CALL);
    sqlite3 *database = NULL;
    ls_status status = open_immutable(file->path, &database);
    if (status == LS_OK) {
        sqlite3_limit(database, SQLITE_LIMIT_LENGTH, (int)ls_min_size(size, LS_MAX_RECORD_BYTES));
        sqlite3_progress_handler(database, INSTRUCTIONS_PER_CALL, count_down, &calls_left);
        sqlite3_exec(database, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
        sqlite3_set_authorizer(database, authorise, NULL);
        status = put_rows(keyed, database);
    }
    sqlite3_close(database);
    return status;
}

ls_status ls_sqlite_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    return ls_read_plain_file(lines, read_rows, options, reading);
}

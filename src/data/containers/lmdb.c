/* Each frame's key is its number in decimal. ASE's value is JSON that zlib has compressed, and nequip's is a
 * pickle. */
#include "data/containers/lmdb.h"

#include <lmdb.h>
#include <zlib.h>

#include "data/containers/ase_json.h"
#include "data/containers/lmdb_check.h"
#include "data/containers/nequip_frame.h"
#include "data/containers/plain_file.h"

enum { MAGIC_AT = 16, MAX_KEY_DIGITS = 18 };

typedef struct {
    uint64_t number;
    ls_span value;
} entry;

typedef struct {
    entry *items;
    size_t count, capacity;
} entries;

bool ls_lmdb_starts(ls_span start) {
    return ls_span_length(start) >= MAGIC_AT + 4 && ls_integer_at(start.at, 8) == 0 &&
           ls_integer_at(start.at + MAGIC_AT, 4) == 0xbeefc0de;
}

static ls_status check(int outcome) {
    if (outcome == MDB_SUCCESS) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "LMDB cannot read it (%s)", mdb_strerror(outcome));
}

static ls_status inflate_value(ls_span value, ls_text *text) {
    z_stream stream = {.next_in = (Bytef *)value.at, .avail_in = (uInt)ls_span_length(value)};
    if (inflateInit(&stream) != Z_OK) return ls_fail(LS_ERR_MEMORY, "out of memory");

    int outcome = Z_OK;
    while (outcome == Z_OK && text->length <= LS_MAX_RECORD_BYTES && !text->out_of_memory) {
        char block[1 << 14];
        stream.next_out = (Bytef *)block;
        stream.avail_out = sizeof block;
        outcome = inflate(&stream, Z_NO_FLUSH);
        ls_text_append(text, block, sizeof block - stream.avail_out);
    }

    inflateEnd(&stream);
    if (outcome == Z_OK || outcome == Z_STREAM_END) return ls_text_status(text);
    return ls_fail(LS_ERR_INPUT, "it is damaged, or was written by neither ASE nor nequip");
}

static ls_status put_ase_row(ls_keyed *keyed, ls_span value) {
    ls_status status;
    ls_text text = {0};
    ls_ase_map row = {0};
    LS_TRY(inflate_value(value, &text));
    LS_TRY(
        ls_ase_parse(keyed, (ls_span){ls_text_string(&text), ls_text_string(&text) + text.length}, &row.map));

    LS_TRY(ls_ase_begin(keyed, row, row));
    ls_ase_note_calculator(keyed, json_string_value(json_object_get(row.map, "calculator")));
    LS_TRY(ls_ase_put_results(keyed, row));
    LS_TRY(ls_ase_put_all(keyed, ls_ase_child(row, "key_value_pairs")));
    LS_TRY(ls_ase_put_all(keyed, ls_ase_child(row, "data")));
    status = ls_keyed_add(keyed);
done:
    json_decref(row.map);
    ls_text_release(&text);
    return status;
}

static bool to_number(MDB_val key, uint64_t *number) {
    const char *digits = key.mv_data;
    *number = 0;
    for (size_t k = 0; k < key.mv_size; k++) {
        if (k == MAX_KEY_DIGITS || digits[k] < '0' || digits[k] > '9') return false;
        *number = 10 * *number + (uint64_t)(digits[k] - '0');
    }
    return key.mv_size > 0;
}

static int by_number(const void *a, const void *b) {
    const uint64_t x = ((const entry *)a)->number, y = ((const entry *)b)->number;
    return (x > y) - (x < y);
}

/* LMDB's own order is that of the alphabet, in which 10 comes before 2. */
static ls_status list_frames(MDB_txn *transaction, entries *list) {
    MDB_dbi database;
    MDB_cursor *cursor;
    LS_CHECK(check(mdb_dbi_open(transaction, NULL, 0, &database)));
    LS_CHECK(check(mdb_cursor_open(transaction, database, &cursor)));

    ls_status status = LS_OK;
    MDB_val key, value;
    for (int outcome; (outcome = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) != MDB_NOTFOUND;) {
        LS_TRY(check(outcome));
        entry next = {.value = {value.mv_data, (const char *)value.mv_data + value.mv_size}};
        if (!to_number(key, &next.number)) continue;
        LS_TRY(LS_RESERVE(list->items, list->capacity, list->count + 1));
        list->items[list->count++] = next;
    }
    if (list->count) qsort(list->items, list->count, sizeof *list->items, by_number);
done:
    mdb_cursor_close(cursor);
    return status;
}

static ls_status put_value(ls_keyed *keyed, ls_span value) {
    if (ls_span_length(value) > LS_MAX_RECORD_BYTES)
        return ls_fail(LS_ERR_INPUT, "it is larger than the limit of %d bytes", LS_MAX_RECORD_BYTES);

    LS_CHECK(ls_keyed_spend(keyed, ls_span_length(value)));
    const bool is_pickle = value.at < value.end && *value.at == '\x80';
    return is_pickle ? ls_nequip_put_frame(keyed, value) : put_ase_row(keyed, value);
}

/* The file is opened without a lock, so that nothing is written beside it. The size of map that it asks
 * for may be terabytes, so the least is asked for, which LMDB raises to the size of the data. */
static ls_status read_frames(const ls_plain_file *file, ls_keyed *keyed) {
    LS_CHECK(ls_lmdb_check(file->bytes));
    MDB_env *environment;
    LS_CHECK(check(mdb_env_create(&environment)));

    ls_status status;
    MDB_txn *transaction = NULL;
    entries list = {0};
    LS_TRY(check(mdb_env_set_mapsize(environment, 1)));
    LS_TRY(check(mdb_env_open(environment, file->path, MDB_RDONLY | MDB_NOSUBDIR | MDB_NOLOCK, 0)));
    LS_TRY(check(mdb_txn_begin(environment, NULL, MDB_RDONLY, &transaction)));

    LS_TRY(list_frames(transaction, &list));
    for (size_t k = 0; k < list.count; k++)
        LS_TRY(ls_keyed_blame(keyed, put_value(keyed, list.items[k].value)));
done:
    free(list.items);
    mdb_txn_abort(transaction);
    mdb_env_close(environment);
    return status;
}

ls_status ls_lmdb_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    return ls_read_plain_file(lines, read_frames, options, reading);
}

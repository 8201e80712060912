/* The stack machine that a pickle is a program for, with records in the place of Python's objects. */
#include "pickle/pickle.h"

#include <math.h>
#include <string.h>

#include "pickle/opcodes.h"

enum { LONGEST_NAME = 256, RECORDS_AT_ONCE = 256 };

typedef struct {
    ls_pool *pool;
    bool (*is_expected)(const char *name);
    const unsigned char *at, *end;
    ls_pickled **stack; /* NULL is a mark */
    ls_pickled **memo;
    size_t height, stack_capacity, memo_count, memo_capacity;
    ls_pickled *spare, *spare_end; /* records are many and small, so they are allocated in runs */
} machine;

static ls_status damaged(const char *how) {
    return ls_fail(LS_ERR_INPUT, "the pickle is damaged: %s", how);
}

static ls_status take(machine *m, uint64_t size, const unsigned char **bytes) {
    if (size > (size_t)(m->end - m->at)) return ls_fail(LS_ERR_INPUT, "the pickle is cut off");
    *bytes = m->at;
    m->at += size;
    return LS_OK;
}

static ls_status take_unsigned(machine *m, size_t size, uint64_t *value) {
    const unsigned char *bytes;
    LS_CHECK(take(m, size, &bytes));
    for (*value = 0; size > 0; size--)
        *value = *value << 8 | bytes[size - 1];
    return LS_OK;
}

static ls_status push(machine *m, ls_pickled *record) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_RESERVE(m->stack, m->stack_capacity, m->height + 1));
    m->stack[m->height++] = record;
    return LS_OK;
}

static ls_status push_new(machine *m, ls_pickled record) {
    if (m->spare == m->spare_end) {
        LS_CHECK(LS_POOL_ALLOC(m->pool, m->spare, RECORDS_AT_ONCE));
        m->spare_end = m->spare + RECORDS_AT_ONCE;
    }

    ls_pickled *copy = m->spare++;
    *copy = record;
    if (!copy->text) copy->text = "";
    return push(m, copy);
}

/* Fails unless the top of the stack has `count` records with no mark among them. */
static ls_status need(const machine *m, size_t count) {
    bool enough = m->height >= count;
    for (size_t i = 1; enough && i <= count; i++)
        enough = m->stack[m->height - i] != NULL;
    return enough ? LS_OK : damaged("an opcode lacks its operands");
}

static ls_pickled *pop(machine *m) {
    return m->stack[--m->height];
}

/* Takes the newest mark out of the stack, and counts the records that were above it. */
static ls_status close_mark(machine *m, size_t *count) {
    size_t first = m->height;
    while (first > 0 && m->stack[first - 1])
        first--;
    if (first == 0) return damaged("a mark is missing");

    *count = m->height-- - first;
    memmove(&m->stack[first - 1], &m->stack[first], *count * sizeof(ls_pickled *));
    return LS_OK;
}

static ls_status push_integer(machine *m, size_t size, bool is_signed) {
    uint64_t bits = 0;
    const unsigned char *skipped;
    if (size > sizeof bits) {
        LS_CHECK(take(m, size, &skipped));
        return push_new(m, (ls_pickled){.kind = LS_PICKLED_OPAQUE});
    }

    LS_CHECK(take_unsigned(m, size, &bits));
    /* Flipping the sign bit and subtracting it extends the sign. */
    const uint64_t sign = is_signed && size ? (uint64_t)1 << (8 * size - 1) : 0;
    const int64_t value = (int64_t)((bits ^ sign) - sign);
    return push_new(m, (ls_pickled){.kind = LS_PICKLED_INT, .integer = value, .number = (double)value});
}

static ls_status push_float(machine *m) {
    uint64_t bits;
    LS_CHECK(take_unsigned(m, sizeof bits, &bits));
    bits = __builtin_bswap64(bits);
    ls_pickled record = {.kind = LS_PICKLED_FLOAT};
    memcpy(&record.number, &bits, sizeof bits);
    return push_new(m, record);
}

/* Texts get quoted in messages, so they must not be able to steer a terminal. */
static ls_status push_text(machine *m, const unsigned char *bytes, size_t size) {
    unsigned char *text;
    LS_CHECK(LS_POOL_ALLOC(m->pool, text, size + 1));
    for (size_t i = 0; i < size; i++)
        text[i] = bytes[i] < ' ' || bytes[i] == 0x7f ? '?' : bytes[i];

    return push_new(
        m, (ls_pickled){.kind = LS_PICKLED_TEXT, .text = (char *)text, .bytes = bytes, .size = size});
}

static ls_status push_counted(machine *m, size_t count_size, bool is_text) {
    uint64_t size;
    const unsigned char *bytes;
    LS_CHECK(take_unsigned(m, count_size, &size));
    LS_CHECK(take(m, size, &bytes));

    if (is_text) return push_text(m, bytes, size);
    return push_new(m, (ls_pickled){.kind = LS_PICKLED_OPAQUE, .bytes = bytes, .size = size});
}

static ls_status push_line(machine *m) {
    const unsigned char *end = memchr(m->at, '\n', (size_t)(m->end - m->at)), *line;
    const size_t length = (size_t)((end ? end : m->end) - m->at);
    LS_CHECK(take(m, length + 1, &line));
    return push_text(m, line, length);
}

static ls_status make_name(machine *m) {
    LS_CHECK(need(m, 2));
    const ls_pickled *member = pop(m), *module = pop(m);
    if (member->kind != LS_PICKLED_TEXT || module->kind != LS_PICKLED_TEXT ||
        strnlen(member->text, LONGEST_NAME) + strnlen(module->text, LONGEST_NAME) >= LONGEST_NAME)
        return damaged("a name is no short text");

    const char *name = ls_pool_format(m->pool, "%s.%s", module->text, member->text);
    if (!name) return LS_ERR_MEMORY;
    if (!m->is_expected(name))
        return ls_fail(LS_ERR_INPUT,
                       "the pickle names %s, which is no part of the files that are read. Nothing was run",
                       name);

    return push_new(m, (ls_pickled){.kind = LS_PICKLED_NAME, .text = name});
}

static ls_status make_object(machine *m) {
    LS_CHECK(need(m, 2));
    const ls_pickled *arguments = pop(m), *callee = pop(m);
    const char *name = callee->kind == LS_PICKLED_NAME ? callee->text : NULL;
    return push_new(m, (ls_pickled){.kind = LS_PICKLED_OBJECT, .text = name, .arguments = arguments});
}

/* Moves the top `count` records into `target`. */
static ls_status move_items(machine *m, size_t count, ls_pickled *target) {
    if (target->count + count > target->capacity) {
        ls_pickled **items;
        target->capacity = ls_max_size(target->count + count, 2 * target->capacity);
        // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
        LS_CHECK(LS_POOL_ALLOC(m->pool, items, target->capacity));
        if (target->count) memcpy(items, target->items, target->count * sizeof(ls_pickled *));
        target->items = items;
    }

    m->height -= count;
    for (size_t i = 0; i < count; i++)
        target->items[target->count++] = m->stack[m->height + i];
    return LS_OK;
}

static ls_status make_tuple(machine *m, size_t count) {
    ls_pickled tuple = {.kind = LS_PICKLED_LIST};
    LS_CHECK(need(m, count));
    LS_CHECK(move_items(m, count, &tuple));
    return push_new(m, tuple);
}

/* What is appended to an object, such as a deque, is dropped. */
static ls_status append_items(machine *m, size_t count) {
    LS_CHECK(need(m, count + 1));
    ls_pickled *list = m->stack[m->height - count - 1];
    if (list->kind == LS_PICKLED_LIST) return move_items(m, count, list);

    m->height -= count;
    return list->kind == LS_PICKLED_OBJECT ? LS_OK : damaged("it appends to what is no list");
}

static bool has_entries(const ls_pickled *record) {
    return record && (record->kind == LS_PICKLED_DICT || record->kind == LS_PICKLED_OBJECT);
}

static ls_status set_items(machine *m, size_t count) {
    LS_CHECK(need(m, count + 1));
    ls_pickled *dict = m->stack[m->height - count - 1];
    if (!has_entries(dict) || count % 2) return damaged("a dict's entries are out of place");
    if ((dict->count + count) / 2 > LS_PICKLE_MAX_ENTRIES)
        return ls_fail(LS_ERR_INPUT, "the pickle has a dict with more than the limit of %d entries",
                       LS_PICKLE_MAX_ENTRIES);

    return move_items(m, count, dict);
}

static ls_status drop_items(machine *m, size_t count) {
    LS_CHECK(need(m, count));
    m->height -= count;
    return LS_OK;
}

static ls_status with_marked(machine *m, ls_status (*act)(machine *m, size_t count)) {
    size_t count;
    LS_CHECK(close_mark(m, &count));
    return act(m, count);
}

static ls_status set_state(machine *m) {
    LS_CHECK(need(m, 2));
    const ls_pickled *state = pop(m);
    m->stack[m->height - 1]->state = state;
    return LS_OK;
}

/* Stores the top of the stack in the memo. Picklers number the memo as they go, so an index is at most the
 * next free one. An `index_size` of 0 stands for that one. */
static ls_status remember(machine *m, size_t index_size) {
    uint64_t index = m->memo_count;
    if (index_size) LS_CHECK(take_unsigned(m, index_size, &index));
    LS_CHECK(need(m, 1));
    if (index > m->memo_count) return damaged("its memo has a gap");

    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    if (index == m->memo_count) LS_CHECK(LS_RESERVE(m->memo, m->memo_capacity, ++m->memo_count));
    m->memo[index] = m->stack[m->height - 1];
    return LS_OK;
}

static ls_status recall(machine *m, size_t index_size) {
    uint64_t index;
    LS_CHECK(take_unsigned(m, index_size, &index));
    return index < m->memo_count ? push(m, m->memo[index]) : damaged("it recalls what it never stored");
}

static ls_status step(machine *m, unsigned opcode) {
    uint64_t operand;
    switch (opcode) {
    case LS_OP_PROTO: return take_unsigned(m, 1, &operand);
    case LS_OP_FRAME: return take_unsigned(m, 8, &operand);
    case LS_OP_MARK: return push(m, NULL);
    case LS_OP_POP: return drop_items(m, 1);
    case LS_OP_POP_MARK: return with_marked(m, drop_items);
    case LS_OP_NONE: return push_new(m, (ls_pickled){.kind = LS_PICKLED_NONE});
    case LS_OP_NEWTRUE: return push_new(m, (ls_pickled){.kind = LS_PICKLED_BOOL, .integer = 1, .number = 1});
    case LS_OP_NEWFALSE: return push_new(m, (ls_pickled){.kind = LS_PICKLED_BOOL});
    case LS_OP_BININT1: return push_integer(m, 1, false);
    case LS_OP_BININT2: return push_integer(m, 2, false);
    case LS_OP_BININT: return push_integer(m, 4, true);
    case LS_OP_LONG1: LS_CHECK(take_unsigned(m, 1, &operand)); return push_integer(m, operand, true);
    case LS_OP_BINFLOAT: return push_float(m);
    case LS_OP_SHORT_BINUNICODE: return push_counted(m, 1, true);
    case LS_OP_BINUNICODE: return push_counted(m, 4, true);
    case LS_OP_SHORT_BINBYTES: return push_counted(m, 1, false);
    case LS_OP_BINBYTES: return push_counted(m, 4, false);
    case LS_OP_BINBYTES8:
    case LS_OP_BYTEARRAY8: return push_counted(m, 8, false);
    case LS_OP_EMPTY_TUPLE:
    case LS_OP_EMPTY_LIST:
    case LS_OP_EMPTY_SET: return make_tuple(m, 0);
    case LS_OP_TUPLE1:
    case LS_OP_TUPLE2:
    case LS_OP_TUPLE3: return make_tuple(m, opcode - LS_OP_TUPLE1 + 1);
    case LS_OP_TUPLE:
    case LS_OP_FROZENSET: return with_marked(m, make_tuple);
    case LS_OP_APPEND: return append_items(m, 1);
    case LS_OP_APPENDS:
    case LS_OP_ADDITEMS: return with_marked(m, append_items);
    case LS_OP_EMPTY_DICT: return push_new(m, (ls_pickled){.kind = LS_PICKLED_DICT});
    case LS_OP_SETITEM: return set_items(m, 2);
    case LS_OP_SETITEMS: return with_marked(m, set_items);
    case LS_OP_GLOBAL:
        LS_CHECK(push_line(m));
        LS_CHECK(push_line(m));
        return make_name(m);
    case LS_OP_STACK_GLOBAL: return make_name(m);
    case LS_OP_REDUCE:
    case LS_OP_NEWOBJ: return make_object(m);
    case LS_OP_BUILD: return set_state(m);
    case LS_OP_BINPERSID:
        LS_CHECK(need(m, 1));
        return push_new(m, (ls_pickled){.kind = LS_PICKLED_STORED, .arguments = pop(m)});
    case LS_OP_MEMOIZE: return remember(m, 0);
    case LS_OP_BINPUT: return remember(m, 1);
    case LS_OP_LONG_BINPUT: return remember(m, 4);
    case LS_OP_BINGET: return recall(m, 1);
    case LS_OP_LONG_BINGET: return recall(m, 4);
    default:
        return ls_fail(LS_ERR_INPUT, "the pickle has the opcode 0x%02x, which torch does not write", opcode);
    }
}

static ls_status run(machine *m, const ls_pickled **out) {
    for (size_t count = 0; count < LS_PICKLE_MAX_OPCODES; count++) {
        uint64_t opcode;
        LS_CHECK(take_unsigned(m, 1, &opcode));

        if (opcode == LS_OP_STOP) {
            LS_CHECK(need(m, 1));
            *out = pop(m);
            return LS_OK;
        }
        LS_CHECK(step(m, (unsigned)opcode));
    }
    return ls_fail(LS_ERR_INPUT, "the pickle has more than the limit of %d opcodes", LS_PICKLE_MAX_OPCODES);
}

ls_status ls_pickle_read_next(ls_pool *pool, const unsigned char **bytes, const unsigned char *end,
                              bool (*is_expected)(const char *name), const ls_pickled **out) {
    *out = NULL;
    if (end - *bytes > LS_PICKLE_MAX_BYTES)
        return ls_fail(LS_ERR_INPUT, "the pickle is larger than the limit of %d MiB",
                       LS_PICKLE_MAX_BYTES >> 20);

    machine m = {pool, is_expected, .at = *bytes, .end = end};
    const ls_status status = run(&m, out);

    free(m.stack);
    free(m.memo);
    *bytes = m.at;
    return status;
}

ls_status ls_pickle_read(ls_pool *pool, const void *bytes, size_t size, bool (*is_expected)(const char *name),
                         const ls_pickled **out) {
    const unsigned char *at = bytes;
    return ls_pickle_read_next(pool, &at, at + size, is_expected, out);
}

/* Protocol 2 stores each byte as the Latin-1 character of that code, and the text in UTF-8. */
static ls_status decode_latin1(ls_pool *pool, const ls_pickled *text, const unsigned char **bytes,
                               size_t *size) {
    unsigned char *decoded;
    LS_CHECK(LS_POOL_ALLOC(pool, decoded, text->size));
    *bytes = decoded;
    *size = 0;

    for (const unsigned char *at = text->bytes, *end = at + text->size; at < end; at++) {
        unsigned code = *at;
        if (code >= 0x80) {
            if ((code & ~1U) != 0xc2 || ++at == end) return damaged("its bytes are no Latin-1");
            code = (code & 3) << 6 | (*at & 0x3f);
        }
        decoded[(*size)++] = (unsigned char)code;
    }
    return LS_OK;
}

ls_status ls_pickled_bytes(ls_pool *pool, const ls_pickled *record, const unsigned char **bytes,
                           size_t *size) {
    if (record && record->kind == LS_PICKLED_OPAQUE && record->bytes) {
        *bytes = record->bytes;
        *size = record->size;
        return LS_OK;
    }

    const bool is_encoded = strcmp(ls_pickled_text(record), "_codecs.encode") == 0;
    const ls_pickled *text = is_encoded ? ls_pickled_item(record->arguments, 0) : NULL;
    if (!text || text->kind != LS_PICKLED_TEXT) return damaged("it has something else in the place of bytes");
    return decode_latin1(pool, text, bytes, size);
}

size_t ls_pickled_length(const ls_pickled *list) {
    return list && list->kind == LS_PICKLED_LIST ? list->count : 0;
}

const ls_pickled *ls_pickled_item(const ls_pickled *list, size_t index) {
    return index < ls_pickled_length(list) ? list->items[index] : NULL;
}

size_t ls_pickled_entries(const ls_pickled *dict) {
    return has_entries(dict) ? dict->count / 2 : 0;
}

/* As in Python, the last of equal keys counts. */
const ls_pickled *ls_pickled_get(const ls_pickled *dict, const char *key) {
    for (size_t i = ls_pickled_entries(dict); i-- > 0;)
        if (strcmp(ls_pickled_key(dict, i), key) == 0) return ls_pickled_value(dict, i);
    return NULL;
}

const char *ls_pickled_text(const ls_pickled *record) {
    return record ? record->text : "";
}

double ls_pickled_number(const ls_pickled *record) {
    return record && record->kind >= LS_PICKLED_BOOL && record->kind <= LS_PICKLED_FLOAT ? record->number
                                                                                         : NAN;
}

size_t ls_pickled_size(const ls_pickled *record) {
    return record && record->kind == LS_PICKLED_INT && record->integer >= 0 ? (size_t)record->integer
                                                                            : SIZE_MAX;
}

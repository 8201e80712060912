#include "data/npz/npy.h"

#include <archive.h>
#include <archive_entry.h>
#include <math.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "data/expansion.h"

enum { BLOCK_BYTES = 1 << 15, BUFFER_BYTES = 1 << 12, MOST_LETTERS = 31 };

static ls_status damaged(struct archive *archive) {
    const char *cause = archive_error_string(archive);
    return ls_fail(LS_ERR_INPUT, "the file is cut off or damaged (%s)", cause ? cause : "it ends too soon");
}

static ls_status open_zip(const char *path, struct archive **archive) {
    *archive = archive_read_new();
    if (!*archive) return ls_fail(LS_ERR_MEMORY, "out of memory");
    archive_read_support_format_zip_seekable(*archive);
    return archive_read_open_filename(*archive, path, BLOCK_BYTES) == ARCHIVE_OK ? LS_OK : damaged(*archive);
}

/* Moves to the next member that is called NAME.npy. After the last, *entry is NULL. */
static ls_status next_array(struct archive *archive, struct archive_entry **entry, ls_span *name) {
    for (;;) {
        const int outcome = archive_read_next_header(archive, entry);
        if (outcome == ARCHIVE_EOF) break;
        if (outcome < ARCHIVE_WARN) return damaged(archive);
        const char *member = archive_entry_pathname(*entry), *dot = member ? strrchr(member, '.') : NULL;
        if (!dot || strcmp(dot, ".npy") != 0) continue;
        *name = (ls_span){member, dot};
        return LS_OK;
    }
    *entry = NULL;
    return LS_OK;
}

ls_status ls_npz_list(const char *path, ls_text *names) {
    ls_status status;
    struct archive *archive = NULL;
    LS_TRY(open_zip(path, &archive));

    for (size_t count = 0;; count++) {
        struct archive_entry *entry;
        ls_span name;
        LS_TRY(next_array(archive, &entry, &name));
        if (!entry) break;
        if (count == LS_MAX_NPZ_ARRAYS)
            LS_TRY(ls_fail(LS_ERR_INPUT, "more than the limit of %d arrays", LS_MAX_NPZ_ARRAYS));
        ls_text_append(names, name.at, ls_span_length(name));
        ls_text_append(names, "", 1);
    }
    status = ls_text_status(names);
done:
    archive_read_free(archive);
    return status;
}

static ls_status read_bytes(const ls_npy *array, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const la_ssize_t got = archive_read_data(array->archive, (char *)bytes + done, size - done);
        if (got <= 0) return damaged(array->archive);
        done += (size_t)got;
    }
    return LS_OK;
}

/* The header is a Python dictionary: {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), } */
static ls_span after_key(ls_span header, const char *key) {
    const char *found = memmem(header.at, ls_span_length(header), key, strlen(key));
    header.at = found ? found : header.end;
    ls_span_take_until(&header, ':');
    ls_span_skip_blanks(&header);
    return header;
}

static ls_status parse_type(ls_npy *array, ls_span rest) {
    static const char *const known[] = {"f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "b1"};
    if (!ls_span_take_prefix(&rest, "'") && !ls_span_take_prefix(&rest, "\""))
        return ls_fail(LS_ERR_INPUT, "it does not hold plain numbers");

    ls_span type = ls_span_take_until(&rest, rest.at[-1]);
    array->is_big_endian = ls_span_take_prefix(&type, ">");
    if (type.at < type.end && strchr("<|=", *type.at)) type.at++;

    for (size_t k = 0; k < LS_COUNT(known); k++) {
        if (!ls_span_is(type, known[k])) continue;
        array->kind = known[k][0];
        array->item_bytes = (size_t)(known[k][1] - '0');
        return LS_OK;
    }

    double letters;
    if (array->is_word && (ls_span_take_prefix(&type, "S") || ls_span_take_prefix(&type, "U")) &&
        ls_span_to_number(type, &letters) && letters >= 1 && letters <= MOST_LETTERS) {
        array->kind = type.at[-1];
        array->item_bytes = (size_t)letters * (array->kind == 'U' ? 4 : 1);
        return LS_OK;
    }

    if (ls_span_is(type, "O"))
        return ls_fail(LS_ERR_INPUT, "it holds pickled Python objects, which are never read: frames of "
                                     "different sizes belong in extended XYZ");
    return ls_fail(LS_ERR_INPUT, "its type is %s, expected float64, float32, integers or booleans",
                   ls_show(type).text);
}

/* `bytes` is what the member has left for the values. Python 2 wrote sizes with an L after them. */
static ls_status parse_shape(ls_npy *array, ls_span rest, size_t bytes) {
    bool fits = ls_span_take_prefix(&rest, "(");
    ls_span sizes = ls_span_trim(ls_span_take_until(&rest, ')'));
    for (array->count = 1; fits && sizes.at < sizes.end; array->rank++) {
        ls_span word = ls_span_trim(ls_span_take_until(&sizes, ','));
        double size;
        fits = array->rank < LS_MAX_NPY_RANK && ls_span_take_number(&word, &size) && size >= 0 &&
               size < 0x1p53 && size == floor(size) && (word.at == word.end || ls_span_is(word, "L")) &&
               !__builtin_mul_overflow(array->count, (size_t)size, &array->count);
        if (fits) array->shape[array->rank] = (size_t)size;
    }
    if (fits && bytes % array->item_bytes == 0 && bytes / array->item_bytes == array->count) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "the file is damaged (the shape does not fit the array's %zu bytes)", bytes);
}

static ls_status read_header(ls_npy *array, size_t member_bytes) {
    /* The file starts with a signature, a version, and the header's length: two bytes of it in version 1,
     * and four later. */
    unsigned char start[12] = {0};
    LS_CHECK(read_bytes(array, start, 8));
    if (memcmp(start, "\x93NUMPY", 6) != 0 || start[6] < 1 || start[6] > 3)
        return ls_fail(LS_ERR_INPUT, "it is not a NumPy array of format 1 to 3");

    const size_t start_bytes = start[6] == 1 ? 10 : 12;
    LS_CHECK(read_bytes(array, start + 8, start_bytes - 8));
    const size_t length =
        start[8] | (size_t)start[9] << 8 | (size_t)start[10] << 16 | (size_t)start[11] << 24;
    if (length > LS_MAX_NPY_HEADER_BYTES)
        return ls_fail(LS_ERR_INPUT, "its header is longer than the limit of %d bytes",
                       LS_MAX_NPY_HEADER_BYTES);
    if (start_bytes + length > member_bytes) return damaged(array->archive);

    char text[LS_MAX_NPY_HEADER_BYTES];
    LS_CHECK(read_bytes(array, text, length));
    const ls_span header = {text, text + length};
    ls_span order = after_key(header, "fortran_order");
    array->is_fortran = ls_span_take_prefix(&order, "True");
    LS_CHECK(parse_type(array, after_key(header, "descr")));
    return parse_shape(array, after_key(header, "shape"), member_bytes - start_bytes - length);
}

static ls_status hold_whole(ls_npy *array) {
    char block[BLOCK_BYTES];
    for (size_t left = array->count * array->item_bytes, size; left > 0; left -= size) {
        size = ls_min_size(left, sizeof block);
        LS_CHECK(read_bytes(array, block, size));
        ls_text_append(&array->whole, block, size);
        LS_CHECK(ls_text_status(&array->whole));
    }
    return LS_OK;
}

static ls_status open_member(ls_npy *array, const char *path, const char *name) {
    LS_CHECK(open_zip(path, &array->archive));
    struct archive_entry *entry;
    ls_span found;
    do {
        LS_CHECK(next_array(array->archive, &entry, &found));
    } while (entry && !ls_span_is(found, name));

    struct stat info;
    if (!entry || archive_entry_size(entry) < 0 || stat(path, &info) != 0) return damaged(array->archive);
    LS_CHECK(ls_check_expansion(info.st_size, archive_entry_size(entry)));
    return read_header(array, (size_t)archive_entry_size(entry));
}

ls_status ls_npy_open(ls_npy *array, const char *path, const char *name) {
    *array = (ls_npy){0};
    LS_CHECK(open_member(array, path, name));
    return array->is_fortran ? hold_whole(array) : LS_OK;
}

ls_status ls_npy_open_file(ls_npy *array, const char *path) {
    *array = (ls_npy){.archive = archive_read_new()};
    if (!array->archive) return ls_fail(LS_ERR_MEMORY, "out of memory");
    archive_read_support_format_raw(array->archive);

    struct archive_entry *entry;
    struct stat info;
    if (stat(path, &info) != 0 ||
        archive_read_open_filename(array->archive, path, BLOCK_BYTES) != ARCHIVE_OK ||
        archive_read_next_header(array->archive, &entry) != ARCHIVE_OK)
        return damaged(array->archive);

    LS_CHECK(read_header(array, (size_t)info.st_size));
    return array->is_fortran ? hold_whole(array) : LS_OK;
}

ls_shown ls_npy_word(const char *path, const char *name) {
    ls_npy array = {.is_word = true};
    unsigned char bytes[4 * MOST_LETTERS] = {0};
    const bool is_read = open_member(&array, path, name) == LS_OK && array.count == 1 &&
                         (array.kind == 'S' || array.kind == 'U') &&
                         read_bytes(&array, bytes, array.item_bytes) == LS_OK;
    ls_npy_close(&array);

    ls_shown word = {{0}};
    const size_t step = array.kind == 'U' ? 4 : 1, low = array.is_big_endian ? step - 1 : 0;
    for (size_t k = 0; is_read && k < MOST_LETTERS; k++) {
        const unsigned char letter = bytes[k * step + low];
        word.text[k] = (char)(letter < 0x80 ? letter : step == 4 && letter == 0xc5 ? 'A' : '?');
    }
    return word;
}

void ls_npy_close(ls_npy *array) {
    archive_read_free(array->archive);
    ls_text_release(&array->whole);
}

/* The host is little-endian, so an item's bytes are the low ones of the word. */
double ls_npy_decode(ls_npy_type type, const char *bytes) {
    const size_t size = type.bytes;
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } item = {0};

    memcpy(&item, bytes, size);
    if (type.is_big_endian) item.bits = __builtin_bswap64(item.bits) >> (64 - 8 * size);
    if (type.kind == 'f') return size == sizeof(double) ? item.wide : item.narrow;
    /* (x ^ sign) - sign extends the sign bit. */
    const uint64_t sign = type.kind == 'i' ? (uint64_t)1 << (8 * size - 1) : 0;
    return sign ? (double)(int64_t)((item.bits ^ sign) - sign) : (double)item.bits;
}

/* Where the item at that position in C's order lies in Fortran's order. */
static size_t fortran_position(const ls_npy *array, size_t c_position) {
    size_t position = 0;
    for (size_t axis = array->rank; axis-- > 0; c_position /= array->shape[axis])
        position = position * array->shape[axis] + c_position % array->shape[axis];
    return position;
}

ls_status ls_npy_take(ls_npy *array, size_t count, double *values) {
    const size_t size = array->item_bytes, per_buffer = BUFFER_BYTES / size;
    const ls_npy_type type = {array->kind, size, array->is_big_endian};
    char buffer[BUFFER_BYTES];
    for (size_t first = 0; first < count; first += per_buffer) {
        const size_t length = ls_min_size(count - first, per_buffer);
        if (!array->is_fortran) LS_CHECK(read_bytes(array, buffer, length * size));
        for (size_t k = 0; k < length; k++, array->taken++)
            values[first + k] = ls_npy_decode(
                type, array->is_fortran ? array->whole.bytes + fortran_position(array, array->taken) * size
                                        : buffer + k * size);
    }

    const bool is_sound = array->taken < array->count || archive_read_data(array->archive, buffer, 1) == 0;
    return is_sound ? LS_OK : damaged(array->archive);
}

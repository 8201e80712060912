/* The layout is that of LMDB 0.9 on a 64-bit machine. Each of the first two pages describes the tree, and
 * the one with the later transaction counts. Any other page has a header, and then the offsets of its
 * nodes. A branch's node has the number of a page. A leaf's node has a value, or the number of the first
 * page that holds it. */
#include "data/containers/lmdb_check.h"

#include "base/memory.h"
#include "data/containers/plain_file.h"

enum { VERSION_AT = 20, PAGE_BYTES_AT = 40, TREE_FLAGS_AT = 92, DEPTH_AT = 94, ROOT_AT = 128 };
enum { LAST_PAGE_AT = 136, TRANSACTION_AT = 144, META_BYTES = 152 };
enum { PAGE_FLAGS_AT = 10, PLACES_END_AT = 12, PAGE_HEADER_BYTES = 16, BRANCH = 1, LEAF = 2, DIRTY = 16 };
enum { NODE_FLAGS_AT = 4, KEY_BYTES_AT = 6, NODE_HEADER_BYTES = 8, LARGE_VALUE = 1 };
enum { MAX_DEPTH = 31, MAX_UNWRITTEN_PAGES = 1 << 16 };

typedef struct {
    const char *bytes;
    size_t page_bytes, page_count;
    unsigned char *is_visited; /* a bit for each page */
} tree;

static bool page_is_sound(tree *t, uint64_t number, size_t depth);

static bool value_is_sound(const tree *t, const char *node, const char *value, size_t room) {
    const uint64_t size = ls_integer_at(node, 4), flags = ls_integer_at(node + NODE_FLAGS_AT, 2);
    if (flags == 0) return size <= room;
    if (flags != LARGE_VALUE || room < 8) return false;
    const uint64_t first = ls_integer_at(value, 8);
    return first < t->page_count && PAGE_HEADER_BYTES + size <= (t->page_count - first) * t->page_bytes;
}

// NOLINTNEXTLINE(misc-no-recursion): to a depth of MAX_DEPTH
static bool node_is_sound(tree *t, const char *page, size_t place, size_t depth) {
    if (place % 2 || place + NODE_HEADER_BYTES > t->page_bytes) return false;
    const char *node = page + place;
    const size_t key_end = place + NODE_HEADER_BYTES + ls_integer_at(node + KEY_BYTES_AT, 2);
    if (key_end > t->page_bytes) return false;
    return depth > 1 ? page_is_sound(t, ls_integer_at(node, 6), depth - 1)
                     : value_is_sound(t, node, page + key_end, t->page_bytes - key_end);
}

/* A leaf has a depth of 1. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool page_is_sound(tree *t, uint64_t number, size_t depth) {
    if (number < 2 || number >= t->page_count || t->is_visited[number / 8] >> number % 8 & 1) return false;
    t->is_visited[number / 8] |= (unsigned char)(1 << number % 8);

    const char *page = t->bytes + number * t->page_bytes;
    const size_t end = ls_integer_at(page + PLACES_END_AT, 2), least_nodes = depth > 1 ? 2 : 1;
    if ((ls_integer_at(page + PAGE_FLAGS_AT, 2) & ~(uint64_t)DIRTY) != (depth > 1 ? BRANCH : LEAF))
        return false;
    if (end % 2 || end < PAGE_HEADER_BYTES + 2 * least_nodes || end > t->page_bytes) return false;

    for (size_t at = PAGE_HEADER_BYTES; at < end; at += 2)
        if (!node_is_sound(t, page, ls_integer_at(page + at, 2), depth)) return false;
    return true;
}

static ls_status damaged(const char *what) {
    return ls_fail(LS_ERR_INPUT, "the file is cut off or damaged (%s)", what);
}

ls_status ls_lmdb_check(ls_span file) {
    const size_t size = ls_span_length(file);
    if (size < META_BYTES) return damaged("it has no header");
    if (ls_integer_at(file.at + VERSION_AT, 4) != 1)
        return ls_fail(LS_ERR_INPUT,
                       "it is not in the format of LMDB 0.9, which is the one that can be read");

    tree t = {.bytes = file.at, .page_bytes = ls_integer_at(file.at + PAGE_BYTES_AT, 4)};
    if (t.page_bytes < 512 || t.page_bytes > 1 << 16 || t.page_bytes & (t.page_bytes - 1) ||
        size < 2 * t.page_bytes || ls_integer_at(file.at + t.page_bytes + PAGE_BYTES_AT, 4) != t.page_bytes)
        return damaged("its first two pages do not agree");

    const char *second = file.at + t.page_bytes;
    const bool is_second_later =
        ls_integer_at(file.at + TRANSACTION_AT, 8) < ls_integer_at(second + TRANSACTION_AT, 8);
    const char *meta = is_second_later ? second : file.at;
    const uint64_t last = ls_integer_at(meta + LAST_PAGE_AT, 8), root = ls_integer_at(meta + ROOT_AT, 8);
    const size_t depth = ls_integer_at(meta + DEPTH_AT, 2);
    if (last > size / t.page_bytes + MAX_UNWRITTEN_PAGES) return damaged("it lacks pages");
    if (ls_integer_at(meta + TREE_FLAGS_AT, 2) != 0)
        return ls_fail(LS_ERR_INPUT, "its keys are not of the kind that ASE and nequip write");
    if (root == UINT64_MAX) return LS_OK; /* it is empty */

    t.page_count = ls_min_size(size / t.page_bytes, last + 1);
    LS_CHECK(LS_ALLOC(t.is_visited, t.page_count / 8 + 1));
    const bool is_sound = depth >= 1 && depth <= MAX_DEPTH && page_is_sound(&t, root, depth);
    free(t.is_visited);
    return is_sound ? LS_OK : damaged("its tree of pages is not one that ASE or nequip writes");
}

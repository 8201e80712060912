#include "run/reader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

ls_status ls_reader_status(const ls_reader *reader) {
    return reader->status == LS_OK ? LS_OK : ls_fail(reader->status, "%s", reader->message);
}

void ls_reader_keep(ls_reader *reader, const ls_node *node, ls_status status) {
    if (status == LS_OK || reader->status != LS_OK) return;
    if (node) ls_prefix_node(node);
    reader->status = status;
    snprintf(reader->message, sizeof reader->message, "%s", ls_last_error());
}

void *ls_reader_alloc(ls_reader *reader, size_t count, size_t size) {
    void *memory = ls_pool_alloc(reader->pool, count, size);
    if (!memory) ls_reader_keep(reader, NULL, LS_ERR_MEMORY);
    return memory;
}

void ls_remark_on(ls_reader *reader, ls_log_level level, const ls_node *node, const char *text) {
    ls_remark **end = &reader->remarks;
    for (; *end; end = &(*end)->next)
        if (level == LS_LOG_NOTICE && strcmp((*end)->text, text) == 0) return;
    const ls_remark remark = {
        .level = level,
        .subject =
            ls_pool_format(reader->pool, "%s: %s", ls_place_name(node->place).text, ls_node_path(node).text),
        .text = ls_pool_format(reader->pool, "%s", text)};
    if (!remark.subject || !remark.text)
        ls_reader_keep(reader, NULL, LS_ERR_MEMORY);
    else if ((*end = ls_reader_alloc(reader, 1, sizeof remark)))
        **end = remark;
}

static void refuse_kind(ls_reader *reader, const ls_node *node, const char *expected) {
    if (node->kind == LS_NODE_PENDING)
        ls_refuse(reader, node, "%s is not known early enough to be used here", node->text);
    else
        ls_refuse(reader, node, "expected %s, but found %s", expected, ls_node_quote(node).text);
}

static bool is_number(const ls_node *node) {
    return (node->kind == LS_NODE_INT || node->kind == LS_NODE_FLOAT) && isfinite(node->number);
}

double ls_as_number(ls_reader *reader, const ls_node *node, ls_range range, double fallback) {
    if (!node) return fallback;
    const double x = node->number;
    const struct {
        bool holds;
        const char *expected;
    } ranges[] = {[LS_ANY_FINITE] = {true, "a number"},
                  [LS_NOT_NEGATIVE] = {x >= 0, "a number that is not negative"},
                  [LS_POSITIVE] = {x > 0, "a positive number"},
                  [LS_FRACTION] = {x >= 0 && x < 1, "a number from 0 to below 1"}};
    if (is_number(node) && ranges[range].holds) return x;
    refuse_kind(reader, node, ranges[range].expected);
    return fallback;
}

size_t ls_as_count(ls_reader *reader, const ls_node *node, size_t least, size_t most, size_t fallback) {
    if (!node) return fallback;
    const double x = node->number;
    if (is_number(node) && x == floor(x) && x >= (double)least && x <= (double)most) return (size_t)x;
    char expected[80];
    if (most == LS_LARGEST_COUNT && x <= (double)most)
        snprintf(expected, sizeof expected, "a whole number of %zu or more", least);
    else
        snprintf(expected, sizeof expected, "a whole number from %zu to %zu", least, most);
    refuse_kind(reader, node, expected);
    return fallback;
}

const char *ls_as_text(ls_reader *reader, const ls_node *node, const char *fallback) {
    if (!node) return fallback;
    if (*node->text && node->kind != LS_NODE_PENDING && node->kind != LS_NODE_NULL) return node->text;
    refuse_kind(reader, node, "a name");
    return fallback;
}

size_t ls_as_choice(ls_reader *reader, const ls_node *node, const char *const *names, size_t count,
                    size_t fallback) {
    if (!node) return fallback;
    for (size_t i = 0; i < count; i++)
        if (strcmp(node->text, names[i]) == 0) return i;
    refuse_kind(reader, node, ls_phrase_list(names, count, "or").text);
    return fallback;
}

ls_section ls_section_open(ls_reader *reader, ls_node *node) {
    if (node && node->kind != LS_NODE_MAP) {
        refuse_kind(reader, node, "a map of keys");
        node = NULL;
    }
    return (ls_section){.reader = reader, .map = node};
}

bool ls_section_knows(const ls_section *section, const char *key) {
    for (size_t i = 0; i < section->known_count; i++)
        if (strcmp(section->known[i], key) == 0) return true;
    return false;
}

void ls_section_refuse_key(ls_section *section, const ls_node *entry) {
    ls_reader *reader = section->reader;
    if (reader->incomplete == section->map) { /* this may be the missing key, misspelt */
        reader->status = LS_OK;
        reader->incomplete = NULL;
    }
    const char *nearest = ls_nearest_name(entry->key, section->known, section->known_count);
    if (nearest)
        ls_refuse(reader, entry, "unknown key; did you mean '%s'?", nearest);
    else if (section->known_count > 12)
        ls_refuse(reader, entry, "unknown key; docs/config.md lists the keys");
    else
        ls_refuse(reader, entry, "unknown key; expected %s",
                  ls_phrase_list(section->known, section->known_count, "or").text);
}

void ls_section_close(ls_section *section) {
    if (!section->map) return;
    LS_EACH_CHILD(entry, section->map) {
        if (!ls_section_knows(section, entry->key)) ls_section_refuse_key(section, entry);
    }
}

ls_node *ls_key(ls_section *section, const char *key) {
    if (section->known_count < LS_SECTION_MAX_KEYS && !ls_section_knows(section, key))
        section->known[section->known_count++] = key;
    ls_node *node = ls_node_child(section->map, key);
    return node && node->kind != LS_NODE_NULL ? node : NULL;
}

ls_node *ls_required_key(ls_section *section, const char *key) {
    ls_node *node = ls_key(section, key);
    if (!node && section->map && section->reader->status == LS_OK) {
        ls_refuse(section->reader, section->map, "the key '%s' is missing", key);
        section->reader->incomplete = section->map;
    }
    return node;
}

ls_node *ls_incidental_key(ls_section *section, const char *key) {
    ls_node *node = ls_key(section, key);
    if (node) node->incidental = true;
    return node;
}

bool ls_read_flag(ls_section *section, const char *key, bool fallback) {
    const ls_node *node = ls_key(section, key);
    if (!node) return fallback;
    if (node->kind == LS_NODE_BOOL) return node->integer;
    refuse_kind(section->reader, node, "true or false");
    return fallback;
}

double ls_read_number(ls_section *section, const char *key, ls_range range, double fallback) {
    return ls_as_number(section->reader, ls_key(section, key), range, fallback);
}

size_t ls_read_count(ls_section *section, const char *key, size_t least, size_t most, size_t fallback) {
    return ls_as_count(section->reader, ls_key(section, key), least, most, fallback);
}

uint64_t ls_read_seed(ls_section *section) {
    const ls_node *node = ls_required_key(section, "seed");
    if (node && node->kind != LS_NODE_INT) refuse_kind(section->reader, node, "a whole number");
    return node ? (uint64_t)node->integer : 0;
}

#include "plan/reader.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

typedef struct ls_fault {
    const ls_node *node;
    const char *text;    /* NULL once a better explanation is found */
    const char *missing; /* the key that `node` lacks, if that is the fault */
    struct ls_fault *next;
} ls_fault;

ls_status ls_reader_status(const ls_reader *reader) {
    if (reader->status == LS_OK) return LS_OK;
    if (reader->status == LS_ERR_MEMORY) return ls_fail(LS_ERR_MEMORY, "out of memory reading the config");

    size_t count = 0, shown = 0;
    for (const ls_fault *fault = reader->faults; fault; fault = fault->next)
        count += fault->text != NULL;

    ls_text list = {0};
    if (count > 1) ls_text_printf(&list, "the config has %zu problems:", count);
    for (const ls_fault *fault = reader->faults; fault; fault = fault->next) {
        if (!fault->text) continue;
        if (shown && list.length + strlen(fault->text) > LS_ERROR_CAPACITY - 64) break;
        ls_text_printf(&list, "%s%s", count > 1 ? "\n  " : "", fault->text);
        shown++;
    }
    if (shown < count) ls_text_printf(&list, "\n  and %zu more", count - shown);

    ls_set_error("%s", ls_text_string(&list));
    ls_text_release(&list);
    return reader->status;
}

static size_t line_of(const ls_node *node) {
    return node ? node->place.line : 0;
}

/* An interpolation's copy of an entry shares the text of its key. */
static bool is_copy(const ls_node *node, const ls_node *other) {
    return node == other ||
           (other && node->key && node->key == other->key && line_of(node) == line_of(other));
}

/* Inserts the last error among the faults by its line, unless it repeats one. */
static void add_fault(ls_reader *reader, const ls_node *node, const char *missing, ls_status status) {
    if (reader->status == LS_OK || status == LS_ERR_MEMORY) reader->status = status;
    if (node) ls_prefix_node(node);

    const bool is_value = node && !ls_node_is_container(node);
    ls_fault **place = &reader->faults;
    for (ls_fault *other = reader->faults; other; other = other->next) {
        if (is_value && is_copy(node, other->node)) return;
        if (other->text && strcmp(other->text, ls_last_error()) == 0) return;
        if (line_of(other->node) <= line_of(node)) place = &other->next;
    }

    const char *text = ls_pool_format(reader->pool, "%s", ls_last_error());
    ls_fault *fault = text ? ls_pool_alloc(reader->pool, 1, sizeof *fault) : NULL;
    if (!fault) {
        reader->status = LS_ERR_MEMORY;
        return;
    }
    *fault = (ls_fault){.node = node, .text = text, .missing = missing, .next = *place};
    *place = fault;
}

void ls_reader_keep(ls_reader *reader, const ls_node *node, ls_status status) {
    if (status != LS_OK) add_fault(reader, node, NULL, status);
}

void *ls_reader_alloc(ls_reader *reader, size_t count, size_t size) {
    void *memory = ls_pool_alloc(reader->pool, count, size);
    if (!memory) ls_reader_keep(reader, NULL, LS_ERR_MEMORY);
    return memory;
}

void ls_remark_on(ls_reader *reader, ls_log_level level, const ls_node *node, const char *text) {
    ls_remark **end = &reader->remarks;
    while (*end) {
        const bool repeats = level == LS_LOG_NOTICE && strcmp((*end)->text, text) == 0;
        end = repeats ? &(*end)->repeat : &(*end)->next;
    }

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
    else if (node->kind == LS_NODE_STRING && ls_scalar_kind(node->text) != LS_NODE_STRING &&
             !node->place.line)
        ls_refuse(reader, node, "expected %s, but found %s, which in an override is text, as it is to Hydra",
                  expected, ls_node_quote(node).text);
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

static ls_fault *find_missing(const ls_section *section, const char *key) {
    for (ls_fault *fault = section->reader->faults; fault && key; fault = fault->next)
        if (fault->node == section->map && fault->missing && strcmp(fault->missing, key) == 0) return fault;
    return NULL;
}

bool ls_section_misses(const ls_section *section, const char *key) {
    return find_missing(section, key) != NULL;
}

/* A misspelt key also explains why the real one is missing, so that fault is dropped. */
void ls_section_refuse_key(ls_section *section, const ls_node *entry) {
    ls_reader *reader = section->reader;
    const char *nearest = ls_nearest_name(entry->key, section->known, section->known_count);
    ls_fault *misspelt = find_missing(section, nearest);
    if (misspelt) misspelt->text = NULL;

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
    if (!node && section->map)
        add_fault(section->reader, section->map, key, ls_fail(LS_ERR_INPUT, "the key '%s' is missing", key));
    return node;
}

ls_node *ls_incidental_key(ls_section *section, const char *key) {
    ls_node *node = ls_key(section, key);
    if (node) node->incidental = true;
    return node;
}

bool ls_key_is_null(ls_section *section, const char *key) {
    ls_node *node = ls_key(section, key) ? NULL : ls_node_child(section->map, key);
    if (node) node->null_counts = true;
    return node != NULL;
}

void ls_mark_default(ls_node *node, bool is_default) {
    if (node) node->is_default = is_default;
}

bool ls_read_flag(ls_section *section, const char *key, bool fallback) {
    ls_node *node = ls_key(section, key);
    if (node && node->kind != LS_NODE_BOOL) refuse_kind(section->reader, node, "true or false");
    const bool flag = node && node->kind == LS_NODE_BOOL ? node->integer : fallback;
    ls_mark_default(node, flag == fallback);
    return flag;
}

double ls_read_number(ls_section *section, const char *key, ls_range range, double fallback) {
    ls_node *node = ls_key(section, key);
    const double number = ls_as_number(section->reader, node, range, fallback);
    ls_mark_default(node, number == fallback);
    return number;
}

size_t ls_read_count(ls_section *section, const char *key, size_t least, size_t most, size_t fallback) {
    ls_node *node = ls_key(section, key);
    const size_t count = ls_as_count(section->reader, node, least, most, fallback);
    ls_mark_default(node, count == fallback);
    return count;
}

size_t ls_read_choice(ls_section *section, const char *key, const char *const *names, size_t count,
                      size_t fallback) {
    ls_node *node = ls_key(section, key);
    const size_t choice = ls_as_choice(section->reader, node, names, count, fallback);
    ls_mark_default(node, choice == fallback);
    return choice;
}

uint64_t ls_read_seed(ls_section *section) {
    const ls_node *node = ls_required_key(section, "seed");
    if (node && node->kind != LS_NODE_INT) refuse_kind(section->reader, node, "a whole number");
    return node ? (uint64_t)node->integer : 0;
}

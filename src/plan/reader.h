/* Reads typed values from a resolved config, and finds the keys that nobody asked for.
 *
 * No call here returns a failure. The reader collects them all, and reads give their fallback, so the code
 * of a section runs straight through. A key that is null counts as absent. */
#ifndef LS_PLAN_READER_H
#define LS_PLAN_READER_H

#include "config/tree.h"
#include "plan/opener.h"

/* Something to tell the user once the whole input has been accepted. */
typedef struct ls_remark {
    ls_log_level level;
    const char *subject; /* file, line and key */
    const char *text;
    struct ls_remark *next, *repeat; /* a repeat has the same text, and another subject */
} ls_remark;

typedef struct {
    ls_pool *pool;
    ls_model_opener opener;
    bool has_weights; /* the config is a checkpoint's, so the order of a tensor's values matters too */
    ls_remark *remarks;
    ls_status status; /* LS_OK until there is a fault */
    struct ls_fault *faults;
} ls_reader;

/* Makes the faults the last error, in the order of their lines, and returns the reader's status. */
ls_status ls_reader_status(const ls_reader *reader);

/* Unless `status` is LS_OK, keeps the last error as a fault of `node`. A value gets at most one fault. */
void ls_reader_keep(ls_reader *reader, const ls_node *node, ls_status status);
#define ls_refuse(reader, node, ...) ls_reader_keep((reader), (node), ls_fail(LS_ERR_INPUT, __VA_ARGS__))

/* Refuses values that disagree with each other. It does nothing after an earlier fault, since one of them
 * may then be only a fallback. */
#define ls_refuse_mismatch(reader, node, ...)                                                                \
    ((reader)->status == LS_OK ? ls_refuse((reader), (node), __VA_ARGS__) : (void)0)

/* A notice with the same text as an earlier one becomes a repeat of that. */
void ls_remark_on(ls_reader *reader, ls_log_level level, const ls_node *node, const char *text);

/* Zeroed memory in the reader's pool, or NULL after a fault. */
void *ls_reader_alloc(ls_reader *reader, size_t count, size_t size);

/* Values. A NULL node gives the fallback. */

typedef enum { LS_ANY_FINITE, LS_NOT_NEGATIVE, LS_POSITIVE, LS_FRACTION /* in [0, 1) */ } ls_range;

double ls_as_number(ls_reader *reader, const ls_node *node, ls_range range, double fallback);
size_t ls_as_count(ls_reader *reader, const ls_node *node, size_t least, size_t most, size_t fallback);
const char *ls_as_text(ls_reader *reader, const ls_node *node, const char *fallback);

/* The index of the node's text among names[count]. */
size_t ls_as_choice(ls_reader *reader, const ls_node *node, const char *const *names, size_t count,
                    size_t fallback);

/* Visits the items of a list, or a node that is no list as if it were the only item, or nothing for NULL. */
#define LS_EACH_ITEM(item, node)                                                                             \
    for (ls_node *item = (node) && (node)->kind == LS_NODE_LIST ? (node)->first : (node); item;              \
         item = item == (node) ? NULL : item->next)

static inline size_t ls_item_count(const ls_node *node) {
    return !node ? 0 : node->kind == LS_NODE_LIST ? node->count : 1;
}

/* Sections: maps whose keys we know. Open one, ask for every key that it may have, and close it. */

enum { LS_SECTION_MAX_KEYS = 160 };

typedef struct {
    ls_reader *reader;
    ls_node *map; /* NULL if the section is absent, and then nothing in it is required */
    const char *known[LS_SECTION_MAX_KEYS];
    size_t known_count;
} ls_section;

ls_section ls_section_open(ls_reader *reader, ls_node *node);

/* Refuses any key that was not asked for. */
void ls_section_close(ls_section *section);

void ls_section_refuse_key(ls_section *section, const ls_node *entry);
bool ls_section_misses(const ls_section *section, const char *key); /* it is required, and absent */
bool ls_section_knows(const ls_section *section, const char *key);

ls_node *ls_key(ls_section *section, const char *key);
ls_node *ls_required_key(ls_section *section, const char *key);

/* As ls_key(), for a key that cannot change the weights, or that only says when to stop. A run may resume
 * with another value of such an incidental key. */
ls_node *ls_incidental_key(ls_section *section, const char *key);

/* For a key whose null is not the same as its absence. */
bool ls_key_is_null(ls_section *section, const char *key);

/* Notes whether the node, which may be NULL, means the same as leaving it out. If so, it does not make the
 * run another one. */
void ls_mark_default(ls_node *node, bool is_default);

enum { LS_LARGEST_COUNT = 2000000000 };

/* These mark a value that equals the fallback as a default. So the fallback must be what an absent key
 * gives. */
size_t ls_read_choice(ls_section *section, const char *key, const char *const *names, size_t count,
                      size_t fallback);
bool ls_read_flag(ls_section *section, const char *key, bool fallback);
double ls_read_number(ls_section *section, const char *key, ls_range range, double fallback);
size_t ls_read_count(ls_section *section, const char *key, size_t least, size_t most, size_t fallback);

uint64_t ls_read_seed(ls_section *section);

#endif

/* A YAML document as a tree whose nodes know where they were written. */
#ifndef LS_CONFIG_TREE_H
#define LS_CONFIG_TREE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    LS_CONFIG_MAX_FILE_BYTES = 4 << 20,
    LS_CONFIG_MAX_DEPTH = 64,
    LS_CONFIG_MAX_ENTRIES = 4096,      /* in one list or map */
    LS_CONFIG_MAX_NODES = 250000,      /* with every alias and interpolation expanded */
    LS_CONFIG_MAX_TEXT_BYTES = 1 << 25 /* likewise */
};

typedef enum {
    LS_NODE_NULL,
    LS_NODE_BOOL,
    LS_NODE_INT,
    LS_NODE_FLOAT,
    LS_NODE_STRING,
    LS_NODE_LIST,
    LS_NODE_MAP,
    LS_NODE_PENDING /* an interpolation whose value is not known yet */
} ls_node_kind;

typedef struct {
    const char *source; /* a file, or an override as it was typed */
    size_t line;        /* from 1; 0 in an override */
} ls_place;

/* The line of a place in a file that is not text. Messages leave such a place out, for the reader of that
 * file to name it. */
#define LS_NO_LINE SIZE_MAX

typedef struct ls_node ls_node;
struct ls_node {
    ls_node_kind kind;
    ls_place place;
    const char *key;  /* NULL unless the parent is a map */
    const char *text; /* a scalar as it was written, so that nobelium is "No" as well as false; else "" */
    int64_t integer;  /* of an INT, or a BOOL's 0 or 1 */
    double number;    /* of an INT or FLOAT */
    ls_node *parent, *first, *last, *next;
    size_t count;
    bool referenced;            /* an alias or interpolation points at this node, or into it */
    const char *unexpanded;     /* the interpolation that it came from, if that drew on the environment */
    const char *unset_variable; /* of the environment, if that is why it is pending */

    /* Marks that the reader of a tree leaves on it. */
    bool incidental;  /* the node has no bearing on the result */
    bool is_unused;   /* nothing acts on it, or on anything in it */
    bool is_default;  /* it means what leaving it out would */
    bool null_counts; /* it is a null that means something else than leaving it out would */
    enum { LS_UNRESOLVED, LS_RESOLVING, LS_RESOLVED } progress;
};

/* Owns nodes and their text, and bounds how much of them a document can make. A zeroed one is empty. */
typedef struct {
    ls_pool pool;
    size_t node_count, text_bytes;
    bool is_lenient; /* loads as old nequip did: a repeated key wins, and Python's tags are passed over */
} ls_tree;

#define LS_EACH_CHILD(child, node) for (ls_node *child = (node)->first; child; child = child->next)

/* These two record "PLACE: MESSAGE" and "PLACE: PATH: MESSAGE", and give LS_ERR_INPUT. */
#define ls_fail_at(place, ...) (ls_set_error(__VA_ARGS__), ls_prefix_place(place), LS_ERR_INPUT)
#define ls_fail_on(node, ...) (ls_set_error(__VA_ARGS__), ls_prefix_node(node), LS_ERR_INPUT)
void ls_prefix_place(ls_place place);
void ls_prefix_node(const ls_node *node);

/* Returns `status`. If that is a failure, puts the node's place and path before its message. */
static inline ls_status ls_blame(const ls_node *node, ls_status status) {
    if (status != LS_OK) ls_prefix_node(node);
    return status;
}

/* A short text that is returned by value, for messages. */
typedef struct {
    char text[512];
} ls_phrase;

ls_phrase ls_place_name(ls_place place);      /* run.yaml:12 */
ls_phrase ls_node_path(const ls_node *node);  /* data.transforms.1.r_max */
ls_phrase ls_node_quote(const ls_node *node); /* 'abc', or a list */

/* "a, b or c", for the conjunction "or". A list that is too long is cut. */
ls_phrase ls_phrase_list(const char *const *names, size_t count, const char *conjunction);

/* "; did you mean 'KEY'?" for the key of `map` that is nearest to `word`, or "" if none is close. */
ls_phrase ls_node_suggest(const ls_node *map, const char *word);

ls_status ls_tree_text(ls_tree *tree, ls_place place, const char *bytes, size_t length, const char **out);
ls_status ls_node_create(ls_tree *tree, ls_node_kind kind, ls_place place, ls_node **out);

/* A scalar whose kind follows from its text, by OmegaConf's rules. A quoted one is a string. */
ls_status ls_node_scalar(ls_tree *tree, ls_place place, const char *bytes, size_t length, bool quoted,
                         ls_node **out);
ls_status ls_node_number(ls_tree *tree, ls_place place, double value, ls_node **out);

/* The kind that `text` has when it is not quoted. */
ls_node_kind ls_scalar_kind(const char *text);

/* A deep copy with no parent. It shares the original's text. */
ls_status ls_node_copy(ls_tree *tree, const ls_node *node, ls_node **out);

/* Appends a node that has no parent. `key` is NULL in a list; in a map it is new, and outlives the node. */
ls_status ls_node_append(ls_node *parent, const char *key, ls_node *child);
void ls_node_remove(ls_node *node);

/* Moves the value of `value`, which has no parent, into `node`, which keeps its key and place. */
void ls_node_assign(ls_node *node, ls_node *value);

/* As ls_node_assign(), but a map is merged into a map, and ??? replaces nothing. Uses `value` up. */
ls_status ls_node_merge(ls_node *node, ls_node *value);

/* The child at this position, or NULL. */
ls_node *ls_node_item(const ls_node *node, size_t index);

/* A map's entry by key, or a list's by its index in decimal. NULL if there is none, or `node` is NULL. */
ls_node *ls_node_child(const ls_node *node, const char *name);

static inline bool ls_node_is_container(const ls_node *node) {
    return node->kind == LS_NODE_LIST || node->kind == LS_NODE_MAP;
}

/* Whether the values are the same, with 4 the same as 4.0, and a map's keys in any order. */
bool ls_node_equal(const ls_node *a, const ls_node *b);

void ls_node_mark_referenced(ls_node *node);

#endif

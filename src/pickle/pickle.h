/* Python's pickles, protocols 2 to 5, read as inert records. Nothing is imported or called: a call becomes a
 * record of the name and its arguments. */
#ifndef LS_PICKLE_PICKLE_H
#define LS_PICKLE_PICKLE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

enum {
    LS_PICKLE_MAX_BYTES = 64 << 20,
    LS_PICKLE_MAX_OPCODES = 2000000,
    LS_PICKLE_MAX_ENTRIES = 16384, /* in one dict */
};

typedef enum {
    LS_PICKLED_NONE,
    LS_PICKLED_BOOL,
    LS_PICKLED_INT,
    LS_PICKLED_FLOAT,
    LS_PICKLED_TEXT,
    LS_PICKLED_LIST, /* or a tuple, or a set */
    LS_PICKLED_DICT,
    LS_PICKLED_NAME,   /* of a class or function */
    LS_PICKLED_OBJECT, /* what calling a name would have made */
    LS_PICKLED_STORED, /* a persistent id, in `arguments` */
    LS_PICKLED_OPAQUE, /* bytes, or an integer beyond 64 bits */
} ls_pickled_kind;

/* Records may be shared, and may contain themselves: whoever walks them must bound the walk. */
typedef struct ls_pickled ls_pickled;
struct ls_pickled {
    ls_pickled_kind kind;
    int64_t integer;  /* of an INT or BOOL */
    double number;    /* of those, or a FLOAT */
    const char *text; /* a TEXT, or MODULE.NAME of a NAME or OBJECT; else "". Control characters read as ? */
    const unsigned char *bytes; /* of a TEXT or of bytes, as they stand in the pickle itself */
    size_t size;
    const ls_pickled *arguments, *state;
    ls_pickled **items; /* in a DICT or OBJECT, keys and values by turns */
    size_t count, capacity;
};

/* The records live in `pool`. A name that `is_expected` turns down is refused, like any fault, as
 * LS_ERR_INPUT. */
ls_status ls_pickle_read(ls_pool *pool, const void *bytes, size_t size, bool (*is_expected)(const char *name),
                         const ls_pickled **out);

/* The same for the first of several that lie end to end. It moves *bytes past that one. */
ls_status ls_pickle_read_next(ls_pool *pool, const unsigned char **bytes, const unsigned char *end,
                              bool (*is_expected)(const char *name), const ls_pickled **out);

/* Python's bytes, which protocol 2 spells as a call of _codecs.encode. They lie in the pickle or the pool. */
ls_status ls_pickled_bytes(ls_pool *pool, const ls_pickled *record, const unsigned char **bytes,
                           size_t *size);

/* These accept NULL, and give NULL, 0, "" or NaN for what is not there or is of another kind. */
size_t ls_pickled_length(const ls_pickled *list);
const ls_pickled *ls_pickled_item(const ls_pickled *list, size_t index);
size_t ls_pickled_entries(const ls_pickled *dict);
const ls_pickled *ls_pickled_get(const ls_pickled *dict, const char *key);
const char *ls_pickled_text(const ls_pickled *record);
double ls_pickled_number(const ls_pickled *record);

/* SIZE_MAX unless it is an integer, and not negative. */
size_t ls_pickled_size(const ls_pickled *record);

/* For an index below ls_pickled_entries(). */
static inline const char *ls_pickled_key(const ls_pickled *dict, size_t index) {
    return dict->items[2 * index]->text;
}

static inline const ls_pickled *ls_pickled_value(const ls_pickled *dict, size_t index) {
    return dict->items[2 * index + 1];
}

#endif

/* Text from a user's file as JSON, which takes only UTF-8. */
#ifndef LS_DATA_JSON_TEXT_H
#define LS_DATA_JSON_TEXT_H

#include <jansson.h>

#include "data/span.h"

/* Other bytes are spelt as a message would show them. NULL if memory runs out. */
static inline json_t *ls_json_text(const char *text) {
    json_t *value = json_string(text);
    return value ? value : json_string(ls_show(ls_span_of(text)).text);
}

#endif

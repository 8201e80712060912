#include "config/inline.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

typedef struct {
    ls_tree *tree;
    ls_place place;
    const char *at;
} scanner;

const char *ls_interpolation_end(const char *open) {
    size_t depth = 0;
    for (const char *at = open + 1; *at; at++) {
        const bool opens_quote = (*at == '\'' || *at == '"') && strchr(":,[ ", at[-1]);
        if (opens_quote && !(at = strchr(at + 1, *at))) return NULL;
        if (*at == '{') depth++;
        if (*at == '}' && --depth == 0) return at;
    }
    return NULL;
}

static void skip_spaces(scanner *s) {
    s->at += strspn(s->at, " \t");
}

static ls_status fail_expecting(const scanner *s, const char *what) {
    if (!*s->at) return ls_fail_at(s->place, "expected %s before the end", what);
    return ls_fail_at(s->place, "expected %s, but found \"%.40s\"", what, s->at);
}

static ls_status read_quoted(scanner *s, ls_node **out) {
    const char quote = *s->at++;
    ls_text text = {0};
    for (; *s->at && *s->at != quote; s->at++) {
        if (s->at[0] == '\\' && s->at[1] == quote) s->at++;
        ls_text_append(&text, s->at, 1);
    }

    ls_status status = *s->at ? ls_text_status(&text) : fail_expecting(s, "a closing quote");
    if (status == LS_OK) {
        s->at++;
        status = ls_node_scalar(s->tree, s->place, ls_text_string(&text), text.length, true, out);
    }
    ls_text_release(&text);
    return status;
}

/* Skips digits, which may have single underscores between them. */
static const char *after_digits(const char *at) {
    while (*at >= '0' && *at <= '9')
        at += 1 + (at[1] == '_' && at[2] >= '0' && at[2] <= '9');
    return at;
}

/* Whether it is a decimal number with no sign. A whole part that starts with 0 has no other digit. */
static bool is_decimal(const char *text) {
    const char *at = *text == '0' ? text + 1 : after_digits(text);
    bool has_digits = at > text;
    if (*at == '.') {
        has_digits |= after_digits(at + 1) > at + 1;
        at = after_digits(at + 1);
    }

    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        at = after_digits(exponent);
        has_digits &= at > exponent;
    }
    return has_digits && !*at;
}

/* Hydra and OmegaConf do not read unquoted values as YAML does: 010, 0x10, no and .inf are text, and inf
 * is a number. */
static ls_status make_unquoted(scanner *s, const char *bytes, size_t length, ls_node **out) {
    LS_CHECK(ls_node_scalar(s->tree, s->place, bytes, length, false, out));
    ls_node *node = *out;
    const char *text = node->text, *magnitude = text + (*text == '+' || *text == '-');
    if (is_decimal(magnitude) || !*text || strcmp(text, "~") == 0) return LS_OK;

    node->kind = LS_NODE_STRING;
    node->integer = strcasecmp(text, "true") == 0;
    node->number = 0;
    if (node->integer || strcasecmp(text, "false") == 0) {
        node->kind = LS_NODE_BOOL;
        if (ls_scalar_kind(text) != LS_NODE_BOOL) node->text = node->integer ? "true" : "false";
    } else if (strcasecmp(text, "null") == 0) {
        node->kind = LS_NODE_NULL;
    } else if (strcasecmp(magnitude, "inf") == 0 || strcasecmp(magnitude, "nan") == 0) {
        node->kind = LS_NODE_FLOAT;
        node->number = strtod(text, NULL);
    }
    return LS_OK;
}

/* A scalar that ends before any of `stops`. */
static ls_status read_scalar(scanner *s, const char *stops, ls_node **out) {
    skip_spaces(s);
    if (*s->at == '\'' || *s->at == '"') return read_quoted(s, out);

    ls_text text = {0};
    size_t kept = 0; /* without the spaces at the end */
    ls_status status = LS_OK;

    while (*s->at && !strchr(stops, *s->at)) {
        const bool is_escape = *s->at == '\\' && s->at[1] && strchr(" ,:=()[]{}", s->at[1]);
        s->at += is_escape;
        const char *last = strncmp(s->at, "${", 2) == 0 ? ls_interpolation_end(s->at) : s->at;
        if (!last) LS_TRY(ls_fail_at(s->place, "\"%.40s\" has no closing '}'", s->at));

        ls_text_append(&text, s->at, (size_t)(last + 1 - s->at));
        if (is_escape || *last != ' ') kept = text.length;
        s->at = last + 1;
    }

    LS_TRY(ls_text_status(&text));
    status = make_unquoted(s, ls_text_string(&text), kept, out);
done:
    ls_text_release(&text);
    return status;
}

static ls_status read_entries(scanner *s, char close, size_t depth, ls_node **out);

static ls_status read_value(scanner *s, size_t depth, ls_node **out) {
    skip_spaces(s);
    if (*s->at != '[' && *s->at != '{') return read_scalar(s, depth ? ",]}" : ",", out);

    const char close = *s->at++ == '[' ? ']' : '}';
    LS_CHECK(read_entries(s, close, depth + 1, out));
    s->at++;
    return LS_OK;
}

/* A map if `close` is '}', else a list. Stops on `close`. */
static ls_status read_entries(scanner *s, char close, size_t depth, ls_node **out) {
    if (depth > LS_CONFIG_MAX_DEPTH)
        return ls_fail_at(s->place, "nested more than %d levels deep", LS_CONFIG_MAX_DEPTH);

    LS_CHECK(ls_node_create(s->tree, close == '}' ? LS_NODE_MAP : LS_NODE_LIST, s->place, out));
    for (skip_spaces(s); *s->at != close; skip_spaces(s)) {
        ls_node *key = NULL, *value = NULL;
        if (close == '}') {
            LS_CHECK(read_scalar(s, ":,}", &key));
            skip_spaces(s);
            if (*s->at != ':') return fail_expecting(s, "':' after a key");
            s->at++;
        }

        LS_CHECK(read_value(s, depth, &value));
        LS_CHECK(ls_node_append(*out, key ? key->text : NULL, value));

        skip_spaces(s);
        if (*s->at == close) break;
        if (*s->at != ',')
            return fail_expecting(s, close == '}' ? "',' or '}'" : close ? "',' or ']'" : "','");
        s->at++;
    }
    return LS_OK;
}

ls_status ls_inline_values(ls_tree *tree, ls_place place, const char *text, ls_node **list) {
    scanner s = {tree, place, text};
    return read_entries(&s, '\0', 0, list);
}

ls_status ls_inline_path(ls_tree *tree, ls_place place, const char *text, ls_node **list) {
    LS_CHECK(ls_node_create(tree, LS_NODE_LIST, place, list));
    for (const char *at = text;;) {
        const bool bracketed = *at == '[';
        at += bracketed;
        const size_t length = strcspn(at, ".[]");
        if (!length || bracketed != (at[length] == ']') || (*list)->count == LS_CONFIG_MAX_DEPTH)
            return ls_fail_at(place, "'%s' is not a key such as a.b, a.0 or a[0]", text);

        ls_node *name = NULL;
        LS_CHECK(ls_node_scalar(tree, place, at, length, true, &name));
        LS_CHECK(ls_node_append(*list, NULL, name));

        at += length + bracketed;
        if (!*at) return LS_OK;
        at += *at == '.';
    }
}

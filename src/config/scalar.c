/* What a plain scalar means: YAML 1.1 as OmegaConf reads it, where 1e-3 is a number.
 * Base-60 numbers stay text, since in a config they are always times such as 10:00:00:00. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "config/tree.h"

enum { LONGEST_NUMBER = 127 };

static const char DIGITS[] = "0123456789";

static const char *after_sign(const char *text) {
    return text + (*text == '-' || *text == '+');
}

/* Decimal, 0x hexadecimal, or octal with a leading 0. */
static bool read_integer(const char *text, int64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 0);
    return !*end && !errno;
}

static bool read_float(const char *text, double *value) {
    const char *digits = after_sign(text);
    const bool has_point_or_exponent = digits[strspn(digits, DIGITS)] != '\0';
    if (digits[strspn(digits, "0123456789.eE+-")] || (!has_point_or_exponent && *digits == '0')) return false;

    char *end = NULL;
    *value = strtod(text, &end);
    return !*end;
}

static ls_node_kind read_number(const char *text, ls_node *node) {
    const char first = *after_sign(text);
    if (!first || !strchr("0123456789.", first) || strlen(text) > LONGEST_NUMBER) return LS_NODE_STRING;

    /* Underscores between digits mean nothing. */
    char bare[LONGEST_NUMBER + 1] = "";
    for (char *to = bare; *text; text++)
        if (*text != '_') *to++ = *text;

    if (read_integer(bare, &node->integer)) {
        node->number = (double)node->integer;
        return LS_NODE_INT;
    }
    return read_float(bare, &node->number) ? LS_NODE_FLOAT : LS_NODE_STRING;
}

static ls_node_kind read_plain(const char *text, ls_node *node) {
    if (!*text || ls_is_among(text, " ~ null Null NULL ")) return LS_NODE_NULL;

    node->integer = ls_is_among(text, " true True TRUE yes Yes YES on On ON ");
    if (node->integer || ls_is_among(text, " false False FALSE no No NO off Off OFF ")) return LS_NODE_BOOL;

    if (ls_is_among(after_sign(text), " .inf .Inf .INF ")) {
        node->number = *text == '-' ? -INFINITY : INFINITY;
        return LS_NODE_FLOAT;
    }
    if (ls_is_among(text, " .nan .NaN .NAN ")) {
        node->number = NAN;
        return LS_NODE_FLOAT;
    }

    return read_number(text, node);
}

ls_node_kind ls_scalar_kind(const char *text) {
    ls_node unused;
    return read_plain(text, &unused);
}

ls_status ls_node_scalar(ls_tree *tree, ls_place place, const char *bytes, size_t length, bool quoted,
                         ls_node **out) {
    LS_CHECK(ls_node_create(tree, LS_NODE_STRING, place, out));
    LS_CHECK(ls_tree_text(tree, place, bytes, length, &(*out)->text));
    if (!quoted) (*out)->kind = read_plain((*out)->text, *out);
    return LS_OK;
}

ls_status ls_node_number(ls_tree *tree, ls_place place, double value, ls_node **out) {
    ls_text text = {0};
    ls_status status = LS_OK;
    ls_text_number(&text, value);
    LS_TRY(ls_text_status(&text));

    LS_TRY(ls_node_scalar(tree, place, text.bytes, text.length, true, out));
    (*out)->kind = LS_NODE_FLOAT;
    (*out)->number = value;
done:
    ls_text_release(&text);
    return status;
}

/* From a tree to YAML, through libyaml's emitter. */
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <yaml.h>

#include "config/config.h"
#include "config/secrets.h"

static int collect(void *text, unsigned char *bytes, size_t size) {
    ls_text_append(text, (const char *)bytes, size);
    return 1;
}

/* YAML 1.1 wants a point in every float. */
static void spell_float(double value, ls_text *text) {
    if (!isfinite(value)) {
        ls_text_printf(text, "%s", isnan(value) ? ".nan" : value < 0 ? "-.inf" : ".inf");
        return;
    }

    ls_text digits = {0};
    ls_text_number(&digits, value);
    const char *all = ls_text_string(&digits);
    const size_t before_exponent = strcspn(all, "e");
    ls_text_printf(text, "%.*s%s%s", (int)before_exponent, all, strchr(all, '.') ? "" : ".0",
                   all + before_exponent);

    text->out_of_memory |= digits.out_of_memory;
    ls_text_release(&digits);
}

/* Escapes each "${", with the backslashes before it. */
static void spell_string(const char *string, ls_text *text) {
    for (const char *at = string; *at;) {
        const size_t slashes = strspn(at, "\\"), length = slashes + (at[slashes] != '\0');
        if (strncmp(at + slashes, "${", 2) == 0) ls_text_printf(text, "%.*s\\", (int)slashes, at);
        ls_text_append(text, at, length);
        at += length;
    }
}

static bool emit_text(yaml_emitter_t *emitter, const char *text, bool is_string) {
    /* Other readers take 10:00:00 for a number in base 60. */
    const bool quoted =
        is_string && (ls_scalar_kind(text) != LS_NODE_STRING || isdigit((unsigned char)*text));
    yaml_event_t event;
    return yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                        quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE) &&
           yaml_emitter_emit(emitter, &event);
}

static bool emit_scalar(yaml_emitter_t *emitter, const ls_node *node) {
    ls_text text = {0};
    if (node->kind == LS_NODE_FLOAT)
        spell_float(node->number, &text);
    else if (node->kind == LS_NODE_STRING)
        spell_string(node->text, &text);
    else
        ls_text_printf(&text, "%s", node->kind == LS_NODE_NULL ? "null" : node->text);

    const bool emitted =
        !text.out_of_memory && emit_text(emitter, ls_text_string(&text), node->kind == LS_NODE_STRING);
    ls_text_release(&text);
    return emitted;
}

static yaml_sequence_style_t list_style(const ls_node *list) {
    LS_EACH_CHILD(item, list) {
        if (ls_node_is_container(item)) return YAML_BLOCK_SEQUENCE_STYLE;
    }
    return YAML_FLOW_SEQUENCE_STYLE;
}

static bool emit_node(yaml_emitter_t *emitter, const ls_node *node) {
    const char *stand_in = ls_secret_stand_in(node);
    if (stand_in) return emit_text(emitter, stand_in, true);
    if (!ls_node_is_container(node)) return emit_scalar(emitter, node);

    const bool is_map = node->kind == LS_NODE_MAP;
    yaml_event_t event;
    const bool started =
        is_map ? yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE)
               : yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, list_style(node));
    if (!started || !yaml_emitter_emit(emitter, &event)) return false;

    LS_EACH_CHILD(child, node) {
        if (is_map && !emit_text(emitter, child->key, ls_scalar_kind(child->key) != LS_NODE_INT))
            return false;
        if (!emit_node(emitter, child)) return false;
    }

    return (is_map ? yaml_mapping_end_event_initialize(&event)
                   : yaml_sequence_end_event_initialize(&event)) &&
           yaml_emitter_emit(emitter, &event);
}

ls_status ls_config_write(const ls_node *root, ls_text *text) {
    yaml_emitter_t emitter;
    if (!yaml_emitter_initialize(&emitter)) return ls_fail(LS_ERR_MEMORY, "out of memory writing the config");
    yaml_emitter_set_output(&emitter, collect, text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);

    yaml_event_t event;
    const bool written = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
                         yaml_emitter_emit(&emitter, &event) &&
                         yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
                         yaml_emitter_emit(&emitter, &event) && emit_node(&emitter, root) &&
                         yaml_document_end_event_initialize(&event, 1) &&
                         yaml_emitter_emit(&emitter, &event) && yaml_emitter_flush(&emitter);

    yaml_emitter_delete(&emitter);
    if (!written)
        return ls_fail(LS_ERR_INPUT, "cannot write the config as YAML: it holds text that is not UTF-8");
    return ls_text_status(text);
}

static void write_word(const char *word, bool is_string, ls_text *text) {
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./";
    if (!is_string || (!word[strspn(word, PLAIN)] && ls_scalar_kind(word) == LS_NODE_STRING)) {
        ls_text_printf(text, "%s", word);
        return;
    }

    ls_text_append(text, "\"", 1);
    for (const char *at = word; *at; at++) {
        if ((unsigned char)*at < ' ')
            ls_text_printf(text, "\\x%02x", (unsigned)*at);
        else
            ls_text_printf(text, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    ls_text_append(text, "\"", 1);
}

void ls_config_write_inline(const ls_node *node, ls_text *text) {
    const char *stand_in = ls_secret_stand_in(node);
    if (stand_in) {
        write_word(stand_in, true, text);
        return;
    }

    if (!ls_node_is_container(node)) {
        write_word(node->kind == LS_NODE_NULL ? "null" : node->text, node->kind == LS_NODE_STRING, text);
        return;
    }

    ls_text_append(text, node->kind == LS_NODE_MAP ? "{" : "[", 1);
    LS_EACH_CHILD(child, node) {
        if (child->key) write_word(child->key, ls_scalar_kind(child->key) != LS_NODE_INT, text);
        if (child->key) ls_text_append(text, ": ", 2);
        ls_config_write_inline(child, text);
        if (child->next) ls_text_append(text, ", ", 2);
    }
    ls_text_append(text, node->kind == LS_NODE_MAP ? "}" : "]", 1);
}

void ls_config_write_text(const char *string, ls_text *text) {
    ls_text escaped = {0};
    spell_string(string, &escaped);
    write_word(ls_text_string(&escaped), true, text);
    text->out_of_memory |= escaped.out_of_memory;
    ls_text_release(&escaped);
}

/* From libyaml's events to a tree. */
#include <string.h>
#include <yaml.h>

#include "base/file.h"
#include "config/config.h"

typedef struct {
    ls_tree *tree;
    const char *path, *bytes;
    yaml_parser_t parser;
    yaml_event_t event;
    struct anchor {
        const char *name;
        ls_node *node;
    } * anchors;
    size_t anchor_count, anchor_capacity;
} loader;

static ls_place here(const loader *l) {
    return (ls_place){l->path, l->event.start_mark.line + 1};
}

#define NO_BREAK_SPACE "\xc2\xa0"
#define RETYPE_SPACE "a no-break space, as text from a web page or PDF has: type a plain one"

/* Names an invisible mistake in a line, such as an editor or a copy from a web page leaves, which
 * libyaml's message would not explain. NULL if there is none. */
static const char *hidden_cause(const loader *l, size_t line) {
    const char *start = l->bytes;
    for (; line > 0 && *start; line--) {
        start += strcspn(start, "\n");
        start += *start != '\0';
    }

    if (start[strspn(start, " -")] == '\t') return "a tab in its indentation, where YAML takes only spaces";
    if (ls_starts_with(start, "```")) return "the ``` of Markdown: delete it";
    return memmem(start, strcspn(start, "#\n"), NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) ? RETYPE_SPACE : NULL;
}

static ls_status fail_decoding(const loader *l) {
    ls_place place = {l->path, 1};
    for (size_t i = 0; i < l->parser.problem_offset; i++)
        place.line += l->bytes[i] == '\n';
    return ls_fail_at(place, "not valid YAML: %s; it must be plain text, saved as UTF-8", l->parser.problem);
}

static ls_status fail_parsing(const loader *l) {
    const yaml_parser_t *parser = &l->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return ls_fail(LS_ERR_MEMORY, "out of memory reading %s", l->path);
    if (parser->error == YAML_READER_ERROR) return fail_decoding(l);

    const size_t suspects[] = {parser->problem_mark.line, parser->context_mark.line};
    for (size_t i = 0; i < (parser->context ? 2 : 1); i++) {
        const char *cause = hidden_cause(l, suspects[i]);
        if (cause)
            return ls_fail_at(((ls_place){l->path, suspects[i] + 1}), "not valid YAML: the line has %s",
                              cause);
    }

    const ls_place place = {l->path, parser->problem_mark.line + 1};
    if (!parser->context) return ls_fail_at(place, "not valid YAML: %s", parser->problem);
    return ls_fail_at(place, "not valid YAML: %s %s that starts on line %zu", parser->problem,
                      parser->context, parser->context_mark.line + 1);
}

static ls_status advance(loader *l) {
    yaml_event_delete(&l->event);
    return yaml_parser_parse(&l->parser, &l->event) ? LS_OK : fail_parsing(l);
}

static ls_status copy_string(loader *l, const yaml_char_t *string, const char **out) {
    return ls_tree_text(l->tree, here(l), (const char *)string, strlen((const char *)string), out);
}

static ls_status add_anchor(loader *l, const char *name, ls_node *node) {
    if (l->anchor_count == LS_CONFIG_MAX_ENTRIES)
        return ls_fail_at(node->place, "more than %d anchors", LS_CONFIG_MAX_ENTRIES);
    LS_CHECK(LS_RESERVE(l->anchors, l->anchor_capacity, l->anchor_count + 1));
    l->anchors[l->anchor_count++] = (struct anchor){name, node};
    return LS_OK;
}

/* An anchor counts only once its node is complete, so no node can contain itself. */
static ls_status read_alias(loader *l, ls_node **out) {
    const char *name = (const char *)l->event.data.alias.anchor;
    for (size_t i = l->anchor_count; i-- > 0;) {
        if (strcmp(l->anchors[i].name, name) != 0) continue;

        LS_CHECK(ls_node_copy(l->tree, l->anchors[i].node, out));
        (*out)->place = here(l);
        (*out)->referenced = false;
        ls_node_mark_referenced(l->anchors[i].node);
        return LS_OK;
    }
    return ls_fail_at(here(l), "the alias *%s has no complete anchor &%s before it", name, name);
}

static ls_status check_tag(const loader *l, const yaml_char_t *tag) {
    static const char *const plain[] = {YAML_STR_TAG,  YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG,
                                        YAML_NULL_TAG, YAML_SEQ_TAG, YAML_MAP_TAG};
    if (!tag || (l->tree->is_lenient && strstr((const char *)tag, ":python/"))) return LS_OK;

    for (size_t i = 0; i < LS_COUNT(plain); i++)
        if (strcmp((const char *)tag, plain[i]) == 0) return LS_OK;
    return ls_fail_at(here(l), "the YAML tag '%s' is not supported", (const char *)tag);
}

static ls_status read_scalar(loader *l, ls_node **out) {
    const char *tag = (const char *)l->event.data.scalar.tag;
    const bool quoted =
        tag ? strcmp(tag, YAML_STR_TAG) == 0 : l->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    return ls_node_scalar(l->tree, here(l), (const char *)l->event.data.scalar.value,
                          l->event.data.scalar.length, quoted, out);
}

/* Adds the entries of `source`, a map or a list of maps, that `map` lacks. */
static ls_status merge(ls_node *map, ls_node *source) {
    if (source->kind == LS_NODE_LIST) {
        LS_EACH_CHILD(item, source) LS_CHECK(merge(map, item));
        return LS_OK;
    }

    if (source->kind != LS_NODE_MAP)
        return ls_fail_at(source->place, "'<<' merges maps, but found %s", ls_node_quote(source).text);

    while (source->first) {
        ls_node *entry = source->first;
        ls_node_remove(entry);
        if (!ls_node_child(map, entry->key)) LS_CHECK(ls_node_append(map, entry->key, entry));
    }
    return LS_OK;
}

static ls_status read_node(loader *l, size_t depth, ls_node **out);

static ls_status read_list(loader *l, size_t depth, ls_node *list) {
    for (;;) {
        LS_CHECK(advance(l));
        if (l->event.type == YAML_SEQUENCE_END_EVENT) return LS_OK;
        ls_node *item = NULL;
        LS_CHECK(read_node(l, depth + 1, &item));
        LS_CHECK(ls_node_append(list, NULL, item));
    }
}

static ls_status check_key(const ls_node *key) {
    if (ls_node_is_container(key))
        return ls_fail_at(key->place, "a key must be a word or number, not %s", ls_node_quote(key).text);
    /* YAML would take a no-break space for part of the key, and so move the key out of its section. */
    if (ls_starts_with(key->text, NO_BREAK_SPACE))
        return ls_fail_at(key->place, "the line is indented with " RETYPE_SPACE);
    return LS_OK;
}

static ls_status read_map(loader *l, size_t depth, ls_node *map) {
    for (;;) {
        LS_CHECK(advance(l));
        if (l->event.type == YAML_MAPPING_END_EVENT) break;

        ls_node *key = NULL, *value = NULL;
        LS_CHECK(read_node(l, depth + 1, &key));
        LS_CHECK(check_key(key));
        LS_CHECK(advance(l));
        LS_CHECK(read_node(l, depth + 1, &value));
        value->place = key->place;

        ls_node *twin = l->tree->is_lenient ? ls_node_child(map, key->text) : NULL;
        if (twin) ls_node_remove(twin);
        LS_CHECK(ls_node_append(map, key->text, value));
    }

    ls_node *merged = ls_node_child(map, "<<"), *copy = NULL;
    if (!merged) return LS_OK;
    ls_node_remove(merged);
    LS_CHECK(ls_node_copy(l->tree, merged, &copy)); /* merging empties it, and it may hold an anchor */
    return merge(map, copy);
}

/* Reads the node that starts at the current event, and stops on its last event. */
static ls_status read_node(loader *l, size_t depth, ls_node **out) {
    if (depth > LS_CONFIG_MAX_DEPTH)
        return ls_fail_at(here(l), "nested more than %d levels deep", LS_CONFIG_MAX_DEPTH);
    if (l->event.type == YAML_ALIAS_EVENT) return read_alias(l, out);

    /* The events that start a scalar, a list and a map all begin with these two members. */
    const char *anchor = NULL;
    if (l->event.data.scalar.anchor) LS_CHECK(copy_string(l, l->event.data.scalar.anchor, &anchor));
    LS_CHECK(check_tag(l, l->event.data.scalar.tag));

    if (l->event.type == YAML_SCALAR_EVENT) {
        LS_CHECK(read_scalar(l, out));
    } else {
        const bool is_map = l->event.type == YAML_MAPPING_START_EVENT;
        LS_CHECK(ls_node_create(l->tree, is_map ? LS_NODE_MAP : LS_NODE_LIST, here(l), out));
        LS_CHECK(is_map ? read_map(l, depth, *out) : read_list(l, depth, *out));
    }
    return anchor ? add_anchor(l, anchor, *out) : LS_OK;
}

static ls_status read_document(loader *l, ls_node **root) {
    LS_CHECK(advance(l)); /* the stream's start */
    LS_CHECK(advance(l));
    if (l->event.type == YAML_STREAM_END_EVENT)
        return ls_fail(LS_ERR_INPUT, "%s: the config is empty", l->path);

    LS_CHECK(advance(l));
    LS_CHECK(read_node(l, 0, root));
    if ((*root)->kind != LS_NODE_MAP)
        return ls_fail_at((*root)->place, "not a config: expected lines of the form 'key: value'");

    LS_CHECK(advance(l)); /* the document's end */
    LS_CHECK(advance(l));
    if (l->event.type != YAML_STREAM_END_EVENT)
        return ls_fail_at(here(l), "a second YAML document starts here, but a config is one document");
    return LS_OK;
}

ls_status ls_config_parse(ls_tree *tree, const char *name, const char *bytes, size_t size, ls_node **root) {
    loader l = {.tree = tree, .bytes = bytes};
    if (size > LS_CONFIG_MAX_FILE_BYTES)
        return ls_fail(LS_ERR_INPUT, "%s is larger than the limit of %d bytes", name,
                       LS_CONFIG_MAX_FILE_BYTES);

    LS_CHECK(ls_tree_text(tree, (ls_place){name, 1}, name, strlen(name), &l.path));
    if (!yaml_parser_initialize(&l.parser)) return ls_fail(LS_ERR_MEMORY, "out of memory reading %s", name);
    yaml_parser_set_input_string(&l.parser, (const unsigned char *)bytes, size);

    const ls_status status = read_document(&l, root);
    yaml_event_delete(&l.event);
    yaml_parser_delete(&l.parser);
    free(l.anchors);
    return status;
}

ls_status ls_config_load(ls_tree *tree, const char *path, ls_node **root) {
    char *bytes = NULL;
    size_t size = 0;
    LS_CHECK(ls_file_read(path, LS_CONFIG_MAX_FILE_BYTES, &bytes, &size));
    const ls_status status = ls_config_parse(tree, path, bytes, size, root);
    free(bytes);
    return status;
}

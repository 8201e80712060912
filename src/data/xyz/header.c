#include "data/xyz/header.h"

#include "base/memory.h"

static char closing_of(char opening) {
    switch (opening) {
    case '"': return '"';
    case '\'': return '\'';
    case '[': return ']';
    case '{': return '}';
    default: return 0;
    }
}

/* Takes what a quote or bracket encloses off the front. Brackets nest, and may hold strings. */
static ls_status take_enclosed(ls_span *rest, ls_span *inside) {
    const char opening = *rest->at, closing = closing_of(opening);
    size_t depth = 1;
    bool in_string = false;
    for (const char *at = rest->at + 1; at < rest->end; at++) {
        if (*at == '\\' && at + 1 < rest->end) {
            at++;
        } else if (*at == '"' && opening != closing) {
            in_string = !in_string;
        } else if (*at == closing && !in_string && --depth == 0) {
            *inside = (ls_span){rest->at + 1, at};
            rest->at = at + 1;
            return LS_OK;
        } else if (*at == opening && !in_string) {
            depth++;
        }
    }
    return ls_fail(LS_ERR_INPUT, "the %c at the start of %s is never closed", opening, ls_show(*rest).text);
}

static ls_span take_bare(ls_span *rest, char stop) {
    const char *start = rest->at;
    while (rest->at < rest->end && !ls_is_blank(*rest->at) && *rest->at != stop)
        rest->at += *rest->at == '\\' && rest->at + 1 < rest->end ? 2 : 1;
    return (ls_span){start, rest->at};
}

static bool starts_with_field(ls_span rest) {
    take_bare(&rest, '=');
    ls_span_skip_blanks(&rest);
    return rest.at < rest.end && *rest.at == '=';
}

/* `rest` starts just after the equals sign. */
static ls_status take_value(ls_span *rest, ls_xyz_item *field) {
    const char *after_equals = rest->at;
    ls_span_skip_blanks(rest);
    if (rest->at < rest->end && closing_of(*rest->at)) {
        field->opening = *rest->at;
        return take_enclosed(rest, &field->value);
    }

    /* ASE writes an empty string as "key= next=1". */
    const bool is_empty = rest->at > after_equals && starts_with_field(*rest);
    field->value = is_empty ? (ls_span){rest->at, rest->at} : take_bare(rest, ' ');
    return LS_OK;
}

static ls_status add_item(ls_xyz_items *list, ls_xyz_item item) {
    if (list->count == LS_MAX_XYZ_FIELDS)
        return ls_fail(LS_ERR_INPUT, "more than the limit of %d keys or columns", LS_MAX_XYZ_FIELDS);
    LS_CHECK(LS_RESERVE(list->items, list->capacity, list->count + 1));
    list->items[list->count++] = item;
    return LS_OK;
}

static ls_status parse_fields(ls_xyz_items *fields, ls_span rest) {
    while (rest.at < rest.end) {
        ls_xyz_item field = {0};
        if (*rest.at == '"' || *rest.at == '\'')
            LS_CHECK(take_enclosed(&rest, &field.name));
        else
            field.name = take_bare(&rest, '=');

        ls_span_skip_blanks(&rest);
        if (ls_span_take_prefix(&rest, "=")) LS_CHECK(take_value(&rest, &field));
        if (field.name.at < field.name.end) LS_CHECK(add_item(fields, field));
        while (rest.at < rest.end && (ls_is_blank(*rest.at) || *rest.at == ',' || *rest.at == ';'))
            rest.at++;
    }
    return LS_OK;
}

static ls_status parse_columns(ls_xyz_header *header, ls_span rest) {
    while (rest.at < rest.end) {
        const ls_span from = rest, name = ls_span_take_until(&rest, ':'),
                      type = ls_span_take_until(&rest, ':');
        double width;
        if (name.at == name.end || ls_span_length(type) != 1 || !*type.at || !strchr("SRILsril", *type.at) ||
            !ls_span_to_number(ls_span_take_until(&rest, ':'), &width) ||
            !(width >= 1 && width <= LS_MAX_XYZ_ROW_WORDS) || width != (int)width)
            return ls_fail(LS_ERR_INPUT,
                           "Properties has '%s', expected NAME:TYPE:COUNT with a type of S, R, I or L",
                           ls_show(from).text);

        const ls_xyz_item column = {.name = name, .type = (char)(*type.at & ~0x20), .width = (size_t)width};
        header->row_words += column.width;
        if (header->row_words > LS_MAX_XYZ_ROW_WORDS)
            return ls_fail(LS_ERR_INPUT, "Properties lists more than the limit of %d values for an atom",
                           LS_MAX_XYZ_ROW_WORDS);
        LS_CHECK(add_item(&header->columns, column));
    }
    return LS_OK;
}

/* Whether the field only looks like that name. One that is spelt as ASE spells it must mean what it says,
 * but lattice=fcc is the user's own tag. */
static bool is_tag(const ls_xyz_item *item, const char *name) {
    if (item->type || ls_span_is(item->name, name)) return false;
    ls_span value = ls_span_trim(item->value);
    if (strcmp(name, "Properties") == 0) return !memchr(value.at, ':', ls_span_length(value));

    double number;
    bool truth;
    const ls_span first = ls_xyz_take_entry(&value);
    return strcmp(name, "pbc") == 0 ? !ls_span_to_truth(first, &truth) : !ls_span_to_number(first, &number);
}

/* Finds the item of that name, in any case. A field may be repeated with the same value. If the exact
 * spelling is there, any other is the user's own tag. */
static ls_status find_any_case(const ls_xyz_items *list, const char *name, const ls_xyz_item **found) {
    *found = NULL;
    const bool has_exact = ls_xyz_has(list, name);
    for (size_t k = 0; k < list->count; k++) {
        const ls_xyz_item *item = &list->items[k];
        if (!ls_span_is_any_case(item->name, name) || (!item->type && !item->value.at)) continue;
        if (has_exact ? !ls_span_is(item->name, name) : is_tag(item, name)) continue;
        if (*found && (item->type || !ls_span_equal(item->value, (*found)->value)))
            return ls_fail(LS_ERR_INPUT, "%s is given twice", name);
        *found = item;
    }
    return LS_OK;
}

static ls_status find_column(const ls_xyz_header *header, const char *name, const char *other_name,
                             size_t width, const ls_xyz_item **found) {
    LS_CHECK(find_any_case(&header->columns, name, found));
    if (!*found) LS_CHECK(find_any_case(&header->columns, other_name, found));
    if (*found && (*found)->width != width)
        return ls_fail(LS_ERR_INPUT, "Properties gives %s %zu columns, expected %zu",
                       ls_show((*found)->name).text, (*found)->width, width);
    return LS_OK;
}

static ls_status find_geometry(ls_xyz_header *header) {
    LS_CHECK(find_any_case(&header->fields, "Lattice", &header->lattice));
    LS_CHECK(find_any_case(&header->fields, "pbc", &header->pbc));
    LS_CHECK(find_any_case(&header->fields, "Properties", &header->properties));
    LS_CHECK(parse_columns(header, header->properties ? ls_span_trim(header->properties->value)
                                                      : ls_span_of("species:S:1:pos:R:3")));

    LS_CHECK(find_column(header, "species", "symbols", 1, &header->species));
    LS_CHECK(find_column(header, "pos", "positions", 3, &header->positions));
    LS_CHECK(find_column(header, "Z", "numbers", 1, &header->numbers));
    if (header->species && header->numbers && header->numbers->type != 'I') header->numbers = NULL;

    if (!header->positions) return ls_fail(LS_ERR_INPUT, "Properties lists no pos column");
    if (!header->species && !header->numbers)
        return ls_fail(LS_ERR_INPUT, "Properties lists neither a species nor a Z column");
    return LS_OK;
}

ls_status ls_xyz_header_parse(ls_xyz_header *header, ls_span line) {
    *header = (ls_xyz_header){.fields = header->fields, .columns = header->columns};
    header->fields.count = header->columns.count = 0;

    line = ls_span_trim(line);
    if (memchr(line.at, '=', ls_span_length(line)))
        LS_CHECK(parse_fields(&header->fields, line));
    else
        header->comment = line;
    return find_geometry(header);
}

void ls_xyz_header_release(ls_xyz_header *header) {
    free(header->fields.items);
    free(header->columns.items);
    *header = (ls_xyz_header){0};
}

bool ls_xyz_has(const ls_xyz_items *list, const char *name) {
    for (size_t k = 0; k < list->count; k++)
        if (ls_span_is(list->items[k].name, name)) return true;
    return false;
}

static bool separates_entries(char c) {
    return ls_is_blank(c) || c == ',' || c == '[' || c == ']' || c == '(' || c == ')' || c == '{' || c == '}';
}

ls_span ls_xyz_take_entry(ls_span *list) {
    ls_span_take_prefix(list, "_JSON ");
    while (list->at < list->end && separates_entries(*list->at))
        list->at++;
    const char *start = list->at;
    while (list->at < list->end && !separates_entries(*list->at))
        list->at++;
    return (ls_span){start, list->at};
}

ls_status ls_xyz_numbers(const ls_xyz_item *field, size_t count, size_t fewer, double *values,
                         size_t *found) {
    ls_span list = field->value;
    *found = 0;
    for (ls_span entry = ls_xyz_take_entry(&list); entry.at < entry.end; entry = ls_xyz_take_entry(&list)) {
        double value;
        if (!ls_span_to_number(entry, &value))
            return ls_fail(LS_ERR_INPUT, "%s is not a number (%s)", ls_show(field->name).text,
                           ls_show(entry).text);
        if (*found < count) values[*found] = value;
        ++*found;
    }

    if (*found == count || *found == fewer) return LS_OK;
    if (count == 1)
        return ls_fail(LS_ERR_INPUT, "%s is not one number (%s)", ls_show(field->name).text,
                       ls_show(field->value).text);
    return ls_fail(LS_ERR_INPUT, "%s has %zu number%s, expected %zu or %zu, within quotes",
                   ls_show(field->name).text, *found, *found == 1 ? "" : "s", count, fewer);
}

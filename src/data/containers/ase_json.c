#include "data/containers/ase_json.h"

#include <math.h>
#include <stdio.h>

#include "data/npz/npy.h"

enum { MAX_RANK = 4 };

/* Python writes NaN and Infinity, which JSON does not have, so they are put in quotes. */
static void quote_specials(ls_span text, ls_text *out) {
    bool is_in_string = false;
    while (text.at < text.end) {
        const char *start = text.at;
        const bool is_special =
            !is_in_string && (ls_span_take_prefix(&text, "NaN") || ls_span_take_prefix(&text, "Infinity") ||
                              ls_span_take_prefix(&text, "-Infinity"));
        if (!is_special) text.at += *start == '\\' && start + 1 < text.end ? 2 : 1;
        is_in_string ^= *start == '"';
        ls_text_append(out, "\"", is_special);
        ls_text_append(out, start, (size_t)(text.at - start));
        ls_text_append(out, "\"", is_special);
    }
}

ls_status ls_ase_parse(ls_keyed *keyed, ls_span text, json_t **out) {
    *out = NULL;
    if (ls_span_length(text) > LS_MAX_RECORD_BYTES)
        return ls_fail(LS_ERR_INPUT, "its JSON is longer than the limit of %d bytes", LS_MAX_RECORD_BYTES);
    LS_CHECK(ls_keyed_spend(keyed, ls_span_length(text)));

    const size_t flags = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    json_error_t error;
    *out = json_loadb(text.at, ls_span_length(text), flags, &error);
    if (*out) return LS_OK;

    /* Most frames have no special number, so the text is rewritten only after a failure. */
    ls_text quoted = {0};
    quote_specials(text, &quoted);
    const ls_status status = ls_text_status(&quoted);
    if (status == LS_OK) *out = json_loadb(ls_text_string(&quoted), quoted.length, flags, &error);
    ls_text_release(&quoted);
    LS_CHECK(status);

    return *out ? LS_OK
                : ls_fail(LS_ERR_INPUT, "its JSON is damaged (%s)", ls_show(ls_span_of(error.text)).text);
}

static json_t *value_of(ls_ase_map map, const char *name) {
    char dotted[32];
    snprintf(dotted, sizeof dotted, "%s.", name);
    json_t *value = json_object_get(map.map, name);
    return value ? value : json_object_get(map.map, dotted);
}

ls_ase_map ls_ase_child(ls_ase_map map, const char *name) {
    map.map = value_of(map, name);
    return map;
}

static bool to_number(const json_t *value, double *number) {
    *number = json_is_number(value) ? json_number_value(value)
              : json_is_null(value) ? NAN
                                    : json_is_true(value);
    if (!json_is_string(value)) return json_is_number(value) || json_is_null(value) || json_is_boolean(value);
    return ls_span_to_number(ls_span_of(json_string_value(value)), number) && !isfinite(*number);
}

/* Counts the numbers in nested lists, and stores them unless `values` is NULL. Returns false for anything
 * else. */
// NOLINTNEXTLINE(misc-no-recursion): to a depth of MAX_RANK
static bool flatten(const json_t *value, size_t rank, double *values, ls_numbers *found) {
    if (!json_is_array(value)) {
        found->count++;
        return to_number(value, values ? &values[found->count - 1] : &(double){0});
    }
    found->last_axis = json_array_size(value);
    for (size_t k = 0; k < json_array_size(value); k++)
        if (rank == MAX_RANK || !flatten(json_array_get(value, k), rank + 1, values, found)) return false;
    return true;
}

static ls_status take_lists(ls_keyed *keyed, const json_t *value, ls_numbers *out) {
    ls_numbers found = {0};
    if (!flatten(value, 0, NULL, &found)) return LS_OK;

    double *values;
    LS_CHECK(ls_keyed_alloc(keyed, found.count, &values));
    flatten(value, 0, values, out);
    out->values = values;
    return LS_OK;
}

static bool to_size(const json_t *value, size_t *size) {
    const double number = json_is_number(value) ? json_number_value(value) : -1;
    *size = number >= 0 && number < 0x1p53 ? (size_t)number : 0;
    return (double)*size == number;
}

/* Returns false for a type that is not a plain number. */
static bool take_type(const char *name, ls_npy_type *type) {
    ls_span rest = ls_span_of(name ? name : "");
    type->kind = *rest.at;
    type->bytes = 1;
    if (ls_span_is(rest, "bool")) return true;

    double bits;
    if (!(ls_span_take_prefix(&rest, "float") || ls_span_take_prefix(&rest, "int") ||
          ls_span_take_prefix(&rest, "uint")) ||
        !ls_span_to_number(rest, &bits))
        return false;
    if (bits != 64 && bits != 32 && (type->kind == 'f' || (bits != 16 && bits != 8))) return false;
    type->bytes = (size_t)bits / 8;
    return true;
}

/* The array is [shape, type, values], or [shape, type, offset of its bytes]. */
static ls_status take_array(ls_keyed *keyed, ls_ase_map map, const json_t *array, ls_numbers *out) {
    const json_t *shape = json_array_get(array, 0), *place = json_array_get(array, 2);
    ls_npy_type type = {.is_big_endian = map.is_big_endian};
    if (!take_type(json_string_value(json_array_get(array, 1)), &type)) return LS_OK;

    size_t count = 1, axis = 1, offset;
    bool is_sound = true;
    for (size_t k = 0; k < json_array_size(shape) && is_sound; k++)
        is_sound = to_size(json_array_get(shape, k), &axis) && !__builtin_mul_overflow(count, axis, &count);

    if (json_is_array(place)) {
        LS_CHECK(take_lists(keyed, place, out));
        out->last_axis = axis;
        return LS_OK;
    }

    const size_t room = ls_span_length(map.binary);
    if (!is_sound || !to_size(place, &offset) || offset > room || count > (room - offset) / type.bytes)
        return ls_fail(LS_ERR_INPUT, "the file is cut off or damaged (an array does not lie within it)");

    double *values;
    LS_CHECK(ls_keyed_alloc(keyed, count, &values));
    for (size_t k = 0; k < count; k++)
        values[k] = ls_npy_decode(type, map.binary.at + offset + k * type.bytes);
    *out = (ls_numbers){values, count, axis};
    return LS_OK;
}

/* A cell may be {"array": ARRAY, "__ase_objtype__": "cell"}. */
static ls_status take_numbers(ls_keyed *keyed, ls_ase_map map, const json_t *value, ls_numbers *out) {
    *out = (ls_numbers){0};
    if (json_object_get(value, "__ase_objtype__")) value = json_object_get(value, "array");
    const json_t *array = json_object_get(value, "__ndarray__");
    if (!array) array = json_object_get(value, "ndarray");
    if (array) return take_array(keyed, map, array, out);
    return value && !json_is_null(value) ? take_lists(keyed, value, out) : LS_OK;
}

ls_status ls_ase_numbers(ls_keyed *keyed, ls_ase_map map, const char *name, ls_numbers *out) {
    return take_numbers(keyed, map, value_of(map, name), out);
}

ls_status ls_ase_begin(ls_keyed *keyed, ls_ase_map header, ls_ase_map atoms) {
    ls_numbers numbers, positions, cell, pbc;
    LS_CHECK(ls_ase_numbers(keyed, header, "numbers", &numbers));
    LS_CHECK(ls_ase_numbers(keyed, atoms, "positions", &positions));
    LS_CHECK(ls_ase_numbers(keyed, atoms, "cell", &cell));
    LS_CHECK(ls_ase_numbers(keyed, header, "pbc", &pbc));
    return ls_keyed_begin(keyed, numbers, positions, cell, pbc);
}

void ls_ase_note_calculator(ls_keyed *keyed, const char *name) {
    keyed->labels.is_known_prediction = name && strcmp(name, "lockstep") == 0;
}

ls_status ls_ase_put_results(ls_keyed *keyed, ls_ase_map results) {
    static const char *const names[] = {"energy", "free_energy", "forces", "stress"};
    for (size_t k = 0; k < LS_COUNT(names); k++) {
        ls_numbers numbers;
        LS_CHECK(ls_ase_numbers(keyed, results, names[k], &numbers));
        LS_CHECK(ls_keyed_put_numbers(keyed, names[k], numbers));
    }
    return LS_OK;
}

ls_status ls_ase_put_all(ls_keyed *keyed, ls_ase_map map) {
    const char *name;
    json_t *value;
    json_object_foreach(map.map, name, value) {
        ls_numbers numbers;
        if (json_is_string(value) || json_is_boolean(value)) {
            const char *truth = json_is_true(value) ? "T" : "F";
            LS_CHECK(
                ls_keyed_put_text(keyed, name, json_is_string(value) ? json_string_value(value) : truth));
        } else {
            LS_CHECK(take_numbers(keyed, map, value, &numbers));
            LS_CHECK(ls_keyed_put_numbers(keyed, name, numbers));
        }
    }
    return LS_OK;
}

#include "potential/file/history.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

enum { DIGIT_BITS = 6, MARK_DIGITS = LS_MARK_BITS / DIGIT_BITS };

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static int compare_marks(const void *first, const void *second) {
    const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

ls_status ls_mark_set_add(ls_mark_set *set, const uint64_t *marks, size_t count) {
    if (count == 0) return LS_OK;
    size_t capacity = set->count;
    const size_t total = set->count + count;
    LS_CHECK(LS_RESERVE(set->marks, capacity, total));
    memcpy(set->marks + set->count, marks, count * sizeof *marks);
    qsort(set->marks, total, sizeof *marks, compare_marks);

    set->count = 1;
    for (size_t i = 1; i < total; i++)
        if (set->marks[i] != set->marks[set->count - 1]) set->marks[set->count++] = set->marks[i];
    return LS_OK;
}

bool ls_mark_set_has(const ls_mark_set *set, uint64_t mark) {
    return set->count && bsearch(&mark, set->marks, set->count, sizeof mark, compare_marks);
}

ls_status ls_history_copy(const ls_history *from, ls_history *to) {
    *to = *from;
    to->frames = (ls_mark_set){0};
    return ls_mark_set_add(&to->frames, from->frames.marks, from->frames.count);
}

void ls_history_set_origin(ls_history *history, const char *origin) {
    snprintf(history->origin, sizeof history->origin, "%s", origin);
    for (unsigned char *at = (unsigned char *)history->origin; *at; at++)
        if (*at < ' ' || *at > '~') *at = '?';
}

void ls_history_release(ls_history *history) {
    free(history->frames.marks);
    *history = (ls_history){0};
}

static ls_status damaged(void) {
    return ls_fail(LS_ERR_INPUT, "the record of what the model has trained on is damaged");
}

static ls_status decode_marks(const char *digits, ls_mark_set *set) {
    const size_t length = strlen(digits), count = length / MARK_DIGITS;
    if (length % MARK_DIGITS || strspn(digits, BASE64) != length) return damaged();

    uint64_t *marks;
    LS_CHECK(LS_ALLOC(marks, count));

    for (size_t i = 0; i < length; i++) {
        uint64_t *mark = &marks[i / MARK_DIGITS];
        *mark = *mark << DIGIT_BITS | (uint64_t)(strchr(BASE64, digits[i]) - BASE64);
    }

    const ls_status status = ls_mark_set_add(set, marks, count);
    free(marks);
    return status;
}

static ls_status decode_types(const json_t *names, const ls_model_spec *spec, bool *is_listed) {
    size_t found = 0;
    for (size_t type = 0; type < spec->type_count; type++) {
        const char *next = json_string_value(json_array_get(names, found));
        is_listed[type] = next && strcmp(next, spec->type_names[type]) == 0;
        found += is_listed[type];
    }
    return json_is_array(names) && found == json_array_size(names) ? LS_OK : damaged();
}

ls_status ls_history_read(const char *text, const ls_model_spec *spec, ls_history *history) {
    if (!text) return LS_OK;
    ls_status status = LS_OK;
    json_t *whole = json_loads(text, JSON_REJECT_DUPLICATES, NULL), *types = NULL;
    const char *digits = NULL;
    int is_complete = 0;
    if (json_unpack(whole, "{so sb ss}", "untrained_types", &types, "complete", &is_complete, "frames",
                    &digits))
        LS_TRY(damaged());

    history->is_complete = is_complete;
    history->is_of_free_energy = json_is_true(json_object_get(whole, "free_energy"));
    const char *origin = json_string_value(json_object_get(whole, "origin"));
    if (origin) ls_history_set_origin(history, origin);
    LS_TRY(decode_types(types, spec, history->is_untrained));
    status = decode_marks(digits, &history->frames);
done:
    json_decref(whole);
    return status;
}

/* As in jansson, these two give NULL if there is no memory. */
static json_t *encode_marks(const uint64_t *marks, size_t count) {
    char *digits;
    if (LS_ALLOC(digits, count * MARK_DIGITS + 1) != LS_OK) return NULL;
    for (size_t i = 0; i < count * MARK_DIGITS; i++) {
        const size_t shift = DIGIT_BITS * (MARK_DIGITS - 1 - i % MARK_DIGITS);
        digits[i] = BASE64[marks[i / MARK_DIGITS] >> shift & ((1U << DIGIT_BITS) - 1)];
    }

    json_t *string = json_string(digits);
    free(digits);
    return string;
}

static json_t *encode_types(const ls_model_spec *spec, const bool *is_listed) {
    json_t *names = json_array();
    for (size_t type = 0; type < spec->type_count; type++)
        if (is_listed[type]) names = ls_json_with_item(names, json_string(spec->type_names[type]));
    return names;
}

/* Of too many marks the lowest are kept, which are a random sample of the frames. */
ls_status ls_history_write(const ls_history *history, const ls_model_spec *spec, char **text) {
    *text = NULL;
    if (!history->is_complete && history->frames.count == 0 && !*history->origin) return LS_OK;

    const size_t kept = ls_min_size(history->frames.count, LS_MOST_STORED_MARKS);
    json_t *whole = json_pack("{so sb so}", "untrained_types", encode_types(spec, history->is_untrained),
                              "complete", history->is_complete && kept == history->frames.count, "frames",
                              encode_marks(history->frames.marks, kept));

    if (history->is_of_free_energy) json_object_set_new(whole, "free_energy", json_true());
    if (*history->origin) json_object_set_new(whole, "origin", json_string(history->origin));
    *text = json_dumps(whole, JSON_COMPACT);
    json_decref(whole);
    return *text ? LS_OK : ls_fail(LS_ERR_MEMORY, "out of memory while recording what the model trained on");
}

ls_status ls_history_check_type(const ls_history *history, const ls_model_spec *spec, size_t type,
                                size_t atom) {
    if (!history->is_untrained[type]) return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "atom %zu is %s, which the model has never trained on: go on training it with frames that "
                   "have %s",
                   atom + 1, spec->type_names[type], spec->type_names[type]);
}

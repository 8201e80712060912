/* Building JSON with jansson. As there, NULL stands for a failed allocation, so calls can be chained and the
 * result checked once. */
#ifndef LS_BASE_JSON_H
#define LS_BASE_JSON_H

#include <jansson.h>
#include <math.h>

/* Adds the value to the object and returns that. It takes over both, even if it fails. */
static inline json_t *ls_json_with_entry(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0) return object;
    json_decref(object);
    return NULL;
}

/* The same for an array. */
static inline json_t *ls_json_with_item(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0) return array;
    json_decref(array);
    return NULL;
}

/* JSON has no number that is not finite, so such a one becomes null. */
static inline json_t *ls_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

#endif

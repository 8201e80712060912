/* The types that some atoms have, while those are few. */
#ifndef LS_POTENTIAL_GEOMETRY_TYPE_SET_H
#define LS_POTENTIAL_GEOMETRY_TYPE_SET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LS_FEW_TYPES = 6 };

/* A zeroed set is empty. Counting stops at one more than a few. */
typedef struct {
    size_t count;
    int32_t at[LS_FEW_TYPES + 1];
} ls_type_set;

static inline bool ls_types_are_few(const ls_type_set *set) {
    return set->count <= LS_FEW_TYPES;
}

static inline bool ls_type_set_has(const ls_type_set *set, size_t type) {
    bool found = false;
    for (size_t k = 0; k < set->count; k++)
        found |= (size_t)set->at[k] == type;
    return found;
}

static inline void ls_type_set_add(ls_type_set *set, const int32_t *types, size_t count) {
    for (size_t k = 0; k < count && ls_types_are_few(set); k++)
        if (!ls_type_set_has(set, (size_t)types[k])) set->at[set->count++] = types[k];
}

#endif

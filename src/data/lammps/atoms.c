#include "data/lammps/atoms.h"

#include <math.h>

#include "atoms/elements.h"

#define HOW_TO_NAME "name them in the order of the types, as in --elements Cu,Ag"

enum { CARBON = 6 };

static int element_named(ls_span word) {
    return ls_element_number(word.at, ls_span_length(word));
}

ls_status ls_dump_name_elements(ls_dump_layout *layout, const char *list) {
    for (ls_span rest = ls_span_of(list ? list : ""); rest.at < rest.end;) {
        const ls_span word = ls_span_trim(ls_span_take_until(&rest, ','));
        if (element_named(word) < 0)
            return ls_fail(LS_ERR_INPUT, "--elements has '%s', expected symbols, as in Cu,Ag",
                           ls_show(word).text);
        if (layout->element_count == LS_MOST_DUMP_TYPES)
            return ls_fail(LS_ERR_INPUT, "--elements has more than the limit of %d types",
                           LS_MOST_DUMP_TYPES);
        layout->elements[layout->element_count++] = (uint8_t)element_named(word);
    }
    return LS_OK;
}

static size_t column_named(ls_span names, const char *name) {
    for (size_t column = 0; names.at < names.end; column++)
        if (ls_span_is(ls_span_take_word(&names), name)) return column;
    return SIZE_MAX;
}

static bool has(const ls_dump_layout *layout, ls_dump_role role) {
    return layout->columns[role] != SIZE_MAX;
}

static bool find_positions(ls_dump_layout *layout, ls_span names) {
    static const char *const styles[][3] = {
        {"x", "y", "z"}, {"xu", "yu", "zu"}, {"xs", "ys", "zs"}, {"xsu", "ysu", "zsu"}};
    for (size_t style = 0; style < LS_COUNT(styles); style++) {
        bool has_all = true;
        for (ls_dump_role axis = LS_DUMP_X; axis < 3; axis++) {
            layout->columns[axis] = column_named(names, styles[style][axis]);
            has_all &= has(layout, axis);
        }
        layout->is_scaled = styles[style][0][1] == 's';
        if (has_all) return true;
    }
    return false;
}

ls_status ls_dump_find_columns(ls_dump_layout *layout, ls_span names) {
    layout->column_count = ls_span_count_words(names);
    if (layout->column_count > LS_MOST_DUMP_COLUMNS)
        return ls_fail(LS_ERR_INPUT, "the atoms have more than the limit of %d columns",
                       LS_MOST_DUMP_COLUMNS);
    if (!find_positions(layout, names))
        return ls_fail(LS_ERR_INPUT, "the atoms have no positions: dump x y z, xu yu zu or xs ys zs");

    layout->columns[LS_DUMP_ID] = column_named(names, "id");
    layout->columns[LS_DUMP_TYPE] = column_named(names, "type");
    layout->columns[LS_DUMP_MASS] = column_named(names, "mass");
    layout->columns[LS_DUMP_ELEMENT] = column_named(names, "element");
    if (!has(layout, LS_DUMP_ELEMENT)) layout->columns[LS_DUMP_ELEMENT] = column_named(names, "typelabel");
    return LS_OK;
}

/* The one element that has this mass, to within the rounding of usual input files, or -1. An isotope or a
 * united atom matches none. */
static int element_of_mass(double mass) {
    const double rounding = 0.06;
    int found = -1;
    for (int element = 1; element < LS_ELEMENT_COUNT; element++) {
        if (!(fabs(ls_element_mass(element) - mass) < rounding)) continue;

        if (found >= 0) return -1;
        found = element;
    }
    return found;
}

/* Finds the atom's element. --elements comes first, then the mass if the dump names no elements, then the
 * dump's name, and last a type that is a symbol. */
static ls_status identify(const ls_dump_layout *layout, const ls_span words[LS_DUMP_ROLES],
                          ls_dump_atom *atom) {
    const bool is_numbered = has(layout, LS_DUMP_TYPE) && ls_span_to_number(words[LS_DUMP_TYPE], &atom->type);
    const bool is_named_by_user = is_numbered && layout->element_count;
    if (is_named_by_user && !(atom->type >= 1 && atom->type <= (double)layout->element_count))
        return ls_fail(LS_ERR_INPUT, "the atom has type %g, but --elements names %zu", atom->type,
                       layout->element_count);

    double mass;
    int element = is_named_by_user ? layout->elements[(size_t)atom->type - 1] : -1;
    if (element < 0 && has(layout, LS_DUMP_MASS) && !has(layout, LS_DUMP_ELEMENT) &&
        ls_span_to_number(words[LS_DUMP_MASS], &mass))
        element = element_of_mass(mass);
    if (element < 0 && has(layout, LS_DUMP_ELEMENT)) element = element_named(words[LS_DUMP_ELEMENT]);
    if (element < 0 && has(layout, LS_DUMP_TYPE)) element = element_named(words[LS_DUMP_TYPE]);
    if (element < 0)
        return ls_fail(LS_ERR_INPUT, "the dump does not say what the elements are: " HOW_TO_NAME);
    atom->element = (uint8_t)element;
    return LS_OK;
}

ls_status ls_dump_read_atom(const ls_dump_layout *layout, ls_span row, ls_dump_atom *atom) {
    ls_span words[LS_DUMP_ROLES] = {0};
    size_t count = 0;
    for (ls_span word = ls_span_take_word(&row); word.at < word.end; word = ls_span_take_word(&row), count++)
        for (ls_dump_role role = 0; role < LS_DUMP_ROLES; role++)
            if (layout->columns[role] == count) words[role] = word;
    if (count != layout->column_count)
        return ls_fail(LS_ERR_INPUT, "the atom has %zu values, expected %zu", count, layout->column_count);

    *atom = (ls_dump_atom){0};
    for (ls_dump_role role = LS_DUMP_X; role <= LS_DUMP_ID; role++) {
        double *value = role == LS_DUMP_ID ? &atom->id : &atom->position[role];
        if (has(layout, role) && !(ls_span_to_number(words[role], value) && isfinite(*value)))
            return ls_fail(LS_ERR_INPUT, "the %s is not a finite number (%s)",
                           role == LS_DUMP_ID ? "id" : "position", ls_show(words[role]).text);
    }
    return identify(layout, words, atom);
}

static int by_id(const void *first, const void *second) {
    const ls_dump_atom *a = first, *b = second;
    return (a->id > b->id) - (a->id < b->id);
}

ls_status ls_dump_settle_atoms(const ls_dump_layout *layout, ls_dump_atom *atoms, size_t count) {
    /* LAMMPS calls every type C unless it is told otherwise. */
    bool is_carbon = layout->element_count == 0, has_two_types = false;
    for (size_t k = 0; k < count; k++) {
        is_carbon &= atoms[k].element == CARBON;
        has_two_types |= atoms[k].type != atoms[0].type;
    }
    if (is_carbon && has_two_types)
        return ls_fail(
            LS_ERR_INPUT,
            "every type has the element C, as it does without `dump_modify element`: " HOW_TO_NAME);

    if (!has(layout, LS_DUMP_ID)) return LS_OK;
    qsort(atoms, count, sizeof *atoms, by_id);
    for (size_t k = 1; k < count; k++)
        if (atoms[k].id == atoms[k - 1].id)
            return ls_fail(LS_ERR_INPUT, "two atoms have the id %.0f", atoms[k].id);
    return LS_OK;
}

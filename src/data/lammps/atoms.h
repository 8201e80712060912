/* The rows of a dump's atoms. */
#ifndef LS_DATA_LAMMPS_ATOMS_H
#define LS_DATA_LAMMPS_ATOMS_H

#include "data/records.h"

enum { LS_MOST_DUMP_TYPES = 1024, LS_MOST_DUMP_COLUMNS = 1024 };

typedef enum {
    LS_DUMP_X, /* and y and z */
    LS_DUMP_ID = 3,
    LS_DUMP_TYPE,
    LS_DUMP_ELEMENT,
    LS_DUMP_MASS,
    LS_DUMP_ROLES,
} ls_dump_role;

typedef struct {
    /* Of the file: */
    uint8_t elements[LS_MOST_DUMP_TYPES]; /* that the user has named, from type 1 on */
    size_t element_count;

    /* Of a frame: */
    size_t column_count, columns[LS_DUMP_ROLES]; /* SIZE_MAX for one that it lacks */
    bool is_scaled;
} ls_dump_layout;

typedef struct {
    double id, type, position[3];
    uint8_t element;
} ls_dump_atom;

/* Takes a list such as "Cu,Ag", or NULL. */
ls_status ls_dump_name_elements(ls_dump_layout *layout, const char *list);

/* Takes the names that follow ITEM: ATOMS. */
ls_status ls_dump_find_columns(ls_dump_layout *layout, ls_span names);

ls_status ls_dump_read_atom(const ls_dump_layout *layout, ls_span row, ls_dump_atom *atom);

/* Sorts them by id, if they have one. LS_ERR_INPUT if their elements are only LAMMPS's default. */
ls_status ls_dump_settle_atoms(const ls_dump_layout *layout, ls_dump_atom *atoms, size_t count);

#endif

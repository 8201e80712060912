/* ASE's JSON, in which an array is a list of lists, or {"__ndarray__": [shape, type, values]}. Its values may
 * instead be the place of its bytes in a binary file. */
#ifndef LS_DATA_CONTAINERS_ASE_JSON_H
#define LS_DATA_CONTAINERS_ASE_JSON_H

#include <jansson.h>

#include "data/containers/keyed.h"

/* A map, with the bytes that its arrays point into. */
typedef struct {
    json_t *map; /* or NULL, which has no keys */
    ls_span binary;
    bool is_big_endian;
} ls_ase_map;

/* Takes Python's NaN and Infinity too. The caller releases *out with json_decref(). */
ls_status ls_ase_parse(ls_keyed *keyed, ls_span text, json_t **out);

/* In a trajectory, the name of an array or a map that is stored apart has a dot after it. */
ls_ase_map ls_ase_child(ls_ase_map map, const char *name);

/* out->values is NULL if there is no such key, or it does not hold numbers. */
ls_status ls_ase_numbers(ls_keyed *keyed, ls_ase_map map, const char *name, ls_numbers *out);

/* Starts a frame from numbers, positions, cell and pbc. The first and the last come from `header`. */
ls_status ls_ase_begin(ls_keyed *keyed, ls_ase_map header, ls_ase_map atoms);

/* Notes the name of the frame's calculator, which may be NULL. Results of Lockstep's own are predictions. */
void ls_ase_note_calculator(ls_keyed *keyed, const char *name);

/* Puts the energy, free_energy, forces and stress. */
ls_status ls_ase_put_results(ls_keyed *keyed, ls_ase_map results);

ls_status ls_ase_put_all(ls_keyed *keyed, ls_ase_map map);

#endif

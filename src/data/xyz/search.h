/* Looking for a label in frames that have it under no usual name. */
#ifndef LS_DATA_XYZ_SEARCH_H
#define LS_DATA_XYZ_SEARCH_H

#include "data/records.h"
#include "data/xyz/header.h"

/* What has been seen of one kind of key. Zero it before the first frame. */
typedef struct {
    ls_name_list candidates;
    ls_name_list strangers; /* what has the name or the shape of the label, but not both */
    bool was_taken;
} ls_key_search;

/* Looks for the key's label among the frame's items. Returns the item if it is the only candidate that the
 * file has had so far, or else NULL. */
const ls_xyz_item *ls_xyz_search(ls_key_search *search, ls_key_kind key, const ls_xyz_header *header);

/* Notes a potential energy beside the `total` one, which then includes the kinetic energy, or may. */
void ls_xyz_search_potential(ls_key_search *search, const ls_xyz_header *header, const ls_xyz_item *total);

/* Sets the facts of the key's label. `usual` is the usual name that some frame has it under, or NULL. */
void ls_xyz_search_finish(const ls_key_search *search, ls_key_kind key, const char *usual,
                          ls_reading *reading);

/* Notes each reference energy, such as REF_energy, that is not the energy which was taken. */
void ls_xyz_note_other_energies(const ls_xyz_header *header, double taken, ls_reading *reading);

/* The field that is to `energy` what free_energy is to energy, or NULL. */
const ls_xyz_item *ls_xyz_free_energy(const ls_xyz_header *header, const ls_xyz_item *energy);

#endif

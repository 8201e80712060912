/* How much room the members' plans have, and whether they are lean. */
#ifndef LS_POTENTIAL_DEVICE_ROOM_H
#define LS_POTENTIAL_DEVICE_ROOM_H

#include "potential/device/members.h"

/* These three follow ls_device_members_send_tables(). */

bool ls_device_members_have_room(const ls_device_members *self, ls_purpose purpose,
                                 const size_t rows[LS_ROW_KINDS]);

/* Makes the plans anew, with room for these rows. They keep the room that they had if the device has the
 * memory for it. LS_ERR_MEMORY, with the atoms that would fit, if it has too little for the rows alone. */
ls_status ls_device_members_make_room(ls_device_members *self, ls_purpose purpose,
                                      const size_t rows[LS_ROW_KINDS]);

/* The same refusal, for rows that are only an estimate. It leaves the plans with room for nothing. */
ls_status ls_device_members_admit(ls_device_members *self, ls_purpose purpose,
                                  const size_t rows[LS_ROW_KINDS]);

/* Leaves the plans with room for nothing. */
void ls_device_members_drop_room(ls_device_members *self);

#endif

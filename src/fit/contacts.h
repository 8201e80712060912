/* Close contacts: small clusters, cut from training frames, in which two atoms are pushed closer together
 * than the data have them. A parent labels them, so that fine-tuning does not wear its repulsive walls away.
 */
#ifndef LS_FIT_CONTACTS_H
#define LS_FIT_CONTACTS_H

#include "data/dataset.h"
#include "potential/model.h"

/* Local, and the same on every machine. Makes up to `count` clusters with no labels. One that would have an
 * element that the parent has not learned is left out, so *out may be empty. The frames must have been
 * surveyed. */
ls_status ls_make_contacts(const ls_subset *frames, const ls_model *parent, size_t count, ls_dataset **out);

#endif

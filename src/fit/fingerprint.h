/* What a set of frames is, whatever file it came from. */
#ifndef LS_FIT_FINGERPRINT_H
#define LS_FIT_FINGERPRINT_H

#include "data/dataset.h"
#include "lockstep/world.h"

/* Collective. A hash of the frames' geometry, labels, weights and order, as they were read.
 * Checkpoints store it, so its definition must never change. */
ls_status ls_fingerprint_frames(ls_world *world, const ls_subset *frames, uint64_t *fingerprint);

/* The same by one rank alone. */
ls_status ls_fingerprint_locally(size_t threads, const ls_subset *frames, uint64_t *fingerprint);

#endif

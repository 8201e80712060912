/* Which of many frames to check a model on, and how hot they are. */
#ifndef LS_PHYSICS_CHOICE_H
#define LS_PHYSICS_CHOICE_H

#include "data/dataset.h"
#include "physics/lab.h"

/* Chooses the most strongly bound frame. The model picks it from the few with the lowest labels, so that
 * one wrong label cannot decide. With no labels it picks from the first few. It is LS_ERR_INPUT if no
 * frame has two atoms within the model's cutoff. */
ls_status ls_choose_frame(ls_lab *lab, const ls_subset *frames, size_t *index);

/* The mean temperature of the frames that have the composition of `relaxed`, by how far they lie above its
 * `energy` per atom. NaN if none has an energy. */
double ls_data_temperature(const ls_lab *lab, const ls_subset *frames, const ls_frame *relaxed,
                           double energy);

#endif

/* Replay: structures that a model labels itself before it trains on other data, so that it goes on predicting
 * them as it did. */
#ifndef LS_FIT_REPLAY_H
#define LS_FIT_REPLAY_H

#include "base/memory.h"
#include "data/dataset.h"
#include "lockstep/world.h"
#include "potential/model.h"

/* Local. Reads a file's structures, and none of its labels. */
ls_status ls_read_structures(const char *path, size_t ranks, ls_dataset **out);

/* Whether the model has a type for the element, and has trained on it. */
bool ls_has_learned(const ls_model *model, int element);

/* Local. Chooses about `most` of the file's frames, spread evenly and with every element. None has an
 * element that the parent has not learned. None is marked in `data`, whose true labels must not be
 * contradicted. The indices live in `pool`. */
ls_status ls_choose_replay(const ls_dataset *file, const ls_model *parent, const ls_mark_set *data,
                           size_t most, ls_pool *pool, ls_subset *frames);

/* Collective. From now on those frames of the file have the model's predictions as their labels, which live
 * in `pool`. It uses the working weights last prepared. */
ls_status ls_label_with_model(ls_world *world, const ls_model *model, ls_dataset *file,
                              const ls_subset *frames, ls_pool *pool);

#endif

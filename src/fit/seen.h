/* The frames and the types that a model has seen in training. All of it is local. */
#ifndef LS_FIT_SEEN_H
#define LS_FIT_SEEN_H

#include "fit/set.h"
#include "potential/model.h"

/* A short hash, which is the same for frames whose elements, positions and cells agree to 0.001, whatever
 * their labels and the order of their atoms. Model files store it, so its definition must never change. */
uint64_t ls_frame_mark(const ls_frame *frame);

ls_status ls_mark_frames(size_t threads, const ls_subset *frames, ls_mark_set *set);

/* How many of the frames the set has. */
size_t ls_count_marked(const ls_subset *frames, const ls_mark_set *set);

/* Adds a training set, which has been surveyed, to the model's history. */
ls_status ls_note_training(size_t threads, const ls_fit_set *training, ls_model *model);

/* LS_ERR_INPUT, with the line, for the first atom of a type that the model has never trained on. */
ls_status ls_check_trained(const ls_model *model, const ls_subset *frames);
ls_status ls_check_trained_frame(const ls_model *model, const ls_sample *sample);

#endif

/* How much each training frame counts in the loss. */
#ifndef LS_FIT_WEIGHTS_H
#define LS_FIT_WEIGHTS_H

#include "data/dataset.h"

/* The two kinds of weight multiply. A frame that has neither weighs 1, so a zeroed rule weighs all frames
 * alike. */
typedef struct {
    bool uses_key; /* the frame's own `weight` */
    size_t config_type_count;
    const char **config_types;
    double *config_type_weights;
} ls_frame_weights;

static inline bool ls_frame_weights_apply(const ls_frame_weights *rule) {
    return rule->uses_key || rule->config_type_count > 0;
}

double ls_frame_weight(const ls_frame_weights *rule, const ls_sample *sample);

/* That, times the label's own weight. */
double ls_label_weight(const ls_frame_weights *rule, const ls_sample *sample, ls_label label);

/* Members of a committee that start from the same weights would stay alike. Each then weighs the frames in
 * a random way of its own, with a mean of 1, as if it had drawn another sample of the data. That is a
 * bootstrap. */
double ls_bootstrap_weight(size_t member, size_t frame);

/* Local. LS_ERR_INPUT for a weight that is negative or not finite. It remarks on weights that go unused. */
ls_status ls_frame_weights_check(const ls_frame_weights *rule, const ls_subset *frames);

#endif

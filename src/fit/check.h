/* Whether a set's elements and labels are fit for a model and its terms. */
#ifndef LS_FIT_CHECK_H
#define LS_FIT_CHECK_H

#include "fit/set.h"
#include "potential/spec.h"

/* Local. LS_ERR_INPUT for the first frame at fault. Says how many frames have labels that are left out. */
ls_status ls_check_set(const ls_model_spec *spec, const ls_fit_set *set);

/* LS_ERR_INPUT, with the line, for an entry that is infinite, or NaN unless `may_be_nan`. */
ls_status ls_check_finite(const ls_sample *sample, ls_label label, bool may_be_nan);

/* LS_ERR_INPUT if no frame has any label. */
ls_status ls_check_labelled(const ls_subset *frames);

/* LS_ERR_INPUT, with the line, for the first atom whose element has no type. */
ls_status ls_check_elements(const ls_model_spec *spec, const ls_sample *sample);

#endif

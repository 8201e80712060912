/* The sets of frames that a fit works on. */
#ifndef LS_FIT_SET_H
#define LS_FIT_SET_H

#include "fit/terms.h"

/* Frames, and what is measured on them. A view: it owns nothing. */
typedef struct {
    ls_subset frames;
    const ls_terms *loss;    /* the training set's; otherwise NULL */
    const ls_terms *metrics; /* or NULL */
    const float *costs;      /* [frames], from ls_survey() */
} ls_fit_set;

/* The sets have been surveyed. They, and all that they point to, must outlive the fit. */
typedef struct {
    const ls_fit_set *train; /* or NULL */
    const ls_fit_set *validation, *test;
    size_t validation_count, test_count;
} ls_fit_sets;

#endif

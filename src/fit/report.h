/* From tallied errors to the named values of a table's terms. */
#ifndef LS_FIT_REPORT_H
#define LS_FIT_REPORT_H

#include "fit/terms.h"
#include "lockstep/trainer.h"
#include "potential/spec.h"

/* Sets PREFIX/NAME for each term, and PREFIX/weighted_sum if any has a coefficient.
 * The bins that the table's terms own start at `first_bin`. Types that are marked in `is_unnamed`, which may
 * be NULL, get no values of their own. */
void ls_terms_report(const ls_terms *terms, size_t first_bin, const ls_model_spec *spec,
                     const bool *is_unnamed, const ls_tally *tally, const char *prefix, ls_values *values);

/* Sets loss_coeff/NAME for each term that counts, or with `names_all` for every one. They add up to 1. */
void ls_coefficients_report(const ls_terms *loss, bool names_all, ls_values *values);

#endif

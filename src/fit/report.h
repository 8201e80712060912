/* From tallied errors to the named values of a table's terms. */
#ifndef LS_FIT_REPORT_H
#define LS_FIT_REPORT_H

#include "fit/terms.h"
#include "lockstep/trainer.h"
#include "potential/spec.h"

/* Sets PREFIX/NAME for each term, and PREFIX/weighted_sum if any has a coefficient. */
void ls_terms_report(const ls_terms *terms, const ls_model_spec *spec, const ls_tally *tally,
                     const char *prefix, ls_values *values);

#endif

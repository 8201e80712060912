/* The words that a refusal ends with. */
#ifndef LS_LABELS_ADVICE_H
#define LS_LABELS_ADVICE_H

#include "labels/verdict.h"

/* Appends "add FLAGS", or "remove FLAGS, and add FLAGS", for a verdict with faults. */
void ls_advise(const ls_verdict *verdict, const ls_label_claims *claims, ls_text *text);

#endif

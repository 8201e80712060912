/* From evidence to a verdict. Only what is decisive counts, and each fault comes with what would mend it. */
#ifndef LS_LABELS_VERDICT_H
#define LS_LABELS_VERDICT_H

#include "base/text.h"
#include "data/mending.h"
#include "labels/evidence.h"

/* Bonds are within a factor of four of their usual stiffness, and no other unit is within 13 of the eV. */
#define LS_SOFTEST 0.11
#define LS_STIFFEST 9.0

typedef enum {
    LS_UNIT_STATED,
    LS_UNIT_ASSUMED,
    LS_UNIT_WANTED /* assumed too, and it is a fault if the labels are in another */
} ls_unit_source;

/* What the user has said of a file. */
typedef struct {
    ls_mending mending;
    const char *energy_unit; /* that the labels are taken to be in */
    ls_unit_source unit_source;
    bool is_unit_fixed;     /* by the model that is fine-tuned, so that another cannot be named */
    const char *stress_key; /* that the stress was read from */
} ls_label_claims;

typedef struct {
    ls_text faults;     /* a phrase for each, or empty if the labels agree */
    ls_mending mending; /* under which they would agree, in place of the user's */
    bool names_unit;    /* it takes the other unit, below, on the command line */
    bool has_other_lengths, stress_is_virial;
    bool drops[LS_LABEL_COUNT]; /* nothing mends this label, and it can only be left unread */

    /* If the labels agree, but no plausible data in the claimed unit look so: the likeliest unit, and why. */
    const char *other_unit;
    ls_text unit_reason;

    double stiffness; /* as in the evidence, where it can tell the unit; otherwise NaN */
} ls_verdict;

ls_verdict ls_judge(const ls_evidence *evidence, const ls_label_claims *claims);

void ls_verdict_release(ls_verdict *verdict);

#endif

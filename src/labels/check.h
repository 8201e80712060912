/* Energies, forces and stress check each other. docs/labels.md says what is refused. All of it is local, and
 * depends on the data alone, so every launch gets the same verdict. */
#ifndef LS_LABELS_CHECK_H
#define LS_LABELS_CHECK_H

#include "labels/verdict.h"

typedef struct {
    ls_label_claims claims; /* the key of the stress is filled in for each file */
    bool uses[LS_LABEL_COUNT];
} ls_label_check;

/* What was found of labels that agree. */
typedef struct {
    char unit_doubt[512]; /* why they cannot be in the unit that is assumed, or "" */
    double unit;          /* the size in eV of the one that they seem to be in */
} ls_label_findings;

/* LS_ERR_INPUT for the first file that is decisively at fault, in a message that ends with what mends it. */
ls_status ls_check_labels(const ls_subset *files, size_t count, const ls_label_check *check,
                          ls_label_findings *findings);

/* For a file whose pairs could not be listed. If its lengths are in another unit, that becomes the last
 * error, with what mends it, and the result is true. */
bool ls_blame_lengths(const ls_dataset *file, const ls_mending *mending);

/* The check of one file, with the faults as a warning. It fails only for lack of memory. */
ls_status ls_warn_of_labels(const ls_dataset *file, const ls_mending *mending);

#endif

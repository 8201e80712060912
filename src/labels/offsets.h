/* Files whose energies count from different zeros, as those of two codes or two sets of pseudopotentials do.
 * Each file is compared with those before it. All of it is local, and gives every rank the same bits. */
#ifndef LS_LABELS_OFFSETS_H
#define LS_LABELS_OFFSETS_H

#include "data/dataset.h"

/* LS_ERR_INPUT, with the offset, if like frames of two files are decisively apart. `unit` is the size in eV
 * of the energies' unit, or 0 if that is not known. Files that have been shifted are only compared within
 * themselves. */
ls_status ls_check_file_offsets(const ls_subset *files, size_t count, double unit, bool are_shifted);

/* Takes from each later file's energies a constant for each element, so that they count from the first file's
 * zero, and says what it took. */
ls_status ls_shift_files(ls_dataset *const *files, size_t count);

#endif

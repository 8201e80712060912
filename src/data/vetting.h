/* Refusing a file whose labels, as they were read, are not the ones to train or test on. */
#ifndef LS_DATA_VETTING_H
#define LS_DATA_VETTING_H

#include "data/dataset.h"

/* What is asked of a file. */
typedef struct {
    bool uses[LS_LABEL_COUNT];
    bool guesses_keys;         /* the one key that could be a label is taken for it */
    bool takes_predictions;    /* for labels */
    bool has_no_config;        /* so nequip's choice among sets of labels settles nothing */
    bool trains;               /* on some of its frames */
    bool refuses_zero_weights; /* which are not being used */
    bool has_fixed_shifts;     /* in a unit that nobody has named, so that converting energies is unsafe */
} ls_demands;

/* Every label, under any key that can be found. */
#define LS_ALL_LABELS .uses = {true, true, true}, .guesses_keys = true

/* Returns LS_ERR_INPUT, with a message that says what to do, if the file does not meet the demands. It
 * does not accept a join. */
ls_status ls_dataset_vet(const ls_dataset *dataset, const ls_demands *demands);

/* Warns of what ls_dataset_vet() would refuse, for a command that only looks. */
void ls_dataset_warn(const ls_dataset *dataset);

/* What a config must say for the file to be read as it was here. */
typedef struct {
    bool guesses_keys, prefers_free_energy, uses_weights;
} ls_liberties;

void ls_liberties_add(ls_liberties *liberties, const ls_dataset *dataset);

/* Whether any frame, or any label, has a weight other than 1, shown or hidden. */
bool ls_dataset_has_weights(const ls_dataset *dataset);

/* Whether energies were taken from a key for the free energy. */
bool ls_dataset_gives_free_energy(const ls_dataset *dataset);

/* The names of the keys and columns, or of the arrays, with commas: of the first file, in a join. */
const char *ls_dataset_names(const ls_dataset *dataset);

#endif

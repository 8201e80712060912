/* What a data set is made of, for readers and writers. The arrays refer to each other by offsets alone. */
#ifndef LS_DATA_STORE_H
#define LS_DATA_STORE_H

#include "base/text.h"
#include "data/dataset.h"

typedef struct {
    size_t first_atom, line, text_at;
    uint32_t atom_count;
    bool periodic[3], has[LS_LABEL_COUNT];
    bool keeps_own_name[LS_LABEL_COUNT]; /* the label came from the key that ls_label_name() gives */
    double cell[3][3], energy, stress[3][3];
} ls_record;

struct ls_dataset {
    char *path;
    size_t frame_count, atom_count;
    ls_record *records;
    uint8_t *atomic_numbers;
    double *positions, *forces;
    size_t record_capacity, number_capacity, position_capacity, force_capacity;
    ls_text text; /* for prediction: each frame's lines after the count, ended by '\n' */
};

#endif

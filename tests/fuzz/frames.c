#include <string.h>

#include "atoms/elements.h"
#include "fuzz.h"

static volatile double sum; /* so that no read is optimised away */

void visit_frames(const ls_dataset *dataset) {
    require(ls_dataset_size(dataset) > 0);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        sum += (double)strlen(ls_dataset_key(dataset, label));
    for (size_t index = 0; index < ls_dataset_size(dataset); index++) {
        const ls_sample sample = ls_dataset_sample(dataset, index);
        require(sample.frame.atom_count > 0);
        sum += (double)strlen(sample.config_type);
        for (size_t k = 0; k < 3 * sample.frame.atom_count; k++) {
            require(sample.frame.atomic_numbers[k / 3] < LS_ELEMENT_COUNT);
            sum += sample.frame.positions[k] + sample.forces[k];
        }
    }
}

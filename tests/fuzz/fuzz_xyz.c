/* Extended XYZ, read for training or for prediction. A prediction that reads back has the same atoms. */
#include "data/xyz/write.h"
#include "fuzz.h"

enum { MOST_ATOMS = 64 }; /* in a frame that is written */

static void write_and_read_back(const ls_dataset *dataset) {
    static const double zeros[3 * MOST_ATOMS];
    const size_t last = ls_dataset_size(dataset) - 1,
                 atoms = ls_dataset_sample(dataset, last).frame.atom_count;
    if (atoms > MOST_ATOMS) return;
    ls_text text = {0};
    require(ls_xyz_format_prediction(dataset, last, &(ls_xyz_results){1, zeros, zeros, .stress = zeros},
                                     &text) == LS_OK);
    ls_dataset *again;
    if (accepted(ls_dataset_read(file_of(text.bytes, text.length), NULL, &again)))
        require(ls_dataset_size(again) == 1 && ls_dataset_sample(again, 0).frame.atom_count == atoms);
    ls_dataset_destroy(again);
    ls_text_release(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *path = file_of(bytes, size);
    const ls_read_options options = {.for_prediction = size % 2, .keys.energy = size % 8 == 2 ? "E" : NULL};
    ls_dataset *dataset;
    if (!accepted(ls_dataset_read(path, &options, &dataset))) return 0;
    visit_frames(dataset);
    if (options.for_prediction) write_and_read_back(dataset);
    ls_dataset_destroy(dataset);
    return 0;
}

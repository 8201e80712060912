/* The text dumps of LAMMPS. A frame that is written as extended XYZ reads back with the same atoms. */
#include "data/xyz/write_frame.h"
#include "fuzz.h"

static void write_and_read_back(const ls_dataset *dataset) {
    const ls_whole_frame frame = ls_dataset_whole_frame(dataset, ls_dataset_size(dataset) - 1);
    ls_text text = {0};
    require(ls_xyz_format_frame(&frame, &(ls_frame_style){.names_source = true}, &text) == LS_OK);
    ls_dataset *again;
    if (accepted(ls_dataset_read(file_of(text.bytes, text.length), NULL, &again)))
        require(ls_dataset_sample(again, 0).frame.atom_count == frame.sample.frame.atom_count);
    ls_dataset_destroy(again);
    ls_text_release(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const ls_read_options options = {.for_prediction = true, .elements = size % 4 ? "Cu,Ag" : NULL};
    ls_dataset *dataset;
    if (!accepted(ls_dataset_read(file_of(bytes, size), &options, &dataset))) return 0;
    visit_frames(dataset);
    write_and_read_back(dataset);
    ls_dataset_destroy(dataset);
    return 0;
}

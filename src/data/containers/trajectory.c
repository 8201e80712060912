/* The file starts with a signature, a tag, a version, the number of frames, and the offset of a list of
 * their offsets. Each frame is a length followed by JSON. A frame without atomic numbers takes them, and
 * pbc, from the first. */
#include "data/containers/trajectory.h"

#include "data/containers/ase_json.h"
#include "data/containers/plain_file.h"

enum { WORD = 8, COUNT_AT = 32, LIST_AT = 40, HEADER_BYTES = 48 };

bool ls_trajectory_starts(ls_span start) {
    return (ls_span_take_prefix(&start, "- of Ulm") || ls_span_take_prefix(&start, "AFFormat")) &&
           ls_span_take_prefix(&start, "ASE-Trajectory");
}

static ls_status damaged(const char *what) {
    return ls_fail(LS_ERR_INPUT, "the file is cut off or damaged (%s does not lie within it)", what);
}

static ls_status parse_frame(ls_keyed *keyed, ls_span bytes, uint64_t place, ls_ase_map *frame) {
    const size_t size = ls_span_length(bytes);
    if (place > size - WORD || ls_integer_at(bytes.at + place, WORD) > size - WORD - place)
        return damaged("the frame");
    const char *text = bytes.at + place + WORD;
    *frame = (ls_ase_map){.binary = bytes};
    LS_CHECK(ls_ase_parse(keyed, (ls_span){text, text + ls_integer_at(bytes.at + place, WORD)}, &frame->map));

    frame->is_big_endian = json_is_false(json_object_get(frame->map, "_little_endian"));
    return LS_OK;
}

static ls_status put_frame(ls_keyed *keyed, ls_ase_map first, ls_ase_map frame) {
    LS_CHECK(ls_ase_begin(keyed, ls_ase_child(frame, "numbers").map ? frame : first, frame));
    const ls_ase_map calculator = ls_ase_child(frame, "calculator");
    ls_ase_note_calculator(keyed, json_string_value(json_object_get(calculator.map, "name")));
    LS_CHECK(ls_ase_put_results(keyed, calculator));
    LS_CHECK(ls_ase_put_all(keyed, ls_ase_child(frame, "info")));
    return ls_keyed_add(keyed);
}

static ls_status read_frames(const ls_plain_file *file, ls_keyed *keyed) {
    const char *bytes = file->bytes.at;
    const size_t size = ls_span_length(file->bytes);
    if (size < HEADER_BYTES) return damaged("its header");
    const uint64_t count = ls_integer_at(bytes + COUNT_AT, WORD), list = ls_integer_at(bytes + LIST_AT, WORD);
    if (list > size || count > (size - list) / WORD) return damaged("its list of frames");

    ls_status status = LS_OK;
    ls_ase_map first = {0};
    for (uint64_t k = 0; k < count && status == LS_OK; k++) {
        ls_ase_map frame = {0};
        status = parse_frame(keyed, file->bytes, ls_integer_at(bytes + list + k * WORD, WORD), &frame);
        if (k == 0) first = frame;
        if (status == LS_OK) status = put_frame(keyed, first, frame);
        if (k > 0) json_decref(frame.map);
    }
    json_decref(first.map);
    return ls_keyed_blame(keyed, status);
}

ls_status ls_trajectory_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading) {
    return ls_read_plain_file(lines, read_frames, options, reading);
}

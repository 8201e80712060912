/* What the readers of DFT programs' output share: steps that become frames or are left out, and the words of
 * text that Fortran wrote. */
#ifndef LS_DATA_DFT_STEPS_H
#define LS_DATA_DFT_STEPS_H

#include "data/records.h"
#include "data/xyz/lines.h"

enum { LS_MAX_DFT_SPECIES = 1024 };

/* Set all but the frame. */
typedef struct {
    ls_read_options options;
    ls_reading *reading;
    const char *units[LS_QUANTITY_COUNT]; /* the program's, which the frame is in */
    ls_next_frame frame;
} ls_steps;

/* Adds the frame, whose stress has our sign, and takes its labels out. Its cell stays as it was, and its
 * positions do too if they are in Å. */
ls_status ls_steps_add(ls_steps *steps, const bool periodic[3]);

/* Counts the step, and takes its labels out. */
void ls_steps_leave_out(ls_steps *steps, ls_step_fault fault);

/* Gives the notes, releases the frame and returns `status`. */
ls_status ls_steps_finish(ls_steps *steps, ls_status status);

/* Notes the counts in reading->facts, if there are any. */
void ls_note_steps_left_out(ls_reading *reading);

/* Gives `take` each line that is not blank, trimmed. A failure gets the file's name and the line's number. */
ls_status ls_each_line(ls_lines *lines, ls_status (*take)(void *reader, ls_span line), void *reader);

/* Takes finite numbers off the front. They may fill their fields, so that no blank separates them. */
bool ls_take_fields(ls_span *rest, size_t count, double *values);

/* Whether the line has stars, where a number did not fit Fortran's field, or a NaN or an infinity. */
bool ls_has_overflow(ls_span line);

/* Takes a whole number from 1 to `most` off the front. */
bool ls_take_count(ls_span *rest, size_t most, size_t *count);

/* The atomic number that a label such as Fe2, O_w or CL starts with, or 0. */
uint8_t ls_element_of_label(ls_span label);

/* The same for a symbol as it is spelt, with no letter after it: Fe2 and Ti_sv, but not HW or PAW. */
uint8_t ls_element_before_tag(ls_span word);

/* Turns fractional coordinates into Cartesian ones, in place: position = fractions . cell */
void ls_to_cartesian(const ls_record *record, double position[3]);

#endif

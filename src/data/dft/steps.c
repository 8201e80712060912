#include "data/dft/steps.h"

#include <math.h>

#include "atoms/elements.h"
#include "data/convert.h"

static bool is_unread(const char *key) {
    return key && !*key;
}

/* The program has one name for each label, so a key can only leave it unread. */
static void blank_absent_labels(const ls_label_keys *keys, ls_next_frame *frame) {
    ls_record *record = &frame->record;
    record->has[LS_ENERGY] &= !is_unread(keys->energy);
    record->has[LS_FORCES] &= !is_unread(keys->forces);
    record->has[LS_STRESS] &= !is_unread(keys->stress) || !is_unread(keys->virial);

    if (!record->has[LS_ENERGY]) record->energy = NAN;
    for (size_t k = 0; k < 3 * (size_t)record->atom_count && !record->has[LS_FORCES]; k++)
        frame->forces[k / 3][k % 3] = NAN;
    for (int k = 0; k < 9 && !record->has[LS_STRESS]; k++)
        record->stress[k / 3][k % 3] = NAN;
}

ls_status ls_steps_add(ls_steps *steps, const bool periodic[3]) {
    static const char *const keys[LS_LABEL_COUNT] = {"free_energy", "forces", "stress"}; /* as ASE has them */
    ls_record *record = &steps->frame.record;
    const ls_record written = *record;
    record->weight = 1;
    for (int k = 0; k < 3; k++) {
        record->periodic[k] = periodic[k];
        record->label_weights[k] = 1;
    }

    record->text_at = steps->reading->text.length;
    blank_absent_labels(&steps->options.keys, &steps->frame);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (record->has[label]) steps->reading->facts.keys[label] = ls_show(ls_span_of(keys[label]));

    /* The program's units are known, so they replace whatever the user has said. */
    ls_read_options options = steps->options;
    options.mending = (ls_mending){0};
    memcpy(options.mending.units, steps->units, sizeof steps->units);
    const ls_unit_sizes sizes = ls_unit_sizes_of(&options);
    const ls_status status = ls_convert_and_add(&options, &sizes, &steps->frame, steps->reading);

    *record = written;
    memset(record->has, 0, sizeof record->has);
    return status;
}

void ls_steps_leave_out(ls_steps *steps, ls_step_fault fault) {
    steps->reading->facts.steps_left_out[fault]++;
    memset(steps->frame.record.has, 0, sizeof steps->frame.record.has);
}

void ls_note_steps_left_out(ls_reading *reading) {
    static const char *const causes[LS_STEP_FAULT_COUNT] = {
        [LS_STEP_UNCONVERGED] = "unconverged",
        [LS_STEP_MACHINE_LEARNED] = "machine-learned",
        [LS_STEP_INCOMPLETE] = "not written in full",
        [LS_STEP_CUT_OFF] = "cut off",
    };
    ls_text counts = {0};
    size_t sum = 0;
    for (ls_step_fault fault = 0; fault < LS_STEP_FAULT_COUNT; fault++) {
        const size_t count = reading->facts.steps_left_out[fault];
        if (count) ls_text_printf(&counts, "%s%zu %s", sum ? ", " : "", count, causes[fault]);
        sum += count;
    }

    if (sum && !reading->is_in_collection)
        ls_reading_note(reading, LS_LOG_NOTICE, "leaving out %zu of %zu steps: %s", sum,
                        sum + reading->frame_count, ls_text_string(&counts));
    ls_text_release(&counts);
}

ls_status ls_steps_finish(ls_steps *steps, ls_status status) {
    ls_reading *reading = steps->reading;
    ls_next_frame_release(&steps->frame);
    if (!ls_mending_equal(&steps->options.mending, &(ls_mending){0}))
        ls_reading_note(reading, LS_LOG_NOTICE,
                        "its program's units and signs are known, so no option converts or mends them");
    ls_note_steps_left_out(reading);
    ls_reading_sum_up(reading, &steps->options);
    return status;
}

ls_status ls_each_line(ls_lines *lines, ls_status (*take)(void *reader, ls_span line), void *reader) {
    ls_status status;
    for (;;) {
        ls_span line;
        LS_TRY(ls_lines_next(lines, &line));
        if (!line.at) return LS_OK;
        ls_span_skip_byte_order_mark(&line);
        line = ls_span_trim(line);
        if (line.at < line.end) LS_TRY(take(reader, line));
    }
done:
    return ls_fail_within(status, "%s: line %zu", lines->path, lines->number);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* A sign after a digit starts the next field. Where only digits follow, as in 0.000100.000, the fields have
 * as many decimals as the last of them. */
static ls_span take_field(ls_span *rest) {
    enum { LONGEST = 256 };
    ls_span_skip_blanks(rest);
    const char *start = rest->at, *at = start, *first_point = NULL, *last_point = NULL;
    for (; at < rest->end && at - start < LONGEST && !ls_is_blank(*at) && !strchr(",;)", *at); at++) {
        if (*at == '-' && at > start && is_digit(at[-1])) break;
        if (*at == '.') *(first_point ? &last_point : &first_point) = at;
    }
    rest->at = last_point ? first_point + (at - last_point) : at;
    return (ls_span){start, rest->at};
}

bool ls_take_fields(ls_span *rest, size_t count, double *values) {
    for (size_t k = 0; k < count; k++)
        if (!ls_span_to_number(take_field(rest), &values[k]) || !isfinite(values[k])) return false;
    return true;
}

bool ls_has_overflow(ls_span line) {
    return ls_span_has(line, "***") || ls_span_has(line, "NaN") || ls_span_has(line, "Inf");
}

bool ls_take_count(ls_span *rest, size_t most, size_t *count) {
    double number;
    if (!ls_take_fields(rest, 1, &number) || number < 1 || number > (double)most || number != floor(number))
        return false;
    *count = (size_t)number;
    return true;
}

uint8_t ls_element_of_label(ls_span label) {
    for (size_t length = ls_min_size(ls_span_length(label), 2); length > 0; length--) {
        const char symbol[2] = {(char)(label.at[0] & ~0x20), (char)(label.at[length - 1] | 0x20)};
        const int number = ls_element_number(symbol, length);
        if (number > 0) return (uint8_t)number;
    }
    return 0;
}

uint8_t ls_element_before_tag(ls_span word) {
    const char *end = word.at;
    while (end < word.end && (*end | 0x20) >= 'a' && (*end | 0x20) <= 'z')
        end++;
    const int number = ls_element_number(word.at, (size_t)(end - word.at));
    return number > 0 ? (uint8_t)number : 0;
}

void ls_to_cartesian(const ls_record *record, double position[3]) {
    const double a = position[0], b = position[1], c = position[2];
    for (int k = 0; k < 3; k++)
        position[k] = a * record->cell[0][k] + b * record->cell[1][k] + c * record->cell[2][k];
}

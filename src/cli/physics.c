#include "cli/physics.h"

#include <stdio.h>
#include <string.h>

#include "cli/terminal.h"
#include "physics/words.h"

enum { TITLE_COLUMNS = 18, INDENT = TITLE_COLUMNS + 3 };

static void print_constants(const ls_elastic *elastic) {
    for (size_t row = 0; row < 6; row++) {
        const double *c = elastic->constants[row];
        ls_print_line(LS_PLAIN, "%*s %7.1f %7.1f %7.1f %7.1f %7.1f %7.1f", INDENT - 3, row ? "" : "in GPa",
                      ls_tidy_constant(c[0]), ls_tidy_constant(c[1]), ls_tidy_constant(c[2]),
                      ls_tidy_constant(c[3]), ls_tidy_constant(c[4]), ls_tidy_constant(c[5]));
    }
}

static void print_flaws(const ls_physics *result, ls_severity severity) {
    const char *lead = severity == LS_FAILURE ? "Failure: " : "Doubt: ";
    for (const ls_flaw *flaw = result->flaws; flaw < result->flaws + result->flaw_count; flaw++)
        if (flaw->severity == severity) ls_print_wrapped(lead, strlen(lead), "%s", flaw->text);
}

void ls_print_physics(const ls_physics *result) {
    ls_text text = {0};
    for (ls_topic topic = 0; topic < LS_TOPIC_COUNT; topic++) {
        char lead[INDENT + 1];
        snprintf(lead, sizeof lead, "  %-*s ", TITLE_COLUMNS, ls_topic_title(topic));
        ls_text_clear(&text);
        ls_describe_physics(result, topic, &text);
        if (text.length) ls_print_wrapped(lead, INDENT, "%s", ls_text_string(&text));
        if (topic == LS_TOPIC_ELASTIC && result->elastic.is_known) print_constants(&result->elastic);
    }
    ls_text_release(&text);

    ls_print_lines("\n");
    print_flaws(result, LS_FAILURE);
    print_flaws(result, LS_DOUBT);
    if (ls_count_flaws(result, LS_FAILURE))
        ls_print_line(LS_BAD, "The model has failed the check.");
    else
        ls_print_line(LS_GOOD, "The model has passed the check.");
}

void ls_print_quick_check(const ls_physics *result, const char *folder) {
    const bool has_failed = ls_count_flaws(result, LS_FAILURE) > 0;
    if (!has_failed && ls_is_quiet()) return;

    ls_print_lines("\n");
    ls_print_line(has_failed ? LS_BAD : LS_PLAIN, "The model has %s a quick check of its physics, on %s.",
                  has_failed ? "failed" : "passed", result->formula);
    print_flaws(result, LS_FAILURE);
    ls_print_sentence("`lockstep check` on %s makes the whole check.", folder);
}

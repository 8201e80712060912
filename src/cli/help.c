#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#include "base/device/nvrtc.h"
#include "base/isa.h"
#include "cli/commands/table.h"
#include "cli/terminal.h"
#include "data/store_format.h"
#include "lockstep/checkpoint.h"
#include "potential/file/model_file.h"

enum { NARROW = 64, NARROW_INDENT = 11 }; /* columns */

static void print_heading(const char *heading) {
    putchar('\n');
    ls_print_line(LS_STRONG, "%s", heading);
}

/* In a narrow window the purpose goes below its term. */
static void print_entry(const char *term, const char *purpose) {
    const size_t columns = ls_terminal_columns();
    if (!columns || columns >= NARROW) {
        ls_print_wrapped(term, strlen(term), "%s", purpose);
        return;
    }
    ls_print_line(LS_PLAIN, "%s", term);
    ls_print_wrapped("", NARROW_INDENT, "%*s%s", NARROW_INDENT, "", purpose);
}

static void print_flags(const ls_command *command) {
    print_heading("Options:");
    for (const ls_flag *f = ls_flags; f->name; f++) {
        if (!ls_takes_flag(command, f) || !f->purpose) continue;
        char usage[32], term[64];
        snprintf(usage, sizeof usage, "%s %s", f->name, f->value);
        snprintf(term, sizeof term, "  %3s%s %-21s  ", f->short_name ? f->short_name : "",
                 f->short_name ? "," : " ", usage);
        print_entry(term, f->purpose);
    }
}

static void print_examples(const ls_command *command) {
    for (size_t i = 0; i < LS_COUNT(command->examples) && command->examples[i]; i++)
        printf("  lockstep %s%s%s\n", command->name, *command->examples[i] ? " " : "", command->examples[i]);
}

static void print_overview(void) {
    ls_print_sentence(
        "Lockstep trains NequIP, Allegro and MACE potentials, to the same bits on any number of ranks.");

    print_heading("Usage:");
    for (const ls_command *c = ls_commands; c->name; c++) {
        char term[32];
        snprintf(term, sizeof term, "  lockstep %-10s  ", c->name);
        print_entry(term, c->purpose);
    }

    print_flags(NULL);
    print_heading("Example:");
    for (const ls_command *c = ls_commands; c->name; c++)
        print_examples(c);
    putchar('\n');
    ls_print_sentence("`lockstep COMMAND --help` lists a command's operands and options.");
}

void ls_print_help(const ls_command *command) {
    if (!command) {
        print_overview();
        return;
    }

    ls_print_sentence("%s.", command->purpose);
    putchar('\n');
    ls_print_wrapped("Usage: ", strlen("Usage: "), "lockstep %s %s%s[OPTIONS]", command->name,
                     command->operands, *command->operands ? " " : "");
    if (command->details) putchar('\n');
    if (command->details) ls_print_sentence("%s", command->details);

    print_flags(command);
    print_heading("Example:");
    print_examples(command);
}

static void print_isa(void) {
    ls_text available = {0};
    for (ls_isa isa = 0; isa < LS_ISA_COUNT; isa++)
        if (ls_isa_supported(isa))
            ls_text_printf(&available, "%s%s", available.length ? ", " : "", ls_isa_name(isa));

    ls_isa chosen;
    const bool is_chosen = ls_isa_choose(&chosen) == LS_OK;
    ls_print_field("ISA", "%s (available: %s)", is_chosen ? ls_isa_name(chosen) : ls_last_error(),
                   ls_text_string(&available));
    ls_text_release(&available);
}

/* Prints only the library's name. MPICH's text has many lines, with tabs, and Open MPI's names its
 * packager after a comma. */
static void print_mpi(void) {
    const char *library = ls_mpi_library();
    if (!library) {
        ls_print_field("MPI", "%s", ls_last_error());
        return;
    }

    char name[96];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(library, ",\n"), library);
    for (char *tab; (tab = strchr(name, '\t'));)
        *tab = ' ';
    const char *launcher = ls_mpi_launcher();
    ls_print_field("MPI", "%s (%s)", name, launcher ? launcher : ls_last_error());
}

static void print_nvrtc(void) {
    ls_text found = {0};
    ls_nvrtc_list(&found);
    ls_print_field("NVRTC", "%s",
                   found.length ? ls_text_string(&found) : "none was found; only CUDA needs it");
    ls_text_release(&found);
}

void ls_print_version(void) {
    printf("lockstep %s\n", LOCKSTEP_VERSION);
    print_isa();
    print_mpi();
    print_nvrtc();
    ls_print_field("formats", "model %d, checkpoint %s, data store %d", LS_MODEL_FORMAT_VERSION,
                   LS_CHECKPOINT_VERSION, LS_STORE_VERSION);
}

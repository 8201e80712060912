#include "cli/help.h"

#include <stdio.h>

#include "base/memory.h"
#include "cli/commands/table.h"

void ls_print_help(const ls_command *command) {
    if (!command) {
        printf("Lockstep trains NequIP potentials on CPUs, to the same bits on any number of "
               "ranks.\n\nUsage:\n");
        for (const ls_command *c = ls_commands; c->name; c++)
            printf("  lockstep %-10s %-22s  %s\n", c->name, c->operands, c->purpose);
    } else {
        printf("%s.\n\nUsage: lockstep %s %s [OPTIONS]\n", command->purpose, command->name,
               command->operands);
        if (command->details) printf("\n%s\n", command->details);
    }
    printf("\nOptions:\n");
    for (const ls_flag *f = ls_flags; f->name; f++) {
        if (!ls_takes_flag(command, f) || !f->purpose) continue;
        char usage[32];
        snprintf(usage, sizeof usage, "%s %s", f->name, f->value);
        printf("  %3s%s %-18s %s\n", f->short_name ? f->short_name : "", f->short_name ? "," : " ", usage,
               f->purpose);
    }
    printf("\nExample:\n");
    for (const ls_command *c = ls_commands; c->name; c++)
        for (size_t i = 0; i < LS_COUNT(c->examples) && c->examples[i] && (!command || c == command); i++)
            printf("  lockstep %s %s\n", c->name, c->examples[i]);
    if (!command) printf("\n`lockstep COMMAND --help` lists a command's options.\n");
}

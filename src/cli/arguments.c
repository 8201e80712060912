#include "cli/arguments.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { MOST_WORKERS = 4096 };

static const struct command {
    const char *name, *operands, *purpose, *example;
    size_t fewest, most; /* operands */
} commands[] = {
    [LS_COMMAND_TRAIN] = {"train", "CONFIG [KEY=VALUE ...]", "Train a potential from a nequip-train config",
                          "train config.yaml trainer.max_epochs=50 --ranks 4 --out runs/first", 0, SIZE_MAX},
    [LS_COMMAND_PREDICT] = {"predict", "MODEL DATA -o OUT.xyz", "Write a model's energies, forces and stress",
                            "predict runs/first/model.safetensors frames.xyz -o predicted.xyz", 2, 2},
    [LS_COMMAND_TEST] = {"test", "MODEL DATA...", "Measure a model's errors against labels",
                         "test runs/first/model.safetensors test.xyz", 2, SIZE_MAX},
    [LS_COMMAND_INSPECT] = {"inspect", "DATA", "Show what is understood of a data file",
                            "inspect frames.xyz --cutoff 5", 1, 1},
    [LS_COMMAND_CONVERT] = {"convert", "OLD.yaml", "Turn a flat config of nequip 0.6 into a current one",
                            "convert old.yaml -o config.yaml", 1, 1},
    [LS_COMMAND_IMPORT] = {"import", "NEQUIP_FILE -o MODEL", "Make a model of nequip's checkpoint or package",
                           "import best.ckpt -o model.safetensors", 1, 1},
    [LS_COMMAND_EXPORT] = {"export", "MODEL -o OUT.ckpt",
                           "Write a checkpoint that nequip packages and compiles",
                           "export runs/first/model.safetensors -o model.ckpt", 1, 1},
    [LS_COMMAND_STRATEGIES] = {"strategies", "", "List the ways that ranks can exchange gradients",
                               "strategies", 0, 0},
};

enum {
    TRAIN = 1 << LS_COMMAND_TRAIN,
    PREDICT = 1 << LS_COMMAND_PREDICT,
    TEST = 1 << LS_COMMAND_TEST,
    INSPECT = 1 << LS_COMMAND_INSPECT,
    STRATEGIES = 1 << LS_COMMAND_STRATEGIES,
    CONVERT = 1 << LS_COMMAND_CONVERT,
    IMPORT = 1 << LS_COMMAND_IMPORT,
    EXPORT = 1 << LS_COMMAND_EXPORT,
    BARE = 1 << LS_NO_COMMAND,
    ALL = TRAIN | PREDICT | TEST | INSPECT
};

#define FIELD(name) offsetof(ls_arguments, name)

static const struct flag {
    const char *name, *short_name, *value;
    enum { SWITCH, COUNT, COUNT_OR_ZERO, SECONDS, TEXT } kind;
    unsigned commands;
    size_t field;
    const char *purpose;
} flags[] = {
    {"--ranks", NULL, "N", COUNT, TRAIN, FIELD(ranks),
     "Start N ranks on this machine; the result is the same"},
    {"--threads", NULL, "N", COUNT, ALL, FIELD(threads),
     "Threads in each rank (default: its share of the cores)"},
    {"--launcher", NULL, "COMMAND", TEXT, TRAIN, FIELD(launcher),
     "Start them on other hosts too, with this mpirun or srun"},
    {"--restarts", NULL, "N", COUNT_OR_ZERO, TRAIN, FIELD(restarts),
     "After a failure, go on from the last checkpoint, up to N times"},
    {"--timeout", NULL, "SECONDS", SECONDS, ALL, FIELD(timeout),
     "Give up on a rank that is silent for this long (default: 120)"},
    {"--strategy", NULL, "NAME", TEXT, TRAIN, FIELD(strategy),
     "How ranks exchange gradients (default: auto)"},
    {"--out", "-o", "DIR", TEXT, TRAIN, FIELD(out), "The run's folder (default: runs/NAME-HASH)"},
    {"--out", "-o", "FILE", TEXT, PREDICT, FIELD(out), "The extended XYZ file to write"},
    {"--out", "-o", "FILE", TEXT, CONVERT, FIELD(out), "The config to write (default: standard output)"},
    {"--out", "-o", "FILE", TEXT, IMPORT | EXPORT, FIELD(out), "The file to write"},
    {"--energy-unit", NULL, "UNIT", TEXT, IMPORT, FIELD(energy_unit),
     "The unit that it was trained in (default: ZBL's, else eV)"},
    {"--config-path", "-cp", "DIR", TEXT, TRAIN, FIELD(config_folder),
     "In place of CONFIG: its folder (default: .)"},
    {"--config-name", "-cn", "NAME", TEXT, TRAIN, FIELD(config_name), "And its name (default: config)"},
    {"--config-dir", "-cd", "DIR", TEXT, TRAIN, FIELD(config_dir), "One more folder to look for configs in"},
    {"--multirun", "-m", "", SWITCH, TRAIN, FIELD(multirun), NULL}, /* known only to be refused by name */
    {"--dry-run", NULL, "", SWITCH, TRAIN, FIELD(dry_run),
     "Show the plan and the memory it needs, and train nothing"},
    {"--init", NULL, "WEIGHTS", TEXT, TRAIN, FIELD(init),
     "Start from a model or checkpoint, ours or nequip's"},
    {"--fresh", NULL, "", SWITCH, TRAIN, FIELD(fresh), "Replace the run that the folder holds"},
    {"--keys", NULL, "LIST", TEXT, ALL, FIELD(keys),
     "Names of the labels: energy=K,forces=K,stress=K,virial=K"},
    {"--cutoff", NULL, "R", TEXT, INSPECT, FIELD(cutoff), "Count the pairs of atoms closer than R"},
    {"--json", NULL, "", SWITCH, TEST | INSPECT, FIELD(json), "Print JSON"},
    {"--help", "-h", "", SWITCH, ALL | STRATEGIES | CONVERT | IMPORT | EXPORT | BARE, FIELD(help),
     "Show this help"},
    {"--version", NULL, "", SWITCH, BARE, FIELD(version), "Show the version"},
};

static bool takes(ls_command command, const struct flag *flag) {
    return flag->commands & 1U << command;
}

void ls_print_help(ls_command command) {
    if (command == LS_NO_COMMAND) {
        printf("Lockstep trains NequIP potentials on CPUs, to the same bits on any number of "
               "ranks.\n\nUsage:\n");
        for (const struct command *c = commands; c < commands + LS_COUNT(commands); c++)
            printf("  lockstep %-10s %-22s  %s\n", c->name, c->operands, c->purpose);
    } else {
        printf("%s.\n\nUsage: lockstep %s %s [OPTIONS]\n", commands[command].purpose, commands[command].name,
               commands[command].operands);
    }
    if (command == LS_COMMAND_TRAIN)
        printf("\nKEY=VALUE changes a key of the config, +KEY=VALUE adds one and ~KEY removes one.\n"
               "Under mpirun or srun the same command joins the job.\n");
    printf("\nOptions:\n");
    for (const struct flag *f = flags; f < flags + LS_COUNT(flags); f++) {
        if (!takes(command, f) || !f->purpose) continue;
        char usage[32];
        snprintf(usage, sizeof usage, "%s %s", f->name, f->value);
        printf("  %3s%s %-18s %s\n", f->short_name ? f->short_name : "", f->short_name ? "," : " ", usage,
               f->purpose);
    }
    printf("\nExample:\n");
    for (size_t c = 0; c < LS_COUNT(commands); c++)
        if (command == LS_NO_COMMAND || command == c) printf("  lockstep %s\n", commands[c].example);
    if (command == LS_NO_COMMAND) printf("\n`lockstep COMMAND --help` lists a command's options.\n");
}

static ls_status find_command(const char *word, ls_command *command) {
    const char *names[LS_COUNT(commands)];
    for (size_t c = 0; c < LS_COUNT(commands); c++) {
        names[c] = commands[c].name;
        if (strcmp(word, names[c]) != 0) continue;
        *command = (ls_command)c;
        return LS_OK;
    }
    const char *nearest = ls_nearest_name(word, names, LS_COUNT(names));
    if (nearest) return ls_fail(LS_ERR_INPUT, "unknown command '%s'; did you mean '%s'?", word, nearest);
    return ls_fail(LS_ERR_INPUT, "unknown command '%s'; `lockstep --help` lists the commands", word);
}

static ls_status find_flag(ls_command command, const char *name, const struct flag **out) {
    const char *names[LS_COUNT(flags)];
    size_t count = 0;
    bool elsewhere = false;
    for (const struct flag *f = flags; f < flags + LS_COUNT(flags); f++) {
        const bool named = strcmp(name, f->name) == 0 || (f->short_name && strcmp(name, f->short_name) == 0);
        elsewhere |= named;
        if (!takes(command, f)) continue;
        names[count++] = f->name;
        *out = f;
        if (named) return LS_OK;
    }
    if (elsewhere && command == LS_NO_COMMAND)
        return ls_fail(LS_ERR_INPUT, "%s must come after a command", name);
    if (elsewhere)
        return ls_fail(LS_ERR_INPUT, "`lockstep %s` has no option %s", commands[command].name, name);
    const char *nearest = ls_nearest_name(name, names, count);
    if (nearest) return ls_fail(LS_ERR_INPUT, "unknown option '%s'; did you mean '%s'?", name, nearest);
    return ls_fail(LS_ERR_INPUT, "unknown option '%s'; --help lists the options", name);
}

static ls_status set_flag(const struct flag *flag, const char *value, ls_arguments *arguments) {
    void *field = (char *)arguments + flag->field;
    if (flag->kind == SWITCH) {
        *(bool *)field = true;
        return value ? ls_fail(LS_ERR_INPUT, "%s takes no value", flag->name) : LS_OK;
    }
    if (!value || !*value)
        return ls_fail(LS_ERR_INPUT, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
    if (flag->kind == TEXT) {
        *(const char **)field = value;
        return LS_OK;
    }
    char *end = NULL;
    if (flag->kind == SECONDS) {
        const double seconds = strtod(value, &end);
        if (*end || !(seconds > 0))
            return ls_fail(LS_ERR_INPUT, "%s takes a number of seconds above 0, or inf, not '%s'", flag->name,
                           value);
        *(double *)field = seconds;
        return LS_OK;
    }
    const long count = strtol(value, &end, 10), least = flag->kind == COUNT;
    if (*end || count < least || count > MOST_WORKERS)
        return ls_fail(LS_ERR_INPUT, "%s takes a whole number from %ld to %d, not '%s'", flag->name, least,
                       MOST_WORKERS, value);
    *(size_t *)field = (size_t)count;
    return LS_OK;
}

/* Reads "--flag", "--flag=VALUE" or "--flag VALUE", and leaves *words at the last word used. */
static ls_status read_flag(char *const **words, ls_arguments *arguments) {
    const char *word = **words, *next = (*words)[1], *value = strchr(word, '=');
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const struct flag *flag = NULL;
    LS_CHECK(find_flag(arguments->command, name, &flag));
    if (value) return set_flag(flag, value + 1, arguments);
    if (flag->kind == SWITCH || !next || strncmp(next, "--", 2) == 0) return set_flag(flag, NULL, arguments);
    ++*words;
    return set_flag(flag, next, arguments);
}

static ls_status check_complete(const ls_arguments *arguments) {
    if (arguments->help || arguments->version) return LS_OK;
    if (arguments->command == LS_NO_COMMAND)
        return ls_fail(LS_ERR_INPUT, "expected a command, such as train; `lockstep --help` lists them");
    const struct command *c = &commands[arguments->command];
    if (arguments->operand_count > c->most)
        return ls_fail(LS_ERR_INPUT, "unexpected '%s'; usage: lockstep %s %s", arguments->operands[c->most],
                       c->name, c->operands);
    if (arguments->operand_count < c->fewest ||
        ((PREDICT | IMPORT | EXPORT) & 1U << arguments->command && !arguments->out))
        return ls_fail(LS_ERR_INPUT, "too few arguments; usage: lockstep %s %s", c->name, c->operands);
    return LS_OK;
}

ls_status ls_arguments_parse(int argc, char *const *argv, ls_arguments *arguments) {
    *arguments = (ls_arguments){.argv = argv, .command = LS_NO_COMMAND};
    LS_CHECK(LS_ALLOC(arguments->operands, (size_t)argc));
    bool flags_ended = false;
    for (char *const *word = argv + 1; argc > 0 && *word; word++) {
        if (!flags_ended && strcmp(*word, "--") == 0)
            flags_ended = true;
        else if (!flags_ended && **word == '-' && (*word)[1])
            LS_CHECK(read_flag(&word, arguments));
        else if (arguments->command != LS_NO_COMMAND)
            arguments->operands[arguments->operand_count++] = *word;
        else if (strcmp(*word, "help") == 0)
            arguments->help = true;
        else
            LS_CHECK(find_command(*word, &arguments->command));
    }
    return check_complete(arguments);
}

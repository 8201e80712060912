#include "cli/parser.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/device/choose.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/commands/table.h"
#include "config/tree.h"

enum { MOST_WORKERS = 4096 };

/* The only name that `word` is the start of, or else the one that it misspells, or NULL. */
static const char *guess(const char *word, const char *const *names, size_t count) {
    const char *completion = NULL;
    size_t completions = 0;
    for (size_t i = 0; i < count; i++) {
        if (!ls_starts_with(names[i], word)) continue;
        completion = names[i];
        completions++;
    }
    return completions == 1 ? completion : ls_nearest_name(word, names, count);
}

static ls_status refuse_command(const char *word) {
    const char *names[LS_MOST_COMMANDS + 2] = {"help", "--version"};
    size_t count = 2;
    for (const ls_command *c = ls_commands; c->name; c++)
        names[count++] = c->name;

    if (strchr(word, '.') && access(word, F_OK) == 0)
        return ls_fail(LS_ERR_INPUT, "expected a command, such as train or inspect, before the file %s",
                       word);

    const char *meant = guess(word, names, count);
    if (meant) return ls_fail(LS_ERR_INPUT, "unknown command '%s'; did you mean '%s'?", word, meant);
    return ls_fail(LS_ERR_INPUT, "unknown command '%s'; `lockstep --help` lists the commands", word);
}

static ls_status refuse_flag(const ls_command *command, const char *name) {
    const char *owners[LS_MOST_COMMANDS], *names[LS_MOST_FLAGS];
    size_t count = 0;
    for (const ls_command *c = ls_commands; c->name; c++)
        if (ls_flag_named(c, name)) owners[count++] = c->name;
    if (count && !command) return ls_fail(LS_ERR_INPUT, "%s must come after a command", name);
    if (count)
        return ls_fail(LS_ERR_INPUT, "`lockstep %s` has no option %s, which is for %s", command->name, name,
                       ls_phrase_list(owners, count, "and").text);
    if (ls_flag_named(NULL, name))
        return ls_fail(LS_ERR_INPUT, "%s goes without a command: lockstep %s", name, name);

    for (const ls_flag *f = ls_flags; f->name; f++)
        if (ls_takes_flag(command, f)) names[count++] = f->name;
    const char *meant = guess(name, names, count);
    if (meant) return ls_fail(LS_ERR_INPUT, "unknown option '%s'; did you mean '%s'?", name, meant);
    return ls_fail(LS_ERR_INPUT, "unknown option '%s'; --help lists the options", name);
}

static ls_status set_flag(const ls_flag *flag, const char *value, ls_arguments *arguments) {
    void *field = (char *)arguments + flag->field;
    if (flag->kind == LS_FLAG_SWITCH) {
        *(bool *)field = true;
        return value ? ls_fail(LS_ERR_INPUT, "%s takes no value", flag->name) : LS_OK;
    }

    if (!value || !*value)
        return ls_fail(LS_ERR_INPUT, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
    if (flag->kind == LS_FLAG_TEXT) {
        *(const char **)field = value;
        return LS_OK;
    }

    if (flag->kind == LS_FLAG_PATHS) {
        ls_path_list *list = field;
        list->at[list->count++] = value;
        return LS_OK;
    }

    char *end = NULL;
    if (flag->kind == LS_FLAG_SECONDS) {
        const double seconds = strtod(value, &end);
        if (*end || !(seconds > 0))
            return ls_fail(LS_ERR_INPUT, "%s takes a number of seconds above 0, or inf, not '%s'", flag->name,
                           value);
        *(double *)field = seconds;
        return LS_OK;
    }

    const long count = strtol(value, &end, 10), least = flag->kind == LS_FLAG_COUNT;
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
    const ls_flag *flag = ls_flag_named(arguments->command, name);
    if (!flag) return refuse_flag(arguments->command, name);

    if (value) return set_flag(flag, value + 1, arguments);
    if (flag->kind == LS_FLAG_SWITCH || !next || ls_starts_with(next, "--"))
        return set_flag(flag, NULL, arguments);
    ++*words;
    return set_flag(flag, next, arguments);
}

static const char *ending_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : "";
}

/* The shell turns `--test a/?.xyz` into one value and some operands, which would then be trained on. */
static ls_status check_one_value(const ls_arguments *arguments, const ls_flag *flag) {
    const ls_path_list *list = (const void *)((const char *)arguments + flag->field);
    size_t files = arguments->train.count;
    for (size_t k = 0; k < arguments->operand_count; k++)
        files += access(arguments->operands[k], F_OK) == 0;

    char *const *word = arguments->argv;
    for (size_t k = 0; k < list->count && files > 1; k++) {
        while (*word && *word != list->at[k])
            word++;
        if (!*word)
            word = arguments->argv; /* it came as --flag=VALUE */
        else if (word[1] && access(word[1], F_OK) == 0 && strcmp(ending_of(*word), ending_of(word[1])) == 0)
            return ls_fail(
                LS_ERR_INPUT,
                "%s takes one value, so it is not clear where %s goes: put a glob in quotes, and other "
                "data before the options",
                flag->name, word[1]);
    }
    return LS_OK;
}

static ls_status check_complete(const ls_arguments *arguments) {
    if (arguments->help || arguments->version) return LS_OK;
    if (!arguments->command)
        return ls_fail(LS_ERR_INPUT, "expected a command, such as train; `lockstep --help` lists them");

    const ls_command *c = arguments->command;
    if (arguments->operand_count > c->most)
        return ls_fail(LS_ERR_INPUT, "unexpected '%s'; usage: lockstep %s %s", arguments->operands[c->most],
                       c->name, c->operands);
    if (arguments->operand_count < c->fewest || (c->needs_out && !arguments->out))
        return ls_fail(LS_ERR_INPUT, "too few arguments; usage: lockstep %s %s", c->name, c->operands);

    if (arguments->replay.count > 1)
        return ls_fail(LS_ERR_INPUT, "--replay can be given only once: name a folder, or a glob in quotes");

    for (const ls_flag *f = ls_flags; f->name; f++)
        if (f->kind == LS_FLAG_PATHS && ls_takes_flag(c, f)) LS_CHECK(check_one_value(arguments, f));
    return LS_OK;
}

ls_status ls_arguments_parse(int argc, char *const *argv, ls_arguments *arguments) {
    *arguments = (ls_arguments){.argv = argv};

    /* The operands and the lists share one allocation, with room for all the arguments in each. */
    ls_path_list *const lists[] = {&arguments->train, &arguments->val, &arguments->test, &arguments->replay};
    LS_CHECK(LS_ALLOC(arguments->operands, (1 + LS_COUNT(lists)) * (size_t)argc));
    for (size_t k = 0; k < LS_COUNT(lists); k++)
        lists[k]->at = arguments->operands + (k + 1) * (size_t)argc;

    bool flags_ended = false;
    for (char *const *word = argv + 1; argc > 0 && *word; word++) {
        if (!flags_ended && strcmp(*word, "--") == 0)
            flags_ended = true;
        else if (!flags_ended && **word == '-' && (*word)[1])
            LS_CHECK(read_flag(&word, arguments));
        else if (arguments->command)
            arguments->operands[arguments->operand_count++] = *word;
        else if (strcmp(*word, "help") == 0)
            arguments->help = true;
        else if (ls_command_named(*word))
            arguments->command = ls_command_named(*word);
        else
            return refuse_command(*word);
    }

    LS_CHECK(ls_mending_check(&arguments->mending));
    if (arguments->device) LS_CHECK(ls_device_wish_read(arguments->device, &(ls_device_wish){0}));
    return check_complete(arguments);
}

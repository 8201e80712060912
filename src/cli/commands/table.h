/* Every command and flag. The parser, the help and main() know them only from here. */
#ifndef LS_CLI_COMMANDS_TABLE_H
#define LS_CLI_COMMANDS_TABLE_H

#include "cli/arguments.h"
#include "lockstep/world.h"

enum { LS_MOST_COMMANDS = 16, LS_MOST_FLAGS = 96 };

struct ls_command {
    const char *name, *operands, *purpose;
    const char *examples[3]; /* the words after the name */
    const char *details;     /* a paragraph for its help, or NULL */
    size_t fewest, most;     /* operands */
    bool needs_out;
    bool trains; /* its output is a log, and a signal asks it to save instead of ending it */
    /* A command has one of these two functions. The first runs on all ranks, and the second on the first
     * rank alone. */
    ls_status (*run)(ls_world *world, const ls_arguments *arguments);
    ls_status (*run_alone)(const ls_arguments *arguments);
};

typedef enum {
    LS_FLAG_SWITCH,
    LS_FLAG_COUNT,
    LS_FLAG_COUNT_OR_ZERO,
    LS_FLAG_SECONDS,
    LS_FLAG_TEXT,
    LS_FLAG_PATHS
} ls_flag_kind;

typedef struct {
    const char *name, *short_name, *value;
    ls_flag_kind kind;
    const char *commands; /* their names between spaces, with "lockstep" for no command; NULL for all */
    size_t field;         /* its offset in ls_arguments */
    const char *purpose;  /* NULL keeps it out of the help */
} ls_flag;

/* Each ends with a row that has no name. */
extern const ls_command ls_commands[];
extern const ls_flag ls_flags[];

/* NULL if there is no such command. */
const ls_command *ls_command_named(const char *name);

/* In these two, `command` is NULL if none was given. `word` may go on with "=VALUE". */
const ls_flag *ls_flag_named(const ls_command *command, const char *word);
bool ls_takes_flag(const ls_command *command, const ls_flag *flag);

#endif

/* What the command line says. */
#ifndef LS_CLI_ARGUMENTS_H
#define LS_CLI_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "data/mending.h"

typedef struct ls_command ls_command;

/* The values of a flag that may be given many times. */
typedef struct {
    const char **at;
    size_t count;
} ls_path_list;

typedef struct {
    char *const *argv;
    const ls_command *command; /* or NULL */
    const char **operands;     /* for free(), which releases the lists too */
    size_t operand_count;
    size_t ranks, threads; /* 0 if not given */
    size_t restarts;
    size_t committee, member; /* 0 if not given */
    double timeout;           /* 0 if not given */
    const char *launcher;
    const char *precision;
    const char *head; /* of a MACE file, or the mode of a SevenNet file */
    const char *strategy, *device, *out, *init, *keys, *cutoff, *energy_unit, *e0;
    const char *network, *size, *time;                    /* as they were typed */
    const char *config_folder, *config_name, *config_dir; /* Hydra's -cp, -cn and -cd */
    ls_path_list train, val, test; /* the first is train's --train-only, and select's --train */
    ls_path_list replay;
    const char *count, *elements;
    const char *temperature;
    ls_mending mending;
    bool trust_labels, shift_files;
    bool dry_run, multirun;
    bool fresh, json, quiet, help, version;
} ls_arguments;

/* Reads the value of --cutoff, which is 0 if the flag was not given. */
ls_status ls_arguments_cutoff(const ls_arguments *arguments, double *cutoff);

#endif

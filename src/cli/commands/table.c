#include "cli/commands/table.h"

#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "config/tree.h"

const ls_command ls_commands[] = {
    {"train", "DATA... | CONFIG [KEY=VALUE ...]",
     "Train a potential from data alone, or from a nequip config",
     .examples = {"frames.xyz --time 30m", "config.yaml trainer.max_epochs=50 --ranks 4 --out runs/first"},
     .details = "KEY=VALUE changes a key of the config, +KEY=VALUE adds one and ~KEY removes one. "
                "The same command resumes a run that was stopped. Under mpirun or srun it joins the job.",
     .most = SIZE_MAX, .trains = true, .run = ls_command_train},
    {"test", "MODEL DATA...", "Measure a model's errors against labels",
     .examples = {"runs/first/model.safetensors test.xyz"}, .fewest = 2, .most = SIZE_MAX,
     .run = ls_command_test},
    {"predict", "MODEL DATA... -o OUT.xyz", "Write a model's energies, forces and stress",
     .examples = {"runs/first/model.safetensors frames.xyz -o predicted.xyz"}, .fewest = 2, .most = SIZE_MAX,
     .needs_out = true, .run = ls_command_predict},
    {"select", "MODEL POOL... -n N -o OUT.xyz", "Pick the frames that are most worth labelling",
     .examples = {"runs/first md.lammpstrj -n 100 -o next.xyz"},
     .details =
         "They are unlike each other and unlike the training data, and uncertain if MODEL is a committee.",
     .fewest = 2, .most = SIZE_MAX, .needs_out = true, .run = ls_command_select},
    {"check", "MODEL [STRUCTURE]", "Try a model's physics before trusting it",
     .examples = {"runs/first", "model.safetensors crystal.xyz --temperature 900"},
     .details =
         "It relaxes the structure, or the lowest training frame of the model's run, and measures cohesion, "
         "stiffness, the repulsion of close atoms and a hot run. The exit status is 3 if the model fails.",
     .fewest = 1, .most = 2, .run = ls_command_check},
    {"report", "DIR...", "Rebuild a run's report.html, or compare runs",
     .examples = {"runs/first", "runs/first runs/second -o both.html"},
     .details = "A run may still be training: its report is then of the newest checkpoint.", .fewest = 1,
     .most = SIZE_MAX, .run = ls_command_report},
    {"inspect", "DATA... | MODEL", "Show what is understood of a data file or a model",
     .examples = {"frames.xyz --cutoff 5", "foundation.model"}, .fewest = 1, .most = SIZE_MAX,
     .run_alone = ls_command_inspect},
    {"convert", "DATA... -o OUT.xyz | OLD.yaml",
     "Write data as extended XYZ, or renew a config of nequip 0.6",
     .examples = {"calculations -o frames.xyz", "old.yaml -o config.yaml"}, .fewest = 1, .most = SIZE_MAX,
     .run_alone = ls_command_convert},
    {"import", "FILE -o MODEL", "Make a model of a file of nequip, SevenNet or MACE",
     .examples = {"best.ckpt -o model.safetensors"}, .fewest = 1, .most = 1, .needs_out = true,
     .run_alone = ls_command_import},
    {"export", "MODEL -o FILE", "Write a model as a file of nequip or mace-torch",
     .examples = {"runs/first/model.safetensors -o model.ckpt"}, .fewest = 1, .most = 1, .needs_out = true,
     .run_alone = ls_command_export},
    {"strategies", "", "List the ways that ranks can exchange gradients", .examples = {""},
     .run_alone = ls_command_strategies},
    {"devices", "", "List the GPUs and other devices, and test each", .examples = {""},
     .run_alone = ls_command_devices},
    {0},
};

#define FIELD(name) offsetof(ls_arguments, name)
#define DATA_READERS " train predict test report inspect check "
#define LABEL_READERS " train convert predict test inspect " /* a report reads as its run did */

const ls_flag ls_flags[] = {
    {"--model", NULL, "NETWORK", LS_FLAG_TEXT, " train ", FIELD(network),
     "With data alone: nequip (the default) or mace"},
    {"--size", NULL, "SIZE", LS_FLAG_TEXT, " train ", FIELD(size),
     "With DATA: a small, medium or large model"},
    {"--time", NULL, "DURATION", LS_FLAG_TEXT, " train ", FIELD(time),
     "With DATA: train for this long, such as 90s, 30m or 2h"},
    {"--cutoff", NULL, "R", LS_FLAG_TEXT, " train ", FIELD(cutoff),
     "With DATA: the model's cutoff (default: from the data)"},
    {"--cutoff", NULL, "R", LS_FLAG_TEXT, " inspect ", FIELD(cutoff),
     "Count the pairs of atoms closer than R"},
    {"--energy-unit", NULL, "UNIT", LS_FLAG_TEXT, " train ", FIELD(energy_unit),
     "With DATA: the unit of its energies (default: eV)"},
    {"--energy-unit", NULL, "UNIT", LS_FLAG_TEXT, " import ", FIELD(energy_unit),
     "The unit that it was trained in (default: ZBL's, else eV)"},
    {"--precision", NULL, "TYPE", LS_FLAG_TEXT, " import ", FIELD(precision),
     "float32, which is faster, or float64 (default: the file's)"},
    {"--e0", NULL, "LIST", LS_FLAG_TEXT, " train ", FIELD(e0),
     "With DATA: the energies of free atoms, such as H=-13.6,O=-2042"},
    {"--committee", NULL, "N", LS_FLAG_COUNT, " train ", FIELD(committee),
     "Train N models, whose spread tells how wrong they are"},
    {"--train-only", NULL, "DATA", LS_FLAG_PATHS, " train ", FIELD(train),
     "With DATA: more data, of which none is held out"},
    {"--val", NULL, "DATA", LS_FLAG_PATHS, " train ", FIELD(val),
     "With DATA: validate on these, and not on a part of DATA"},
    {"--test", NULL, "DATA", LS_FLAG_PATHS, " train ", FIELD(test),
     "With DATA: test on these, and not on a part of DATA"},
    {"--count", "-n", "N", LS_FLAG_TEXT, " select ", FIELD(count), "How many frames to pick"},
    {"--train", NULL, "DATA", LS_FLAG_PATHS, " select ", FIELD(train),
     "Frames that have labels (default: the run's training data)"},
    {"--elements", NULL, "LIST", LS_FLAG_TEXT, " predict select convert ", FIELD(elements),
     "Those of a LAMMPS dump's types, in order, such as Cu,Ag"},
    {"--member", NULL, "K", LS_FLAG_COUNT, " export ", FIELD(member),
     "Of a committee: the member to write, from 1"},
    {"--keys", NULL, "LIST", LS_FLAG_TEXT, " convert select" DATA_READERS, FIELD(keys),
     "Names of the labels: energy=K,forces=K,stress=K,virial=K"},
    {"--convert-energy", NULL, "UNIT", LS_FLAG_TEXT, LABEL_READERS, FIELD(mending.units[LS_QUANTITY_ENERGY]),
     "Convert energies from this unit, such as Hartree, to eV"},
    {"--convert-forces", NULL, "UNIT", LS_FLAG_TEXT, LABEL_READERS, FIELD(mending.units[LS_QUANTITY_FORCE]),
     "Convert forces from this unit, such as Hartree/Bohr"},
    {"--convert-stress", NULL, "UNIT", LS_FLAG_TEXT, LABEL_READERS, FIELD(mending.units[LS_QUANTITY_STRESS]),
     "Convert the stress from this unit, such as GPa or kbar"},
    {"--convert-length", NULL, "UNIT", LS_FLAG_TEXT, " select" LABEL_READERS,
     FIELD(mending.units[LS_QUANTITY_LENGTH]), "Convert positions and cells from this unit, such as Bohr"},
    {"--negate-forces", NULL, "", LS_FLAG_SWITCH, LABEL_READERS, FIELD(mending.negate_forces),
     "The file holds gradients in place of forces"},
    {"--negate-stress", NULL, "", LS_FLAG_SWITCH, LABEL_READERS, FIELD(mending.negate_stress),
     "The file's stress has the sign of a pressure"},
    {"--stress-order", NULL, "ORDER", LS_FLAG_TEXT, LABEL_READERS, FIELD(mending.stress_order),
     "The order of its six components, such as vasp or lammps"},
    {"--shift-files", NULL, "", LS_FLAG_SWITCH, " train ", FIELD(shift_files),
     "Shift each file's energies to the zero of the first"},
    {"--trust-labels", NULL, "", LS_FLAG_SWITCH, " train test ", FIELD(trust_labels),
     "Go on even if energies, forces and stress disagree"},
    {"--trust-labels", NULL, "", LS_FLAG_SWITCH, " convert ", FIELD(trust_labels),
     "Take predictions for labels"},
    {"--out", "-o", "DIR", LS_FLAG_TEXT, " train ", FIELD(out), "The run's folder (default: runs/NAME-HASH)"},
    {"--out", "-o", "FILE", LS_FLAG_TEXT, " predict select ", FIELD(out),
     "The extended XYZ file; NAME.xyz.gz is compressed"},
    {"--out", "-o", "FILE", LS_FLAG_TEXT, " report ", FIELD(out),
     "The page to write (default: DIR/report.html, or comparison.html)"},
    {"--out", "-o", "FILE", LS_FLAG_TEXT, " convert ", FIELD(out),
     "The file to write (default for a config: standard output)"},
    {"--out", "-o", "FILE", LS_FLAG_TEXT, " import export ", FIELD(out), "The file to write"},
    {"--init", NULL, "WEIGHTS", LS_FLAG_TEXT, " train ", FIELD(init),
     "Fine-tune a model or checkpoint, ours or another program's"},
    {"--replay", NULL, "STRUCTURES", LS_FLAG_PATHS, " train ", FIELD(replay),
     "Keep what the model of --init predicts for these"},
    {"--head", NULL, "NAME", LS_FLAG_TEXT, " select train test predict inspect import export check ",
     FIELD(head), "The head of a MACE file, or the mode of a SevenNet file"},
    {"--fresh", NULL, "", LS_FLAG_SWITCH, " train ", FIELD(fresh), "Replace the run that the folder holds"},
    {"--dry-run", NULL, "", LS_FLAG_SWITCH, " train ", FIELD(dry_run),
     "Show the plan and the memory it needs, and train nothing"},
    {"--device", NULL, "DEVICE", LS_FLAG_TEXT, " train test predict ", FIELD(device),
     "auto, cpu, cuda[:N] or opencl[:N] (default: a GPU if there is one)"},
    {"--ranks", NULL, "N", LS_FLAG_COUNT, " train ", FIELD(ranks),
     "Start N ranks on this machine; the result is the same"},
    {"--threads", NULL, "N", LS_FLAG_COUNT, " select" DATA_READERS, FIELD(threads),
     "Threads in each rank (default: its share of the cores)"},
    {"--strategy", NULL, "NAME", LS_FLAG_TEXT, " train ", FIELD(strategy),
     "How ranks exchange gradients (default: auto)"},
    {"--launcher", NULL, "COMMAND", LS_FLAG_TEXT, " train ", FIELD(launcher),
     "Start ranks on other hosts too, with this mpirun or srun"},
    {"--restarts", NULL, "N", LS_FLAG_COUNT_OR_ZERO, " train ", FIELD(restarts),
     "After a failure, go on from the last checkpoint, up to N times"},
    {"--timeout", NULL, "SECONDS", LS_FLAG_SECONDS, DATA_READERS, FIELD(timeout),
     "Give up on a rank that is silent for this long (default: 120)"},
    {"--config-path", "-cp", "DIR", LS_FLAG_TEXT, " train ", FIELD(config_folder),
     "In place of CONFIG: its folder (default: .)"},
    {"--config-name", "-cn", "NAME", LS_FLAG_TEXT, " train ", FIELD(config_name),
     "And its name (default: config)"},
    {"--config-dir", "-cd", "DIR", LS_FLAG_TEXT, " train ", FIELD(config_dir),
     "One more folder to look for configs in"},
    {"--multirun", "-m", "", LS_FLAG_SWITCH, " train ", FIELD(multirun), NULL}, /* known only to be refused */
    {"--temperature", NULL, "K", LS_FLAG_TEXT, " check ", FIELD(temperature),
     "Of the hot run (default: from the elements and the data)"},
    {"--json", NULL, "", LS_FLAG_SWITCH, " test inspect check ", FIELD(json), "Print JSON"},
    {"--quiet", "-q", "", LS_FLAG_SWITCH, NULL, FIELD(quiet), "Print only results, warnings and errors"},
    {"--help", "-h", "", LS_FLAG_SWITCH, NULL, FIELD(help), "Show this help"},
    {"--version", NULL, "", LS_FLAG_SWITCH, " lockstep ", FIELD(version), "Show the version"},
    {0},
};

_Static_assert(LS_COUNT(ls_commands) <= LS_MOST_COMMANDS && LS_COUNT(ls_flags) <= LS_MOST_FLAGS,
               "raise the limits");

const ls_command *ls_command_named(const char *name) {
    for (const ls_command *c = ls_commands; c->name; c++)
        if (strcmp(name, c->name) == 0) return c;
    return NULL;
}

static bool spells(const char *word, const char *name) {
    return name && strcspn(word, "=") == strlen(name) && ls_starts_with(word, name);
}

const ls_flag *ls_flag_named(const ls_command *command, const char *word) {
    for (const ls_flag *f = ls_flags; f->name; f++)
        if (ls_takes_flag(command, f) && (spells(word, f->name) || spells(word, f->short_name))) return f;
    return NULL;
}

bool ls_takes_flag(const ls_command *command, const ls_flag *flag) {
    return !flag->commands || ls_is_among(command ? command->name : "lockstep", flag->commands);
}

#include "cli/training/advice.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands/table.h"
#include "cli/quoting.h"
#include "cli/terminal.h"

static void add_words(ls_text *text, const char *const *words) {
    for (; *words; words++)
        ls_add_shell_word(text, *words);
}

/* Appends " FLAG VALUE", or " FLAG=VALUE" if the value would be taken for a flag. */
static void add_flag(ls_text *text, const char *flag, const char *value) {
    ls_text joined = {0};
    ls_text_printf(&joined, "%s=%s", flag, value);
    add_words(text, ls_starts_with(value, "--") ? (const char *[]){ls_text_string(&joined), NULL}
                                                : (const char *[]){flag, value, NULL});
    ls_text_release(&joined);
}

/* Appends the user's command up to any "--", without the `dropped` flags, and returns the remaining words.
 * The caller may add flags before those words, and overrides after them, where they win and are not taken
 * for the config. */
static const char *const *add_command(ls_text *text, char *const *argv, const char *dropped) {
    const ls_command *train = ls_command_named("train");
    ls_text_printf(text, "\n");
    ls_start_command(text, *argv++);

    for (; *argv && strcmp(*argv, "--") != 0; argv++) {
        const ls_flag *flag = ls_flag_named(train, *argv);
        const bool is_kept = !flag || !ls_is_among(flag->name, dropped);
        if (is_kept) ls_add_shell_word(text, *argv);
        if (!flag || flag->kind == LS_FLAG_SWITCH || strchr(*argv, '=')) continue;
        argv++;
        if (is_kept) ls_add_shell_word(text, *argv);
    }
    return (const char *const *)argv;
}

/* The command gets --out if the config names the folder, since that name may hold the time of day. */
static void advise_resuming(const ls_run *run, char *const *argv, ls_text *text) {
    const char *const *rest = add_command(text, argv, run->spares_earlier_run ? " " : " --fresh ");
    if (!run->request.folder && run->plan->folder) add_flag(text, "--out", run->folder.path);
    add_words(text, rest);
}

/* With no checkpoint a stop loses the work, and so is a failure. */
ls_status ls_explain_stop(const ls_run *run, char *const *argv) {
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    if (run->plan->runs[LS_STAGE_TRAIN] && !ls_plan_saves(run->plan))
        return ls_fail(LS_ERR_IO,
                       "stopped by a signal, and nothing was saved, since enable_checkpointing is false");
    if (ls_world_rank(run->world) != 0) return LS_OK;

    ls_text notice = {0};
    if (progress->checkpoint_path)
        ls_text_printf(&notice,
                       "stopped by a signal after step %zu, and saved in %s. To go on:", progress->steps,
                       progress->checkpoint_path);
    else
        ls_text_printf(&notice, "stopped by a signal, with nothing to save. To start again:");
    advise_resuming(run, argv, &notice);
    ls_print_notice(ls_text_string(&notice));
    ls_text_release(&notice);
    return LS_OK;
}

static void name_free_folder(const char *taken, ls_text *path) {
    size_t length = strlen(taken);
    while (length > 1 && taken[length - 1] == '/')
        length--;
    for (size_t number = 2; number == 2 || access(ls_text_string(path), F_OK) == 0; number++) {
        ls_text_clear(path);
        ls_text_printf(path, "%.*s-%zu", (int)length, taken, number);
    }
}

static void advise_fine_tuning(const ls_run *run, char *const *argv, ls_text *text) {
    ls_text folder = {0};
    name_free_folder(run->folder.path, &folder);

    ls_text_printf(text, "\n  To start a new run from its weights:");
    const char *const *rest = add_command(text, argv, " --fresh --out --init --head --model ");
    add_flag(text, "--init", run->resumption.weights);
    add_flag(text, "--out", ls_text_string(&folder));
    add_words(text, rest);
    if (run->plan->checkpoints.path) ls_add_shell_word(text, "++ckpt_path=null");
    ls_text_release(&folder);
}

void ls_explain_refusal(const ls_run *run, char *const *argv) {
    if (!run->resumption.weights || run->request.is_dry) return;

    ls_text advice = {0};
    if (run->resumption.misfit)
        ls_text_printf(&advice, "\n  Its weights do not fit the new model: %s.", run->resumption.misfit);
    else
        advise_fine_tuning(run, argv, &advice);
    ls_set_error("%s%s\n  To start from scratch, %s.", ls_last_error(), ls_text_string(&advice),
                 run->plan->checkpoints.path
                     ? "remove ckpt_path"
                     : "choose another folder with --out, or replace that run with --fresh");
    ls_text_release(&advice);
}

/* Chooses a regular file, which can be read again. A test or validation file is preferred. */
static const char *file_to_predict(const ls_sets *sets) {
    for (size_t stage = LS_STAGE_COUNT; stage-- > 0;) {
        if (!sets->counts[stage] || !sets->of[stage]->frames.count) continue;
        const char *path = ls_subset_sample(&sets->of[stage]->frames, 0).path;
        struct stat info;
        if (stat(path, &info) == 0 && S_ISREG(info.st_mode)) return path;
    }
    return "frames.xyz";
}

/* A path that starts with a dash would be taken for a flag. */
static void add_path(ls_text *text, const char *path, const char *ending) {
    ls_text word = {0};
    ls_text_printf(&word, "%s%s%s", *path == '-' ? "./" : "", path, ending);
    ls_add_shell_word(text, ls_text_string(&word));
    ls_text_release(&word);
}

void ls_suggest_predicting(const ls_run *run, const char *invoked, const char *keys) {
    ls_text command = {0};
    ls_start_command(&command, invoked);
    ls_add_shell_word(&command, "predict");
    add_path(&command, run->folder.files[LS_FILE_MODEL], "");
    add_path(&command, file_to_predict(&run->sets), "");
    if (keys) add_flag(&command, "--keys", keys);

    for (ls_mend mend = 0; mend < LS_MEND_COUNT; mend++) {
        const char *value = ls_mending_value(&run->plan->mending, mend);
        if (value)
            add_words(&command,
                      (const char *[]){ls_mend_flags[mend], mend <= LS_STRESS_ORDER ? value : NULL, NULL});
    }

    ls_add_shell_word(&command, "-o");
    add_path(&command, run->folder.path, "/predicted.xyz");

    ls_print_lines("\nNext, to predict with it:\n");
    ls_print_line(LS_STRONG, "%s", ls_text_string(&command));
    ls_text_release(&command);
}

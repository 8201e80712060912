#include "cli/training/advice.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

static void add_word(ls_text *text, const char *word) {
    bool is_plain = *word && *word != '=';
    for (const char *at = word; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("_-+=.,:/@%", *at);
    ls_text_printf(text, is_plain ? " " : " '");
    for (const char *at = word; *at; at++)
        ls_text_append(text, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    if (!is_plain) ls_text_printf(text, "'");
}

static void add_words(ls_text *text, const char *const *words) {
    for (; *words; words++)
        add_word(text, *words);
}

/* The user's command without --fresh and the `dropped` flags, which take values, and with the `added` words.
 */
static void add_command(ls_text *text, char *const *argv, const char *dropped, const char *const *added) {
    ls_text_printf(text, "\n   ");
    for (; *argv && strcmp(*argv, "--") != 0; argv++) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*argv, "="), *argv);
        if (*name == '-' && ls_is_among(name, dropped))
            argv += argv[1] && !strchr(*argv, '=');
        else if (strcmp(*argv, "--fresh") != 0)
            add_word(text, *argv);
    }
    add_words(text, added);
    add_words(text, (const char *const *)argv);
}

/* A folder that the config names may have the time of day in its name. */
static void advise_resuming(const ls_run *run, char *const *argv, ls_text *text) {
    const bool names_folder = !run->request.folder && run->plan->folder;
    add_command(text, argv, " ", (const char *[]){names_folder ? "--out" : NULL, run->folder.path, NULL});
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

static void advise_on_difference(const ls_run *run, char *const *argv, ls_text *text) {
    const ls_resumption *resumption = &run->resumption;
    const ls_plan *plan = run->plan;
    if (resumption->misfit) {
        ls_text_printf(text, "\n  Its weights do not fit the new model: %s.", resumption->misfit);
    } else {
        ls_text folder = {0};
        name_free_folder(run->folder.path, &folder);
        const char *added[] = {"--init", resumption->weights, "--out", ls_text_string(&folder), NULL, NULL,
                               NULL};
        size_t count = 4;
        if (plan->checkpoints.path) added[count++] = "++ckpt_path=null";
        if (plan->shift_source != LS_SHIFTS_AS_CONFIGURED) added[count] = "lockstep.energy_shifts=null";
        ls_text_printf(text, "\n  To start a new run from its weights:");
        add_command(text, argv, " --out -o --init ", added);
        ls_text_release(&folder);
    }
    ls_text_printf(text, "\n  To start from scratch, %s.",
                   plan->checkpoints.path
                       ? "remove ckpt_path"
                       : "choose another folder with --out, or replace that run with --fresh");
}

/* With no checkpoint a stop loses the work, and so is a failure. */
ls_status ls_explain_stop(const ls_run *run, char *const *argv) {
    const ls_progress *progress = ls_trainer_progress(run->trainer);
    if (run->plan->runs[LS_STAGE_TRAIN] && !ls_plan_saves(run->plan))
        return ls_fail(LS_ERR_IO,
                       "stopped by a signal, and nothing was saved, since enable_checkpointing is false");
    ls_text command = {0};
    advise_resuming(run, argv, &command);
    if (progress->checkpoint_path)
        ls_log(LS_LOG_NOTICE, "stopped by a signal after step %zu, and saved in %s. To go on:%s",
               progress->steps, progress->checkpoint_path, ls_text_string(&command));
    else
        ls_log(LS_LOG_NOTICE, "stopped by a signal, with nothing to save. To start again:%s",
               ls_text_string(&command));
    ls_text_release(&command);
    return LS_OK;
}

void ls_explain_refusal(const ls_run *run, char *const *argv) {
    if (!run->resumption.weights || run->request.is_dry) return;
    ls_text advice = {0};
    advise_on_difference(run, argv, &advice);
    ls_set_error("%s%s", ls_last_error(), ls_text_string(&advice));
    ls_text_release(&advice);
}

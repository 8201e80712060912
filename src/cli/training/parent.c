#include "cli/training/parent.h"

#include "cli/phrases.h"
#include "cli/terminal.h"
#include "potential/retype.h"
#include "run/parent.h"

void ls_print_parent(const ls_run *run) {
    if (!run->request.init_path) return;
    ls_print_field("init", "%s", run->request.init_path);
    if (!ls_whole_parent(run)) return;

    const ls_model_spec *part = ls_model_get_spec(run->model),
                        *whole = ls_model_get_spec(ls_whole_parent(run));
    ls_text added = {0};
    size_t others = whole->type_count;
    for (size_t type = 0; type < part->type_count; type++) {
        const char *name = part->type_names[type];
        if (ls_type_named(whole, name) != LS_NO_TYPE)
            others--;
        else
            ls_text_printf(&added, "%s%s, which starts as %s", added.length ? "; " : "", name,
                           whole->type_names[ls_type_or_stand_in(whole, name)]);
    }

    if (added.length) ls_print_field("added", "%s", ls_text_string(&added));
    if (others)
        ls_print_field("others", "the saved model keeps %s more, whose predictions drift %s",
                       ls_counted(others, "type").text,
                       run->replay.file ? "since the replay lacks them" : "without --replay");
    ls_text_release(&added);
}

void ls_print_replay(const ls_run *run) {
    const ls_replay *replay = &run->replay;
    if (!replay->joined) return;

    ls_text what = {0};
    if (replay->file)
        ls_text_printf(&what, "%s of %s", ls_counted(replay->set.frames.count, "frame").text,
                       ls_dataset_path(replay->file));
    if (replay->contacts.frames.count)
        ls_text_printf(&what, "%s%s", replay->file ? " and " : "",
                       ls_counted(replay->contacts.frames.count, "close contact").text);

    ls_print_field("replay", "%s, labelled by the parent, %zu in each step", ls_text_string(&what),
                   replay->training.replay.batch);
    ls_text_release(&what);
}

/* lockstep export */
#include "exchange/export.h"

#include <string.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/converted.h"
#include "exchange/mace/export.h"
#include "run/folder/folder.h"
#include "run/open_model.h"

static void warn_of_untrained_types(const ls_model *model, const char *package) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    for (size_t type = 0; type < spec->type_count; type++)
        if (ls_model_history(model)->is_untrained[type])
            ls_log(LS_LOG_WARNING, "the model has never trained on %s, and %s will not refuse such atoms",
                   spec->type_names[type], package);
}

/* Other programs have no committees. `wanted` counts from 1, and is 0 if none was named. */
static ls_status choose_member(const ls_model *model, size_t wanted, const ls_model **member) {
    const size_t members = ls_model_member_count(model);
    if (wanted > members)
        return ls_fail(LS_ERR_INPUT, "--member is %zu, but the model has only %zu", wanted, members);
    if (wanted == 0 && members > 1)
        return ls_fail(
            LS_ERR_INPUT,
            "the model is a committee of %zu, and the exported file holds one model: export each with "
            "--member 1 to --member %zu",
            members, members);
    *member = ls_model_member(model, wanted ? wanted - 1 : 0);
    return LS_OK;
}

ls_status ls_command_export(const ls_arguments *arguments) {
    const size_t length = strlen(arguments->out), suffix = strlen(".nequip.zip");
    if (length >= suffix &&
        ls_is_among(arguments->out + length - suffix, " .nequip.zip .nequip.pt2 .nequip.pth "))
        return ls_fail(
            LS_ERR_INPUT,
            "export writes a checkpoint, and nequip would take %s for something else: name it NAME.ckpt, "
            "and give that to nequip-package or nequip-compile",
            arguments->out);

    ls_status status;
    ls_pool pool = {0};
    ls_model *model = NULL;
    const char *path = arguments->operands[0];
    LS_TRY(ls_find_model(&pool, &path));
    LS_TRY(ls_check_new_file(arguments->out, path));
    LS_TRY(ls_open_model_as(path, (ls_opening){.head = arguments->head}, &model));

    const ls_model *member = NULL;
    LS_TRY(choose_member(model, arguments->member, &member));

    const bool is_mace = ls_model_get_spec(model)->architecture == LS_MACE;
    LS_TRY(ls_write_converted(is_mace ? ls_mace_export : ls_export_model, member, arguments->out));
    warn_of_untrained_types(model, is_mace ? "mace-torch" : "nequip");
done:
    ls_model_destroy(model);
    ls_pool_release(&pool);
    return status;
}

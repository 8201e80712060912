#include "run/labels.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "labels/check.h"
#include "labels/offsets.h"
#include "potential/file/model_file.h"
#include "run/parent_unit.h"
#include "run/weights_file.h"

static const char UNKNOWN_UNIT[] = "unknown";

static ls_label_check check_of(const ls_run *run) {
    const ls_plan *plan = run->plan;
    const bool is_stated =
        ls_node_child(ls_node_child(plan->root, "lockstep"), "energy_unit") || plan->data_energy_unit;
    const bool is_wanted = ls_run_is_automatic(run) || ls_parent_fixes_unit(run);
    ls_label_check check = {.claims = {.mending = plan->mending,
                                       .energy_unit = ls_model_get_spec(run->model)->energy_unit,
                                       .unit_source = is_stated   ? LS_UNIT_STATED
                                                      : is_wanted ? LS_UNIT_WANTED
                                                                  : LS_UNIT_ASSUMED}};
    check.claims.is_unit_fixed = run->request.init_path != NULL;
    ls_plan_mark_labels(plan, check.uses);
    return check;
}

/* Whole files are judged, so that the verdict does not depend on the split. */
static ls_status check_files(const ls_run *run, ls_label_findings *findings) {
    const ls_sets *sets = &run->sets;
    const ls_label_check check = check_of(run);
    ls_subset *files;
    LS_CHECK(LS_ALLOC(files, sets->file_count));
    for (size_t i = 0; i < sets->file_count; i++)
        files[i] = ls_dataset_whole(ls_sets_file(sets, i));
    ls_status status = ls_check_labels(files, sets->file_count, &check, findings);

    size_t training = 0;
    for (size_t i = 0; i < sets->file_count; i++)
        if (ls_sets_train_on(sets, files[i].dataset)) files[training++] = files[i];
    if (status == LS_OK && check.uses[LS_ENERGY])
        status = ls_check_file_offsets(files, training, findings->unit, run->plan->labels.shifts_files);
    free(files);
    return status;
}

ls_status ls_explain_survey(const ls_run *run, ls_status surveyed) {
    enum { MOST_FILES = 3 };
    for (size_t i = 0; i < ls_min_size(run->sets.file_count, MOST_FILES) && surveyed == LS_ERR_INPUT; i++)
        if (ls_blame_lengths(ls_sets_file(&run->sets, i), &run->plan->mending)) break;
    return surveyed;
}

static bool had_unknown_unit(const ls_checkpoint *checkpoint) {
    const char *note = ls_checkpoint_note(checkpoint, LS_MODEL_NOTE);
    json_t *model = note ? json_loads(note, 0, NULL) : NULL;
    const char *unit = json_string_value(json_object_get(model, "energy_unit"));
    const bool is_unknown = unit && strcmp(unit, UNKNOWN_UNIT) == 0;
    json_decref(model);
    return is_unknown;
}

static ls_status forget_unit(ls_run *run) {
    ls_model *old = run->model;
    ls_model_spec spec = *ls_model_get_spec(old);
    snprintf(spec.energy_unit, sizeof spec.energy_unit, "%s", UNKNOWN_UNIT);
    const ls_status status = ls_model_create_like(&spec, old, &run->model);
    ls_model_destroy(old);
    return status;
}

ls_status ls_check_run_labels(ls_run *run) {
    const ls_checkpoint *checkpoint = run->resumption.checkpoint;
    const bool begins = !checkpoint && !run->resumption.is_over,
               is_checked = begins && !ls_run_trusts_labels(run);
    if (begins) LS_CHECK(ls_world_agree(run->world, ls_check_parents_unit(run)));

    ls_label_findings findings = {0};
    LS_CHECK(ls_world_agree(run->world, is_checked ? check_files(run, &findings) : LS_OK));
    LS_CHECK(ls_world_agree(run->world, is_checked ? ls_check_parents_forces(run) : LS_OK));
    if (*findings.unit_doubt)
        ls_log(LS_LOG_WARNING,
               "%s. The model records its unit as unknown, and ASE and LAMMPS will ask for it: name it with "
               "lockstep.energy_unit=UNIT",
               findings.unit_doubt);

    const bool is_unknown = checkpoint ? had_unknown_unit(checkpoint) : *findings.unit_doubt;
    return ls_world_agree(run->world, is_unknown ? forget_unit(run) : LS_OK);
}

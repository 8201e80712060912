#include "plan/plan.h"

const char *const ls_stage_names[LS_STAGE_COUNT] = {"train", "val", "test"};

const char *ls_stage_name(ls_stage stage) {
    return ls_stage_names[stage];
}

bool ls_plan_uses(const ls_plan *plan, ls_stage sets) {
    return plan->runs[sets] || (sets == LS_STAGE_VALIDATE && plan->runs[LS_STAGE_TRAIN]) ||
           (sets == LS_STAGE_TRAIN && plan->pending_statistic);
}

void ls_plan_mark_labels(const ls_plan *plan, bool uses[LS_LABEL_COUNT]) {
    for (size_t table = 0; table <= LS_STAGE_COUNT; table++) {
        const ls_terms *terms = table < LS_STAGE_COUNT ? &plan->metrics[table] : &plan->loss;
        for (size_t k = 0; k < terms->count; k++)
            uses[ls_field_label(terms->terms[k].field)] = true;
    }
}
